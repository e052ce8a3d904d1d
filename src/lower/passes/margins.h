// The margin of a comparison is an FT_I64 expression that is at least 0 when the comparison has a
// given outcome: for `i + 1 < n` to be true it is `n - i - 2`. This turns margins into thresholds
// that can be tested outside some loops, by giving their iterators the least favourable values.
#pragma once

#include "lower/passes/thresholds.h"

// The loops between a comparison and the place where its thresholds are to be tested.
typedef struct {
  Arena *arena;
  StmtList loops;
  Stmt *vector; // the one among them that is a vector, or null
  // Whether no iterator of theirs may stay in a threshold. Otherwise that of a long loop does.
  bool is_closed;
} Region;

// The region for the bodies of `s`.
Region region_inside(const Region *r, Stmt *s);

// Each of these is null if there is no such margin.
Expr *margin_of(Region *r, Expr *cond, bool outcome);
// For an integer MIN or MAX to give that operand.
Expr *margin_to_choose(Arena *a, Expr *e, int operand);
// For a vector loop to have all its lanes.
Expr *margin_to_fill(Arena *a, Stmt *vector);

// Thresholds which together imply that a margin is at least 0.
typedef struct {
  ThresholdList thresholds;
  bool is_exact; // it implies them too
  // While they are being found: an iterator whose coefficient is below `reach` is replaced.
  int64_t reach;
  int steps;
} Parts;

// False if there are none, or the margin is null.
bool split_margin(Region *r, Expr *margin, Parts *parts);
// False unless the condition is a conjunction of inequalities, and holds just when these do.
bool thresholds_of_condition(Arena *a, Expr *cond, ThresholdList *thresholds);

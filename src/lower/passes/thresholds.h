// Tests that tell the inside of an iteration space from its edges.
//
// In a full tile, far from any border, every guard of an unrolled copy holds, every vector is full
// and every test for padding goes the same way. Each of those wishes comes down to thresholds,
// which can be tested once, further out.
#pragma once

#include "lower/passes/passes.h"

// quantity >= least. The quantity is a sum with no constant, whose coefficients have no common
// factor.
typedef struct {
  Expr *quantity;
  int64_t least;
} Threshold;
typedef LIST(Threshold) ThresholdList;

// Keeps only the highest threshold on each quantity.
void thresholds_add(Arena *a, ThresholdList *list, Threshold threshold);
Threshold threshold_opposite(Arena *a, Threshold threshold);
Expr *threshold_test(Arena *a, Threshold threshold);
bool same_quantity(Arena *a, Expr *x, Expr *y);
// The trips of a loop with a step of 1 for which all the thresholds hold; `high` may be below
// `low`, and is never above the loop's end. False if they are not known to be one range.
bool thresholds_range(Arena *a, Stmt *loop, ThresholdList test, Expr **low, Expr **high);
// False unless the condition is a conjunction of inequalities, and holds just when these do.
bool thresholds_of_condition(Arena *a, Expr *cond, ThresholdList *thresholds);

typedef struct {
  ThresholdList all;
  // Each threshold at which one more vector of a row starts to run, if the row is inside a loop.
  ThresholdList vector_counts;
} Wishes;

// Adds the wishes of a statement. The thresholds may use iterators that it declares.
void wishes_add(Pass *p, Wishes *wishes, Stmt *s);
// Whether a vector loop tests or clamps its iterator, as for padding.
bool loop_has_boundaries(Arena *a, Stmt *loop);
// The list without the tests that these thresholds decide.
StmtList thresholds_apply(Pass *p, ThresholdList known, StmtList list);

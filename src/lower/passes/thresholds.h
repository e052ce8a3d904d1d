// Linear inequalities with a constant on one side, in a form in which two are easily compared.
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

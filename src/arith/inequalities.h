// Small systems of integer inequalities, solved by Fourier-Motzkin elimination. What does not fit
// is dropped, which only loosens the answer.
#pragma once

#include "arith/simplify.h"

enum { MAX_UNKNOWNS = 24, MAX_INEQUALITIES = 96 };

// constant + the sum of coefficient * unknown >= 0
typedef struct {
  int64_t constant;
  int32_t coefficients[MAX_UNKNOWNS];
  uint32_t hash; // of the coefficients; inequalities_add sets it
} Inequality;

typedef struct {
  int unknowns, count;
  Inequality rows[MAX_INEQUALITIES];
} Inequalities;

void inequalities_add(Inequalities *system, Inequality row);
// Bounds on unknown 0, using the system up. If it has no solution, low may exceed high. Each pair
// of rows that is combined takes one from the budget, and none is once that is spent.
Interval inequalities_bound(Inequalities *system, int *budget);

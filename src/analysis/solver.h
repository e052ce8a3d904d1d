// Decides formulas, with the definitions of their columns, and within a budget.
#pragma once

#include "analysis/integer_point.h"
#include "analysis/model.h"

typedef struct {
  Answer answer;
  // If the answer is yes: small values for the columns involved, and one of them whose value may be
  // impossible because it is opaque or not linear, if there is any.
  ColumnList columns;
  int64_t *values;
  Column *doubtful;
} Solution;

Solution model_solve(Model *m, Formula *f);
// 0 for a column that was not involved.
int64_t solution_value(const Solution *solution, Affine x);

bool model_may_hold(Model *m, Formula *f);
bool model_implies(Model *m, Formula *known, Formula *claim);
// The greatest value of x where the formula holds: INT64_MAX if that may be above `limit`, and
// INT64_MIN if it never holds.
int64_t model_maximum(Model *m, Formula *f, Affine x, int64_t limit);

// The rows of a conjunction of comparisons, by the slots of their columns. `reasons` may be null.
Polyhedron polyhedron_of(Arena *a, FormulaList atoms, const int64_t *reasons, int unknowns);

// Removes columns from formulas, and finds the bounds of one column in terms of others.
#pragma once

#include "analysis/solver.h"

// The columns that stay: all but those of the `hidden` side, if there is one; otherwise those that
// do not vary in the region, and those listed.
typedef struct {
  ColumnList columns;
  const Side *hidden;
} Kept;

typedef LIST(Affine) AffineList;

bool column_is_kept(const Model *m, Column *column, Kept kept);

// Whether the formula holds for some values of the other columns. Null if the budget ran out.
Formula *formula_project(Model *m, Formula *f, Kept kept);
// A weaker answer that is never null, and is a union of polyhedra in the kept columns themselves.
Formula *formula_shadow(Model *m, Formula *f, Kept kept);
// The lexicographically greatest values of x for which the formula holds, in terms of the kept
// columns; `known` says that there are some. Null if the budget ran out.
Affine *formula_lexmax(Model *m, Formula *known, Formula *f, Kept kept, AffineList x);

// A formula, seldom longer, that is equivalent where `known` holds.
Formula *formula_simplify(Model *m, Formula *known, Formula *f);
// The least or greatest of the values, without those that `known` rules out.
Affine extremum_of(Model *m, Formula *known, ColumnKind kind, AffineList values);

typedef struct {
  bool exists;
  Affine value;
  AffineList parts; // the values that it is made of by minima and maxima
} Bound;

// A lower (sign -1) or upper (sign 1) bound of a column in a shadow, valid where `known` holds.
Bound shadow_bound(Model *m, Formula *known, Formula *shadow, Column *column, int sign);
// A bound of x that does not vary in the region, by interval arithmetic.
Bound interval_bound(Model *m, Formula *known, Affine x, int sign);

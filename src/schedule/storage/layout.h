// Changes of layout: a variable gets other dimensions, and every access other subscripts. That is
// always legal if the map between them is one-to-one. A local's storage changes; a parameter only
// gets a view, with strides that reach the same addresses.
#pragma once

#include "ast/rewrite.h"
#include "schedule/step.h"

// A variable's shape. An extent of a parameter is null where it is unknown.
typedef struct {
  Var *var;
  Stmt *def; // null for a parameter
  ExprList extents;
  ExprList strides; // empty for a local
} Layout;

// Refuses a variable whose layout something else relies on.
Layout layout_of(Step *step, const Operand *var);
// An extent that subscripts may be built from. Refuses one that is unknown or may change.
Expr *require_extent(Step *step, const Layout *layout, int dim);
// Gives the variable the extents and strides that `layout` now has.
void layout_apply(Step *step, const Layout *layout, IndexMap *map, void *data);

// Does `var_reorder`.
void transpose_local(Step *step, Stmt *def, const int *order);

// The loops that copy a cache follow its layout, and these come before layout_apply. All do nothing
// for other variables.

// The loop of each dimension d is now that of `renumbered[d]`, or of none if that is negative.
void copy_loops_renumber(Step *step, const Layout *layout, const int *renumbered);
// Splits the loops of one dimension, which become those of `dim` and `dim + 1`.
void copy_loops_split(Step *step, const Layout *layout, int dim, int64_t factor);
// Nests the loops in the order of their dimensions, as far as their bounds allow.
void copy_loops_sort(Step *step, const Layout *layout);

// var_squeeze(var, dim) and var_unsqueeze(var, dim): drop or add a dimension of length 1, whose
// subscript can only be 0.
#include "analysis/footprint.h"
#include "program/print.h"
#include "schedule/storage/layout.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

static ExprList drop_subscript(Arena *a, ExprList index, void *dim) {
  return exprs_splice(a, index, *(int *)dim, 1, (ExprList){0});
}

static ExprList add_subscript(Arena *a, ExprList index, void *dim) {
  return exprs_splice(a, index, *(int *)dim, 0, EXPRS(expr_int(a, 0)));
}

// C does not hold a parameter to its first extent.
static void require_zero_subscripts(Step *step, Var *var, int dim) {
  const Buffer *buffer = func_buffer(step->func, var);
  if (!buffer || buffer_promised_extent(buffer, dim))
    return;
  Arena *a = step->scratch;
  Footprint cells = footprint_of(a, step->func, STMTS(step->func->root), var, ACCESS_ALL);
  if (!cells.is_empty && !(cells.spans[dim].extent && expr_is(cells.spans[dim].origin, 0) &&
                           expr_is(cells.spans[dim].extent, 1)))
    refuse(step, FT_UNPROVED, NULL, "subscript %d of `%s` may not be 0", dim, var->name);
}

static void squeeze(Step *step) {
  Arena *a = step->arena;
  Layout layout = layout_of(step, &step->args[0]);
  int dim = require_dimension(step, layout.var, step->args[1].number);
  Expr *extent = layout.extents.at[dim];
  if (!extent || !expr_is(simplify_expr(a, NULL, extent), 1))
    refuse(step, FT_INVALID, layout.def, "the extent of dimension %d of `%s` is %s, not 1", dim,
           layout.var->name, extent ? print_expr(step->scratch, extent) : "unknown");
  require_zero_subscripts(step, layout.var, dim);
  int renumbered[MAX_RANK];
  for (int d = 0; d < MAX_RANK; d++)
    renumbered[d] = d == dim ? -1 : d - (d > dim);
  copy_loops_renumber(step, &layout, renumbered);
  layout.extents = drop_subscript(a, layout.extents, &dim);
  if (!layout.def)
    layout.strides = drop_subscript(a, layout.strides, &dim);
  layout_apply(step, &layout, drop_subscript, &dim);
}

static void unsqueeze(Step *step) {
  Arena *a = step->arena;
  Layout layout = layout_of(step, &step->args[0]);
  int rank = layout.var->rank;
  int dim = step->args[1].number == rank
                ? rank
                : require_dimension(step, layout.var, step->args[1].number);
  int renumbered[MAX_RANK];
  for (int d = 0; d < MAX_RANK; d++)
    renumbered[d] = d + (d >= dim);
  copy_loops_renumber(step, &layout, renumbered);
  if (!layout.def) {
    // Any stride reaches the same cells. This one keeps a dense array dense.
    Expr *stride = dim ? layout.strides.at[dim - 1] : expr_int(a, 1);
    if (!dim && rank && layout.extents.at[0])
      stride = expr_mul(a, layout.extents.at[0], layout.strides.at[0]);
    layout.strides = exprs_splice(a, layout.strides, dim, 0, EXPRS(stride));
  }
  layout.extents = exprs_splice(a, layout.extents, dim, 0, EXPRS(expr_int(a, 1)));
  layout_apply(step, &layout, add_subscript, &dim);
}

Primitive var_squeeze_step = {
    .name = "var_squeeze",
    .help = "Drops a dimension of length 1.",
    .params = {{"var", ARG_VAR}, {"dim", ARG_INT}},
    .run = squeeze,
};

Primitive var_unsqueeze_step = {
    .name = "var_unsqueeze",
    .help = "Adds a dimension of length 1.",
    .params = {{"var", ARG_VAR}, {"dim", ARG_INT}},
    .run = unsqueeze,
};

void ft_var_squeeze(ft_schedule *s, const char *var, int dim) {
  APPLY(s, var_squeeze, {var}, {.number = dim});
}

void ft_var_unsqueeze(ft_schedule *s, const char *var, int dim) {
  APPLY(s, var_unsqueeze, {var}, {.number = dim});
}

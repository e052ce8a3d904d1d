// var_merge(var, dim): subscripts x and y of `dim` and the next dimension become x * extent + y.
#include "schedule/storage/layout.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

typedef struct {
  int dim;
  Expr *inner; // the extent of the second dimension
} VarMerge;

static ExprList merge_index(Arena *a, ExprList index, void *data) {
  const VarMerge *merge = data;
  Expr *row = expr_mul(a, index.at[merge->dim], merge->inner);
  return exprs_splice(a, index, merge->dim, 2, EXPRS(expr_add(a, row, index.at[merge->dim + 1])));
}

static void require_no_gaps(Step *step, const Layout *layout, const VarMerge *merge) {
  Arena *a = step->scratch;
  Expr *row = expr_mul(a, merge->inner, layout->strides.at[merge->dim + 1]);
  Expr *stride = layout->strides.at[merge->dim];
  Expr *swapped = expr_mul(a, layout->strides.at[merge->dim + 1], merge->inner);
  if (!expr_equal(stride, row) && !expr_equal(stride, swapped) &&
      !facts_prove(a, NULL, expr_compare(a, FT_OP_EQ, stride, row)))
    refuse(step, FT_UNPROVED, NULL, "the rows of `%s` may have gaps between them",
           layout->var->name);
}

static void run(Step *step) {
  Arena *a = step->arena;
  Layout layout = layout_of(step, &step->args[0]);
  int dim = require_dimension(step, layout.var, step->args[1].number);
  VarMerge merge = {dim,
                    require_extent(step, &layout, require_dimension(step, layout.var, dim + 1))};
  if (!layout.def) {
    require_no_gaps(step, &layout, &merge);
    layout.strides = exprs_splice(a, layout.strides, dim, 1, (ExprList){0});
  }
  int renumbered[MAX_RANK];
  for (int d = 0; d < MAX_RANK; d++)
    renumbered[d] = d == dim ? -1 : d - (d > dim);
  copy_loops_renumber(step, &layout, renumbered);
  Expr *outer = layout.extents.at[dim];
  Expr *extent = outer ? expr_mul(a, outer, merge.inner) : NULL;
  layout.extents = exprs_splice(a, layout.extents, dim, 2, EXPRS(extent));
  layout_apply(step, &layout, merge_index, &merge);
}

Primitive var_merge_step = {
    .name = "var_merge",
    .help = "Makes one dimension of a dimension and the next.",
    .params = {{"var", ARG_VAR}, {"dim", ARG_INT}},
    .run = run,
};

void ft_var_merge(ft_schedule *s, const char *var, int dim) {
  APPLY(s, var_merge, {var}, {.number = dim});
}

// var_skew(var, dim, by, factor): subscript x of `dim` becomes x + factor * y, where y is that of
// dimension `by`. Cells with equal y stay distinct, so the map is one-to-one. After the same `skew`
// of two loops, a diagonal of the old array is a row or a column of the new one.
#include "schedule/storage/layout.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

enum { VAR, DIM, BY, FACTOR };
enum { MAX_FACTOR = 16 };

typedef struct {
  int dim, by;
  int64_t factor;
} VarSkew;

static ExprList skew_index(Arena *a, ExprList index, void *data) {
  const VarSkew *skew = data;
  Expr *shift = expr_scale(a, index.at[skew->by], skew->factor);
  return exprs_splice(a, index, skew->dim, 1, EXPRS(expr_add(a, index.at[skew->dim], shift)));
}

static void run(Step *step) {
  Arena *a = step->arena;
  const Operand *args = step->args;
  require_local(step, &args[VAR]);
  Layout layout = layout_of(step, &args[VAR]);
  VarSkew skew = {require_dimension(step, layout.var, args[DIM].number),
                  require_dimension(step, layout.var, args[BY].number), args[FACTOR].number};
  if (skew.dim == skew.by)
    refuse(step, FT_INVALID, NULL, "a dimension cannot be skewed by itself");
  int renumbered[MAX_RANK];
  for (int d = 0; d < MAX_RANK; d++)
    renumbered[d] = d == skew.dim || d == skew.by ? -1 : d;
  copy_loops_renumber(step, &layout, renumbered);
  Expr *last = expr_max(a, expr_offset(a, layout.extents.at[skew.by], -1), expr_int(a, 0));
  Expr *extent = expr_add(a, layout.extents.at[skew.dim], expr_scale(a, last, skew.factor));
  layout.extents = exprs_splice(a, layout.extents, skew.dim, 1, EXPRS(extent));
  layout_apply(step, &layout, skew_index, &skew);
}

Primitive var_skew_step = {
    .name = "var_skew",
    .help = "Shifts a local along one dimension, by `factor` for each unit of dimension `by`.",
    .params = {{"var", ARG_VAR},
               {"dim", ARG_INT},
               {"by", ARG_INT},
               {"factor", ARG_INT, .optional = true, .fallback = 1, .least = 1,
                .most = MAX_FACTOR}},
    .run = run,
};

void ft_var_skew(ft_schedule *s, const char *var, int dim, int by, int64_t factor) {
  APPLY(s, var_skew, {var}, {.number = dim}, {.number = by}, {.number = factor, .given = true});
}

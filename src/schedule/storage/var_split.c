// var_split(var, dim, factor): subscript x becomes x / factor and x % factor. A local is padded to
// a whole number of pieces. A view of a parameter is not, so unless the factor is known to divide
// the extent, the view leaves both extents unknown, since its last piece may be short.
#include "analysis/proof.h"
#include "schedule/storage/layout.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

typedef struct {
  int dim;
  Expr *factor;
} VarSplit;

static ExprList split_index(Arena *a, ExprList index, void *data) {
  const VarSplit *split = data;
  ExprList operands = EXPRS(index.at[split->dim], split->factor);
  return exprs_splice(
      a, index, split->dim, 1,
      EXPRS(expr_fold(a, FT_OP_FLOOR_DIV, operands), expr_fold(a, FT_OP_FLOOR_MOD, operands)));
}

static bool divides(Step *step, const Layout *layout, int64_t divisor, Expr *extent) {
  Arena *a = step->scratch;
  StmtList body = step->func->root->body;
  if (!extent || !body.count)
    return false;
  Expr *cond = expr_compare(a, FT_OP_EQ, expr_floor_mod(a, extent, divisor), expr_int(a, 0));
  return prove(a, step->func, layout->def ? layout->def : body.at[0], cond);
}

static void follow_split(Step *step, const Layout *layout, const VarSplit *split) {
  int renumbered[MAX_RANK];
  for (int d = 0; d < MAX_RANK; d++)
    renumbered[d] = d + (d > split->dim);
  copy_loops_renumber(step, layout, renumbered);
  int64_t factor;
  if (expr_is_int(split->factor, &factor))
    copy_loops_split(step, layout, split->dim, factor);
}

static void run(Step *step) {
  Arena *a = step->arena;
  int64_t factor = step->args[2].number, nparts = step->args[3].number;
  int64_t mode = step->args[4].number;
  if (!factor == !nparts)
    refuse(step, FT_INVALID, NULL, "give either a factor or nparts");
  if (mode == FT_VAR_SPLIT_RELAXED)
    require_local(step, &step->args[0]);
  Layout layout = layout_of(step, &step->args[0]);
  int dim = require_dimension(step, layout.var, step->args[1].number);
  Expr *extent = layout.extents.at[dim];
  bool may_grow = layout.def && mode != FT_VAR_SPLIT_FIXED;
  bool has_count = may_grow || divides(step, &layout, factor ? factor : nparts, extent);
  if (!has_count && layout.def)
    refuse(step, FT_UNPROVED, layout.def, "%lld may not divide dimension %d of `%s`",
           (long long)(factor ? factor : nparts), dim, layout.var->name);

  VarSplit split = {dim, expr_int(a, factor)};
  if (nparts) {
    Expr *length = expr_ceil_div(a, require_extent(step, &layout, dim), nparts);
    split.factor = expr_max(a, length, expr_int(a, 1));
  }
  Expr *count = !has_count ? NULL : nparts ? expr_int(a, nparts) : expr_ceil_div(a, extent, factor);
  follow_split(step, &layout, &split);
  layout.extents =
      exprs_splice(a, layout.extents, dim, 1, EXPRS(count, count ? split.factor : NULL));
  if (!layout.def) {
    Expr *stride = expr_mul(a, layout.strides.at[dim], split.factor);
    layout.strides = exprs_splice(a, layout.strides, dim, 0, EXPRS(stride));
  }
  layout_apply(step, &layout, split_index, &split);
}

Primitive var_split_step = {
    .name = "var_split",
    .help = "Makes two dimensions of one: subscript x becomes x / factor and x % factor.",
    .params = {{"var", ARG_VAR},
               {"dim", ARG_INT},
               {"factor", ARG_INT, .optional = true, .least = 1, .most = INT32_MAX},
               {"nparts", ARG_INT, .keyword = true, .least = 1, .most = INT32_MAX},
               {"mode", ARG_WORD, .keyword = true, .words = WORDS("auto", "relaxed", "fixed")}},
    .run = run,
};

void ft_var_split_with(ft_schedule *s, const char *var, int dim,
                       const ft_var_split_options *options) {
  ft_var_split_options o = options ? *options : (ft_var_split_options){0};
  APPLY(s, var_split, {var}, {.number = dim}, {.number = o.factor}, {.number = o.nparts},
        {.number = o.mode});
}

void ft_var_split(ft_schedule *s, const char *var, int dim, int64_t factor) {
  APPLY(s, var_split, {var}, {.number = dim}, {.number = factor, .given = true});
}

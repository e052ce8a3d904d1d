// A vector whose lanes come from several rows, with one cell or a run of neighbouring cells in
// each. Where the rows follow from the lane alone, each run is loaded from a scalar address. A
// gather would compute the addresses in a vector, and most CPUs then take that apart again.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "lower/translate/translate.h"

enum { MOST_RUNS = 32 };

// Whether a constant in place of the lane gives that lane's value.
static bool is_arithmetic_in(Expr *e, Var *lane) {
  EACH (arg, e->args)
    if (e->kind == EXPR_OP ? !is_arithmetic_in(arg, lane) : expr_uses(arg, lane))
      return false;
  return e->kind != EXPR_CALL;
}

static ExprList index_of_lane(Lowerer *t, ExprList index, int lane) {
  Arena *a = t->arena;
  ExprList own = {0};
  EACH (subscript, index)
    PUSH(a, own,
         simplify_expr(a, NULL, expr_substitute(a, subscript, t->lanes.symbol, expr_int(a, lane))));
  return own;
}

static bool is_next_cell(Lowerer *t, const Cells *cells, ExprList before, ExprList after) {
  Arena *a = t->arena;
  int last = before.count - 1;
  return exprs_equal(SLICE(before, 0, last), SLICE(after, 0, last)) &&
         expr_is(LAST(cells->binding->strides), 1) &&
         expr_is(simplify_expr(a, NULL, expr_sub(a, LAST(after), LAST(before))), 1);
}

static LowExpr *load_run(Lowerer *t, const Cells *cells, ExprList index, int length) {
  Cells first = locate_cells(t, cells->var, index);
  return low_load(t->arena, (LowType){memory_type(cells->type), length}, first.binding->value,
                  first.offset, NULL);
}

static LowExpr *join_runs(Lowerer *t, const Cells *cells, const ExprList *indices, int lanes,
                          int run) {
  if (lanes == run)
    return load_run(t, cells, *indices, run);
  LowExpr *low = join_runs(t, cells, indices, lanes / 2, run);
  LowExpr *high = join_runs(t, cells, indices + lanes / 2, lanes / 2, run);
  int *picks = NEW_ARRAY(t->arena, int, lanes);
  for (int lane = 0; lane < lanes; lane++)
    picks[lane] = lane;
  return low_shuffle(t->arena, low, high, picks, lanes);
}

static LowExpr *join_cells(Lowerer *t, const Cells *cells, const ExprList *indices, int lanes) {
  Arena *a = t->arena;
  LowExpr *all = low_broadcast(a, low_number(a, memory_type(cells->type), 0), lanes);
  for (int lane = 0; lane < lanes; lane++)
    all = low_insert(a, all, low_int(a, lane), load_run(t, cells, indices[lane], 1));
  return all;
}

LowExpr *load_in_runs(Lowerer *t, const Cells *cells) {
  int lanes = t->lanes.count, run = lanes;
  if (!cells->var || t->lanes.mask || t->lanes.width != lanes)
    return NULL;
  EACH (subscript, cells->index)
    if (!is_arithmetic_in(subscript, t->lanes.symbol))
      return NULL;
  ExprList *indices = NEW_ARRAY(t->arena, ExprList, lanes);
  for (int lane = 0; lane < lanes; lane++) {
    indices[lane] = index_of_lane(t, cells->index, lane);
    if (lane % run && !is_next_cell(t, cells, indices[lane - 1], indices[lane]))
      run = lane & -lane;
  }
  if (lanes / run > MOST_RUNS)
    return NULL;
  if (run > 1)
    return join_runs(t, cells, indices, lanes, run);
  bool has_quick_gather = target_has(t->target, "avx512") && ft_type_size(cells->type) >= 4;
  return has_quick_gather ? NULL : join_cells(t, cells, indices, lanes);
}

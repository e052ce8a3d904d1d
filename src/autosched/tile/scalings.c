// In `c[i][j] += alpha * a[i][p] * b[p][j]`, the first product does not need j. A plan does such
// work once, in a copy of that factor, so the search prices the nest without it.
#include "autosched/tile/tile.h"
#include "cost/operators.h"
#include "schedule/storage/variable.h"

enum { LEAST_REUSE = 32 };

// Whether the load varies with the same loops as the stream.
static bool is_load_of(const Nest *nest, const Stream *stream, Expr *e) {
  if (e->kind != EXPR_LOAD || e->var != stream->var)
    return false;
  for (int l = 0; l < nest->count; l++)
    if (exprs_use(e->args, nest->loops[l].stmt->var) != has_loop(stream->varies, l))
      return false;
  return true;
}

// An operation on the stream's load and on fixed values; or null.
static Expr *find_scaling(Arena *a, const Nest *nest, const Stream *stream, Expr *e) {
  int loads = 0, fixed = 0;
  EACH (arg, e->args) {
    Expr *inner = find_scaling(a, nest, stream, arg);
    if (inner)
      return inner;
    loads += is_load_of(nest, stream, arg);
  }
  if (loads != 1 || e->kind != EXPR_OP || e->op == FT_OP_NEG || e->type != stream->var->type)
    return NULL;
  EACH (arg, e->args)
    fixed += is_invariant_in(a, STMTS(nest->loops[0].stmt), arg);
  return fixed == e->args.count - 1 ? e : NULL;
}

static bool is_reused_factor(const Nest *nest, const Stream *stream) {
  double reuse = 1;
  for (int l = 0; l < nest->count; l++)
    reuse *=
        has_loop(stream->varies, l) || nest->loops[l].kind != LOOP_FREE ? 1 : nest->loops[l].trips;
  return reuse >= LEAST_REUSE && !stream->stores && stream->loads == 1 &&
         type_is_float(stream->var->type) && __builtin_popcount(stream->varies) > 1;
}

static void drop_work(Nest *nest, LoopSet varies, OpCost cost) {
  for (Work *work = nest->work.at; work < nest->work.at + nest->work.count; work++)
    if (work->varies == varies && !work->is_address) {
      work->cycles.scalar -= cost.scalar;
      work->cycles.vector -= cost.vector;
    }
}

void note_scalings(Arena *a, Nest *nest) {
  if (!nest->sums.count || nest->stmts.count != 1 || !nest->stmts.at[0]->value)
    return;
  for (Stream *s = nest->streams.at; s < nest->streams.at + nest->streams.count; s++) {
    Expr *scaling =
        is_reused_factor(nest, s) ? find_scaling(a, nest, s, nest->stmts.at[0]->value) : NULL;
    s->is_scaled = scaling;
    if (scaling)
      drop_work(nest, s->varies, op_cost(scaling));
  }
}

#include "lower/translate/plain_loops.h"
#include "cost/operators.h"
#include "cost/scenario.h"

// With no more trips than this, an optimizer has nothing to gain.
enum { FEW_TRIPS = 2 };
// LLVM unrolls an inner loop of up to so many trips, and may then vectorize the one around it.
enum { UNROLLED_TRIPS = 16 };
// In cycles for each store. Less than it takes to get a lane out of a vector.
enum { LIGHT_WORK = 2 };

static bool has_vectors(StmtList list) {
  EACH (s, list)
    if (s->marks.vector_width || has_vectors(s->body) || has_vectors(s->orelse))
      return true;
  return false;
}

bool is_plain_loop(Lowerer *t, Stmt *loop) {
  return !t->target->card && t->lanes.count == 1 && loop->marks.unroll != 1 &&
         !has_vectors(STMTS(loop)) &&
         (loop->kind != FT_STMT_FOR || loop_max_trips(t->arena, t->known, loop) > FEW_TRIPS);
}

typedef struct {
  Stmt *loop;
  unsigned fp;
  Map changing;
} Sums;

static void mark_sum(const Rewriter *r, Stmt *s, StmtList *out) {
  const Sums *sums = r->data;
  bool is_free = s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD && !s->marks.reduce &&
                 type_is_float(s->var->type) && !exprs_use_any(s->index, &sums->changing) &&
                 sole_reduction(STMTS(sums->loop), s->var, sums->fp);
  PUSH(r->arena, *out,
       is_free ? stmt_with_marks(r->arena, s, (LoopMarks){.reduce = REDUCE_PRIVATE})
               : rewrite_parts(r, s));
}

static bool will_be_unrolled(Stmt *s) {
  int64_t begin, end;
  return s->kind == FT_STMT_FOR && expr_is_int(s->begin, &begin) && expr_is_int(s->end, &end) &&
         begin >= 0 && begin <= UNROLLED_TRIPS && end >= 0 && end <= UNROLLED_TRIPS &&
         !stmts_contain_kind(s->body, FT_STMT_FOR);
}

Stmt *mark_free_sums(Lowerer *t, Stmt *loop) {
  if (t->options.baseline || stmts_contain_kind(loop->body, FT_STMT_WHILE))
    return loop;
  StmtList inner = outermost_loops(t->arena, loop->body);
  EACH (s, inner)
    if (!will_be_unrolled(s))
      return loop;
  if (!is_plain_loop(t, loop))
    return loop;
  Sums sums = {loop, t->module->fp};
  note_changing(t->arena, &sums.changing, STMTS(loop));
  EACH (s, inner)
    map_put(t->arena, &sums.changing, s->var, NULL);
  return rewrite_parts(&(Rewriter){t->arena, &sums, .stmt = mark_sum}, loop);
}

static bool is_ordering(Expr *cond) {
  cond = expr_is_op(cond, FT_OP_NOT) ? cond->args.at[0] : cond;
  return expr_is_op(cond, FT_OP_LT) || expr_is_op(cond, FT_OP_LE) || expr_is_op(cond, FT_OP_GT) ||
         expr_is_op(cond, FT_OP_GE);
}

static int count_writes(Arena *a, Stmt *loop, Var *var) {
  int count = 0;
  EACH (s, stmts_flatten(a, loop->body))
    count += stmt_is_write(s) && s->var == var;
  return count;
}

bool keeps_the_best(Lowerer *t, Stmt *loop, Stmt *branch) {
  if (!loop || t->options.baseline || branch->orelse.count || branch->body.count < 2 ||
      !is_ordering(branch->cond))
    return false;
  bool raises_the_bar = false;
  EACH (s, branch->body) {
    if (s->kind != FT_STMT_STORE || s->var->rank)
      return false;
    raises_the_bar |= expr_uses(branch->cond, s->var) && !expr_uses(s->value, s->var) &&
                      count_writes(t->arena, loop, s->var) == 1;
  }
  return raises_the_bar && is_plain_loop(t, loop) &&
         (loop->kind != FT_STMT_FOR || loop_max_trips(t->arena, t->known, loop) > UNROLLED_TRIPS);
}

// In cells, for each trip; 0 if that is no constant.
static int64_t store_stride(Lowerer *t, Stmt *loop, Stmt *store) {
  if (store->var->kind != VAR_BUFFER || buffer_is_indirect(binding_of(t, store->var)->buffer))
    return 0;
  Expr *offset = linear_expr(t->arena, flat_offset(t, binding_of(t, store->var), store->index));
  int64_t stride;
  return expr_is_linear_in(t->arena, offset, loop->var, &stride, NULL) ? stride * loop->step : 0;
}

bool is_best_left_scalar(Lowerer *t, Stmt *loop) {
  double cycles = 0;
  if (t->options.baseline || loop->body.count < 2 || !is_plain_loop(t, loop))
    return false;
  EACH (s, loop->body) {
    if (!stmt_is_write(s) || store_stride(t, loop, s) <= count_writes(t->arena, loop, s->var))
      return false;
    cycles += expr_cycles(s->value, false);
  }
  return cycles <= LIGHT_WORK * loop->body.count;
}

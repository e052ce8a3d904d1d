// Where the target's masks are slow or missing, a tail can take as long as all the whole vectors
// before it. The last vector can instead step back to be whole, if the trips that it then runs
// again change nothing. Any other tail without masks becomes a scalar loop, which is less code and
// no slower.
#include "lower/passes/passes.h"

static bool lacks_masks(const Pass *p, Var *var) {
  Target *t = p->target;
  return !t->has_masked_memory || (ft_type_size(var->type) < 4 && t->vector_bytes < 64);
}

// The cells get the same values again, in the same order, since the loop reads none of them.
static bool is_only_stored(const Pass *p, Stmt *loop, Var *var, VarList read) {
  EACH (s, stmts_flatten(p->arena, loop->body))
    if (s->kind == FT_STMT_REDUCE_TO && s->var == var)
      return false;
  EACH (other, read)
    if (may_share_cells(p, var, other))
      return false;
  return true;
}

bool trips_may_repeat(const Pass *p, Stmt *loop) {
  VarList read = vars_read(p->arena, loop->body);
  EACH (var, vars_written(p->arena, loop->body))
    if (!stmt_find_def(loop, var) && (!var->rank || !is_only_stored(p, loop, var, read)))
      return false;
  return !stmts_have_effects(loop->body) && !stmts_jump_out(loop->body);
}

// Only AVX-512 stores under a mask as quickly as without.
bool tail_may_step_back(const Pass *p, Stmt *loop) {
  return !target_has(p->target, "avx512") && !p->target->card && trips_may_repeat(p, loop);
}

// A local array that the lanes index may be a tile in registers, which a scalar loop would spill.
typedef struct {
  const Pass *pass;
  Stmt *loop;
  bool lacks_masks, uses_tile;
} Tail;

static void note_access(Tail *tail, Var *var, ExprList index) {
  if (!exprs_use(index, tail->loop->var))
    return;
  tail->uses_tile |= var->kind == VAR_LOCAL;
  tail->lacks_masks |= lacks_masks(tail->pass, var);
}

static bool note_store(void *tail, Stmt *s) {
  if (stmt_is_write(s))
    note_access(tail, s->var, s->index);
  return true;
}

static bool note_load(void *tail, Expr *e) {
  if (e->kind == EXPR_LOAD)
    note_access(tail, e->var, e->args);
  return true;
}

static void make_scalar(const Rewriter *r, Stmt *s, StmtList *out) {
  if (!s->marks.vector_width) {
    PUSH(r->arena, *out, s->body.count || s->orelse.count ? rewrite_parts(r, s) : s);
    return;
  }
  Tail tail = {r->data, s};
  if (s->end->kind != EXPR_CONST && !stmts_contain_kind(s->body, FT_STMT_FOR))
    walk_stmts(&(Walker){note_store, note_load, .data = &tail}, s->body);
  PUSH(r->arena, *out,
       tail.lacks_masks && !tail.uses_tile ? stmt_with_marks(r->arena, s, (LoopMarks){.unroll = 1})
                                           : s);
}

StmtList make_tails_scalar(Pass *p, StmtList list) {
  if (!p->target->has_masked_memory) // every type would qualify, and floats gain from their lanes
    return list;
  return rewrite_stmts(&(Rewriter){p->arena, p, .stmt = make_scalar}, list);
}

#include "lower/translate/plain_loops.h"

// With no more trips than this, an optimizer has nothing to gain.
enum { FEW_TRIPS = 2 };

static bool has_vectors(StmtList list) {
  EACH (s, list)
    if (s->marks.vector_width || has_vectors(s->body) || has_vectors(s->orelse))
      return true;
  return false;
}

bool is_plain_loop(Lowerer *t, Stmt *loop) {
  return t->lanes.count == 1 && loop->marks.unroll != 1 && !has_vectors(STMTS(loop)) &&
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

Stmt *mark_free_sums(Lowerer *t, Stmt *loop) {
  if (t->options.baseline || stmts_contain_kind(loop->body, FT_STMT_FOR) ||
      stmts_contain_kind(loop->body, FT_STMT_WHILE) || !is_plain_loop(t, loop))
    return loop;
  Sums sums = {loop, t->module->fp};
  note_changing(t->arena, &sums.changing, STMTS(loop));
  return rewrite_parts(&(Rewriter){t->arena, &sums, .stmt = mark_sum}, loop);
}

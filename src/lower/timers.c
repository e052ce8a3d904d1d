// Reads the clock around loops. Those inside a team, a vector or an unrolled loop are left alone:
// they have no time of their own.
#include "lower/passes.h"

static Outside wall_clock = {"omp_get_wtime", "double omp_get_wtime(void)", FT_F64};

typedef struct {
  Var *seconds;
  StmtList *timed;
  int levels; // of loops that are still to be timed
} Timers;

// Adds the time of day to the cell, or takes it off.
static void read_clock(Arena *a, Stmt *loop, Var *seconds, int cell, bool at_end, StmtList *out) {
  Var *now = var_new(a, VAR_LOCAL, "now", FT_F64, 0);
  Expr *call = expr_new(a, (struct ft_expr){EXPR_CALL, FT_F64, .callee = &wall_clock});
  Expr *value = expr_load(a, now, (ExprList){0});
  PUSH(a, *out, stmt_var_def(a, loop->tag, now, (ExprList){0}));
  PUSH(a, *out, stmt_store(a, loop->tag, now, (ExprList){0}, call));
  PUSH(a, *out,
       stmt_reduce(a, loop->tag, FT_OP_ADD, seconds, EXPRS(expr_int(a, cell)),
                   at_end ? value : expr_unary(a, FT_OP_NEG, value)));
}

// The loop that a statement stands for, or null.
static Stmt *loop_to_time(Stmt *s) {
  if (s->kind == FT_STMT_BLOCK && s->marks.parallel) {
    EACH (inner, s->body)
      if (inner->marks.parallel)
        return inner;
  }
  return stmt_is_loop(s) || s->kind == FT_STMT_MATMUL ? s : NULL;
}

static void time_loop(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Timers inner = *(Timers *)r->data;
  Stmt *loop = loop_to_time(s);
  if (!loop || !inner.levels || stmts_jump_out(STMTS(s))) {
    PUSH(a, *out, inner.levels && !loop ? rewrite_parts(r, s) : s);
    return;
  }
  int cell = inner.timed->count;
  PUSH(a, *inner.timed, loop);
  bool is_plain = stmt_is_loop(s) && !s->marks.vector_width && !s->marks.unroll;
  inner.levels = is_plain ? inner.levels - 1 : 0;
  read_clock(a, loop, inner.seconds, cell, false, out);
  PUSH(a, *out, rewrite_parts(&(Rewriter){a, &inner, .stmt = time_loop}, s));
  read_clock(a, loop, inner.seconds, cell, true, out);
}

StmtList time_loops(Pass *p, StmtList list, Var *seconds, StmtList *timed) {
  Timers timers = {seconds, timed, p->options.timer_depth};
  return rewrite_stmts(&(Rewriter){p->arena, &timers, .stmt = time_loop}, list);
}

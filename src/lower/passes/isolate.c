// Gives a reduction in a vector loop a scalar of its own, which is reduced into the cell after the
// loop. That is legal if the terms commute and nothing else in the loop meets the cell.
#include "analysis/dependence.h"
#include "lower/passes/passes.h"
#include "support/number.h"
#include "support/text.h"

// Whether the only dependences on the statement's cell, inside the loop, are between reductions.
static bool has_cell_to_itself(Pass *p, Func *f, Stmt *loop, Stmt *s) {
  DependenceQuery query = {f, loop, .only = s->var, .ignore_reductions = true, .fp = p->fp};
  DependenceQuery from = query, to = query;
  from.sources = to.sinks = stmt_list(p->arena, s);
  return !dependence_may_exist(p->arena, &from) && !dependence_may_exist(p->arena, &to);
}

typedef struct {
  Pass *pass;
  Func *func;
} Isolation;

// What goes around a vector loop.
typedef struct {
  StmtList before, after;
} Frame;

// Declares a scalar ahead of the loop, and returns a statement that reduces `value` into it.
static Stmt *reduce_into_scalar(Pass *p, Frame *frame, Stmt *s, const char *role, Op op,
                                Expr *value) {
  Arena *a = p->arena;
  ExprList scalar = {0};
  Var *var = var_new(a, VAR_LOCAL, format(a, "%s_%s", s->var->name, role), value->type, 0);
  Stmt *term = stmt_reduce(a, tag_hidden(&p->tags, s->tag), op, var, scalar, value);
  PUSH(a, frame->before, stmt_var_def(a, tag_hidden(&p->tags, s->tag), var, scalar));
  PUSH(a, frame->before,
       stmt_store(a, tag_hidden(&p->tags, s->tag), var, scalar, reduction_neutral(a, term)));
  return term;
}

static StmtList isolate_sum(Pass *p, Frame *frame, Stmt *s) {
  Stmt *term = reduce_into_scalar(p, frame, s, "part", s->op, s->value);
  PUSH(p->arena, frame->after,
       reduction_flush(&p->tags, s, s->index, expr_load(p->arena, term->var, term->index)));
  return stmt_list(p->arena, term);
}

// MIN and MAX are single instructions, where fmin and fmax take several, and they too pass over
// NaNs. Together they also tell whether there was any term but those.
static StmtList isolate_extremum(Pass *p, Frame *frame, Stmt *s) {
  Arena *a = p->arena;
  Stmt *low = reduce_into_scalar(p, frame, s, "low", FT_OP_MIN, s->value);
  Stmt *high = reduce_into_scalar(p, frame, s, "high", FT_OP_MAX, s->value);
  Expr *least = expr_load(a, low->var, low->index), *most = expr_load(a, high->var, high->index);
  Stmt *update =
      stmt_reduce(a, s->tag, s->op, s->var, s->index, s->op == FT_OP_FMIN ? least : most);
  PUSH(a, frame->after,
       stmt_if(a, tag_hidden(&p->tags, s->tag), expr_compare(a, FT_OP_LE, least, most),
               STMTS(update), (StmtList){0}));
  return LIST_COPY(a, STMTS(low, high));
}

static bool is_slow_extremum(Stmt *s) {
  bool calls = s->value && expr_has_call(s->value);
  return (s->op == FT_OP_FMIN || s->op == FT_OP_FMAX) && !calls;
}

static void isolate_in_loop(const Rewriter *r, Stmt *loop, StmtList *out) {
  Isolation *isolation = r->data;
  Pass *p = isolation->pass;
  Arena *a = p->arena;
  if (!loop->marks.vector_width) {
    PUSH(a, *out, rewrite_parts(r, loop));
    return;
  }
  Map changing = {0};
  note_changing(a, &changing, STMTS(loop));
  Stmt *rewritten = loop;
  Frame frame = {0};
  EACH (s, stmts_flatten(a, loop->body)) {
    if (!reduces_into_fixed_cell(p, s, &changing) || stmt_find_def(loop, s->var))
      continue;
    bool is_sole = sole_reduction(loop->body, s->var, p->fp);
    if (is_sole ? !is_slow_extremum(s) : !has_cell_to_itself(p, isolation->func, loop, s))
      continue;
    StmtList terms =
        is_slow_extremum(s) ? isolate_extremum(p, &frame, s) : isolate_sum(p, &frame, s);
    rewritten = stmt_replace(a, rewritten, s->tag->id, terms);
  }
  APPEND(a, *out, frame.before);
  PUSH(a, *out, rewritten);
  APPEND(a, *out, frame.after);
}

// It is needed where the loop also uses other cells of the array, as in x[i] -= l[i][j] * x[j], and
// is done now because the analysis can still tell them apart.
Func *isolate_sums(Pass *p, Func *f) {
  p->tags.next_id = (int)max64(p->tags.next_id, f->next_id);
  Rewriter rewriter = {p->arena, &(Isolation){p, f}, .stmt = isolate_in_loop};
  Stmt *root = rewrite_parts(&rewriter, f->root);
  return func_with_root(p->arena, f, root, p->tags.next_id);
}

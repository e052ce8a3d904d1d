#include "schedule/rewrite/loop_bounds.h"

#include "ast/rewrite.h"
#include "ast/walk.h"

static void add_least(Arena *a, Expr *e, ExprList *pieces) {
  enum { MOST_PIECES = 32 };
  Linear form = linear_of(a, e);
  EACH (term, form.terms) {
    if (pieces->count > MOST_PIECES ||
        !expr_is_op(term.atom, term.coefficient > 0 ? FT_OP_MIN : FT_OP_MAX))
      continue;
    Expr *rest = expr_sub(a, e, expr_scale(a, term.atom, term.coefficient));
    EACH (operand, term.atom->args)
      add_least(a, expr_add(a, rest, expr_scale(a, operand, term.coefficient)), pieces);
    return;
  }
  PUSH(a, *pieces, linear_expr(a, form));
}

ExprList least_of(Arena *a, Expr *e) {
  ExprList pieces = {0};
  add_least(a, e, &pieces);
  return pieces;
}

static Expr *forget_scalar(const Rewriter *r, Expr *e) {
  if (e->kind != EXPR_LOAD || e->var->kind != VAR_LOCAL || e->var->rank)
    return e;
  return expr_symbol(r->arena, var_new(r->arena, VAR_PARAM, e->var->name, e->type, 0));
}

bool expr_is_harmless(Arena *a, Expr *e) {
  return expr_is_speculable(rewrite_expr(&(Rewriter){a, .expr = forget_scalar}, e));
}

bool bounds_are_harmless(Arena *a, Stmt *loop) {
  return expr_is_harmless(a, loop->begin) && expr_is_harmless(a, loop->end);
}

bool bounds_use(Stmt *loop, Var *var) {
  return expr_uses(loop->begin, var) || expr_uses(loop->end, var);
}

bool stmts_change_bounds(StmtList list, Stmt *loop) {
  return stmts_change(list, loop->begin) || stmts_change(list, loop->end);
}

Expr *loop_precedes(Arena *a, Stmt *loop, Expr *value, Expr *limit) {
  return expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT, value, limit);
}

Expr *loop_sooner(Arena *a, Stmt *loop, Expr *x, Expr *y) {
  return loop->step > 0 ? expr_min(a, x, y) : expr_max(a, x, y);
}

Expr *loop_later(Arena *a, Stmt *loop, Expr *x, Expr *y) {
  return loop->step > 0 ? expr_max(a, x, y) : expr_min(a, x, y);
}

Expr *loop_makes_a_trip(Arena *a, Stmt *loop) {
  return loop_precedes(a, loop, loop->begin, loop->end);
}

Expr *loop_trip_number(Arena *a, Stmt *loop) {
  Expr *i = expr_symbol(a, loop->var);
  return loop->step > 0 ? expr_floor_div(a, expr_sub(a, i, loop->begin), loop->step)
                        : expr_floor_div(a, expr_sub(a, loop->begin, i), -loop->step);
}

Expr *loop_time(Arena *a, Stmt *loop) {
  return expr_scale(a, expr_symbol(a, loop->var), loop->step > 0 ? 1 : -1);
}

Stmt *loop_with_bounds(Arena *a, Stmt *loop, Expr *begin, Expr *end) {
  struct ft_stmt changed = *loop;
  changed.begin = begin;
  changed.end = end;
  return stmt_new(a, changed);
}

Stmt *loop_renamed(Arena *a, Stmt *loop, const char *name) {
  struct ft_stmt changed = *loop;
  changed.var = var_iterator(a, name);
  changed.body = stmts_substitute(a, loop->body, loop->var, expr_symbol(a, changed.var));
  return stmt_new(a, changed);
}

static ExprList collected(Arena *a, ExprList index) {
  ExprList tidy = {0};
  EACH (subscript, index)
    PUSH(a, tidy, linear_expr(a, linear_of(a, subscript)));
  return tidy;
}

static Expr *collect_in_load(const Rewriter *r, Expr *e) {
  return e->kind == EXPR_LOAD ? expr_with_args(r->arena, e, collected(r->arena, e->args)) : e;
}

static void collect_in_store(const Rewriter *r, Stmt *s, StmtList *out) {
  struct ft_stmt tidy = *rewrite_parts(r, s);
  if (stmt_is_write(s))
    tidy.index = collected(r->arena, tidy.index);
  PUSH(r->arena, *out, stmt_new(r->arena, tidy));
}

StmtList loop_body_at(Arena *a, Stmt *loop, Expr *value) {
  return rewrite_stmts(&(Rewriter){a, NULL, collect_in_load, collect_in_store},
                       stmts_substitute(a, loop->body, loop->var, value));
}

Stmt *loop_counting_trips(Arena *a, Stmt *loop) {
  struct ft_stmt counting = *loop;
  counting.var = var_iterator(a, loop->var->name);
  counting.begin = expr_int(a, 0);
  counting.end = loop_trips(a, loop);
  counting.step = 1;
  counting.body = loop_body_at(a, loop, loop_value(a, loop, expr_symbol(a, counting.var)));
  return stmt_new(a, counting);
}

StmtList stmts_guarded(Tags *tags, Tag *near, Expr *cond, StmtList body) {
  Arena *a = tags->arena;
  if (!cond || expr_is(cond, 1) || !body.count)
    return LIST_COPY(a, body);
  return stmt_list(a, stmt_if(a, tag_hidden(tags, near), cond, body, (StmtList){0}));
}

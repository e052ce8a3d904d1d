#include "schedule/bounds.h"

#include "ast/rewrite.h"
#include "ast/walk.h"

static Expr *bound_over_loop(Arena *a, Expr *e, Stmt *loop, bool upper);

static Expr *bound_of_extremum(Arena *a, Expr *e, Stmt *loop, bool upper) {
  Expr *x = bound_over_loop(a, e->args.at[0], loop, upper);
  Expr *y = bound_over_loop(a, e->args.at[1], loop, upper);
  if (x && y)
    return expr_fold(a, e->op, EXPRS(x, y));
  bool either_will_do = upper == (e->op == FT_OP_MIN);
  return !either_will_do ? NULL : x ? x : y;
}

static Expr *bound_of_atom(Arena *a, Expr *e, Stmt *loop, bool upper) {
  if (!expr_uses(e, loop->var))
    return e;
  if (e->kind == EXPR_SYMBOL)
    return upper != (loop->step > 0) ? loop->begin : expr_offset(a, loop->end, upper ? -1 : 1);
  if (expr_is_op(e, FT_OP_MIN) || expr_is_op(e, FT_OP_MAX))
    return bound_of_extremum(a, e, loop, upper);
  int64_t divisor;
  if (e->kind != EXPR_OP || e->args.count != 2 || !expr_is_int(e->args.at[1], &divisor) ||
      divisor <= 0)
    return NULL;
  if (e->op == FT_OP_FLOOR_MOD || e->op == FT_OP_REM)
    return expr_int(a, upper ? divisor - 1 : e->op == FT_OP_REM ? 1 - divisor : 0);
  if (e->op != FT_OP_FLOOR_DIV && e->op != FT_OP_CEIL_DIV && e->op != FT_OP_DIV)
    return NULL;
  Expr *dividend = bound_over_loop(a, e->args.at[0], loop, upper);
  return dividend ? expr_fold(a, e->op, EXPRS(dividend, e->args.at[1])) : NULL;
}

static Expr *bound_over_loop(Arena *a, Expr *e, Stmt *loop, bool upper) {
  Linear form = linear_of(a, e);
  Expr *sum = expr_int(a, form.constant);
  EACH (term, form.terms) {
    Expr *bound = bound_of_atom(a, term.atom, loop, upper == (term.coefficient > 0));
    if (!bound)
      return NULL;
    sum = expr_add(a, sum, expr_scale(a, bound, term.coefficient));
  }
  return linear_expr(a, linear_of(a, sum));
}

Expr *bound_over_loops(Arena *a, Expr *e, StmtList loops, bool upper) {
  for (int i = loops.count - 1; i >= 0 && e; i--)
    if (expr_uses(e, loops.at[i]->var))
      e = bound_over_loop(a, e, loops.at[i], upper);
  return e;
}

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

StmtList stmts_guarded(Tags *tags, Tag *near, Expr *cond, StmtList body) {
  Arena *a = tags->arena;
  if (!cond || expr_is(cond, 1) || !body.count)
    return LIST_COPY(a, body);
  return stmt_list(a, stmt_if(a, tag_hidden(tags, near), cond, body, (StmtList){0}));
}

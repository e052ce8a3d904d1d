#include "schedule/serial/scalar_values.h"

#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"

enum { LARGEST_VALUE = 64 }; // nodes

ScalarValues scalar_values_new(Arena *a, Stmt *loop) {
  ScalarValues state = {a, loop, vars_written(a, loop->body)};
  for (int i = 0; i < state.written.count; i++)
    PUSH(a, state.values, NULL);
  return state;
}

Expr **scalar_value(const ScalarValues *state, Var *var) {
  int at = INDEX_OF(state->written, var);
  return at < 0 ? NULL : &state->values.at[at];
}

bool is_counter_type(Type type) {
  return type == FT_I32 || type == FT_I64 || type == FT_U64;
}

Expr *counter_value(Arena *a, Type type, Expr *number) {
  number = linear_expr(a, linear_of(a, number));
  return type == FT_I32 ? expr_fit(a, type, number) : expr_cast(a, type, number);
}

static int size_of(Expr *e) {
  int size = 1;
  EACH (arg, e->args)
    size += size_of(arg);
  return size;
}

Expr *scalar_values_expand(const ScalarValues *state, Expr *e) {
  if (e->kind == EXPR_CALL || e->kind == EXPR_ADDRESS)
    return NULL;
  if (e->kind == EXPR_LOAD && scalar_value(state, e->var))
    return *scalar_value(state, e->var);
  if ((e->kind == EXPR_LOAD || e->kind == EXPR_SYMBOL) && e->var != state->loop->var &&
      stmt_find_def(state->loop, e->var))
    return NULL;
  ExprList args = {0};
  EACH (arg, e->args) {
    PUSH(state->arena, args, scalar_values_expand(state, arg));
    if (!LAST(args))
      return NULL;
  }
  e = args.count ? expr_refold(state->arena, e, args) : e;
  return size_of(e) <= LARGEST_VALUE ? e : NULL;
}

static Expr *put_integer(const Rewriter *r, Expr *e) {
  Expr **value = e->kind == EXPR_LOAD ? scalar_value(r->data, e->var) : NULL;
  if (value && *value && is_counter_type(e->type) && expr_is_harmless(r->arena, *value))
    return *value;
  return e;
}

// Subscripts become affine only once their conversions have gone to the leaves.
static ExprList widened(Arena *a, ExprList index, ExprList before) {
  ExprList wide = {0};
  for (int d = 0; d < index.count; d++)
    PUSH(a, wide, index.at[d] == before.at[d] ? index.at[d] : expr_index(a, index.at[d]));
  return wide;
}

static Expr *with_integers(const Rewriter *r, Expr *e) {
  if (!e || !e->args.count)
    return e ? put_integer(r, e) : NULL;
  ExprList args = {0};
  bool is_same = true;
  EACH (arg, e->args) {
    PUSH(r->arena, args, with_integers(r, arg));
    is_same &= LAST(args) == arg;
  }
  if (is_same)
    return e;
  return expr_refold(r->arena, e, e->kind == EXPR_LOAD ? widened(r->arena, args, e->args) : args);
}

static struct ft_stmt own_exprs_with_integers(ScalarValues *state, Stmt *s) {
  Rewriter r = {state->arena, state};
  struct ft_stmt t = *s;
  t.index = (ExprList){0};
  EACH (e, s->index)
    PUSH(state->arena, t.index, with_integers(&r, e));
  if (stmt_is_write(s))
    t.index = widened(state->arena, t.index, s->index);
  t.value = with_integers(&r, s->value);
  t.cond = with_integers(&r, s->cond);
  t.begin = with_integers(&r, s->begin);
  t.end = with_integers(&r, s->end);
  return t;
}

static void forget_written(ScalarValues *state, Stmt *s) {
  EACH (var, vars_written(state->arena, STMTS(s)))
    *scalar_value(state, var) = NULL;
}

static ScalarValues copy_of(const ScalarValues *state) {
  ScalarValues copy = *state;
  copy.values = LIST_COPY(state->arena, state->values);
  return copy;
}

static Stmt *run_write(ScalarValues *state, Stmt *s) {
  Arena *a = state->arena;
  Stmt *rewritten = stmt_new(a, own_exprs_with_integers(state, s));
  Type type = s->var->type;
  Expr *value = s->var->kind == VAR_LOCAL && !s->var->rank
                    ? scalar_values_expand(state, stmt_stored_value(a, s))
                    : NULL;
  forget_written(state, s);
  *scalar_value(state, s->var) =
      value && is_counter_type(type) ? counter_value(a, type, expr_index(a, value)) : value;
  return rewritten;
}

static Stmt *run_branches(ScalarValues *state, Stmt *s) {
  struct ft_stmt t = own_exprs_with_integers(state, s);
  Expr *cond = scalar_values_expand(state, s->cond);
  ScalarValues other = copy_of(state);
  t.body = scalar_values_run(state, s->body);
  t.orelse = scalar_values_run(&other, s->orelse);
  for (int i = 0; i < state->values.count; i++) {
    Expr *x = state->values.at[i], *y = other.values.at[i];
    if (!x || !y || !expr_equal(x, y))
      state->values.at[i] = x && y && cond ? expr_select(state->arena, cond, x, y) : NULL;
  }
  return stmt_new(state->arena, t);
}

// It may repeat or stop early, so only what it leaves alone is known inside and after it.
static Stmt *run_other(ScalarValues *state, Stmt *s) {
  forget_written(state, s);
  struct ft_stmt t = own_exprs_with_integers(state, s);
  ScalarValues inside = copy_of(state), latch = copy_of(state);
  t.body = scalar_values_run(&inside, s->body);
  t.orelse = scalar_values_run(&latch, s->orelse);
  return stmt_new(state->arena, t);
}

StmtList scalar_values_run(ScalarValues *state, StmtList list) {
  Arena *a = state->arena;
  StmtList out = {0};
  EACH (s, list) {
    if (stmt_is_write(s))
      PUSH(a, out, run_write(state, s));
    else if (s->kind == FT_STMT_IF)
      PUSH(a, out, run_branches(state, s));
    else if (s->kind == FT_STMT_BLOCK && !stmts_jump_out(s->body))
      PUSH(a, out, stmt_with_body(a, s, scalar_values_run(state, s->body)));
    else
      PUSH(a, out, run_other(state, s));
  }
  return out;
}

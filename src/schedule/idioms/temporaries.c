// Looks through the scalar locals in which people keep parts of an expression.
#include "analysis/proof.h"
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/idioms/idioms.h"
#include "schedule/rewrite/loop_bounds.h"

// Nodes in a value that takes the place of a scalar. Each use copies it.
enum { MAX_VALUE_SIZE = 256 };

static bool is_scalar_local(Var *var) {
  return var->kind == VAR_LOCAL && !var->rank;
}

typedef struct {
  Arena *arena;
  VarList temporaries;
  ExprList values; // of each; null where it is unset, or can no longer be computed
  bool failed;
} Values;

static Expr *put_value(const Rewriter *r, Expr *e) {
  Values *v = r->data;
  int position = e->kind == EXPR_LOAD ? INDEX_OF(v->temporaries, e->var) : -1;
  v->failed |= e->kind == EXPR_ADDRESS || (position >= 0 && !v->values.at[position]);
  return position < 0 || v->failed ? e : v->values.at[position];
}

static bool is_small(Expr *e, int *budget) {
  EACH (arg, e->args)
    if (!is_small(arg, budget))
      return false;
  return --*budget >= 0;
}

static Expr *if_small(Expr *e) {
  return e && is_small(e, &(int){MAX_VALUE_SIZE}) ? e : NULL;
}

static bool may_read_cell(Arena *a, Expr *e, Stmt *store) {
  EACH (arg, e->args)
    if (may_read_cell(a, arg, store))
      return true;
  if (e->kind != EXPR_LOAD || e->var != store->var)
    return false;
  for (int d = 0; d < e->args.count; d++) {
    Linear distance = linear_of(a, expr_sub(a, e->args.at[d], store->index.at[d]));
    if (!distance.terms.count && distance.constant)
      return false;
  }
  return true;
}

static void forget_changed(Values *v, Stmt *store) {
  for (int i = 0; i < v->values.count; i++)
    if (v->values.at[i] && may_read_cell(v->arena, v->values.at[i], store))
      v->values.at[i] = NULL;
}

static StmtList substitute_in(Values *v, StmtList list);

// A branch that only sets temporaries becomes a choice between their values.
static void substitute_in_branches(Values *v, Stmt *s, StmtList *out) {
  Arena *a = v->arena;
  Values other = *v;
  other.values = LIST_COPY(a, v->values);
  StmtList body = substitute_in(v, s->body), orelse = substitute_in(&other, s->orelse);
  v->failed |= other.failed;
  bool remains = body.count || orelse.count;
  for (int i = 0; i < v->values.count; i++) {
    Expr *x = v->values.at[i], *y = other.values.at[i];
    if (x != y)
      v->values.at[i] = x && y && !remains ? if_small(expr_select(a, s->cond, x, y)) : NULL;
  }
  if (remains)
    PUSH(a, *out, stmt_if(a, s->tag, s->cond, body, orelse));
}

static StmtList substitute_in(Values *v, StmtList list) {
  Arena *a = v->arena;
  Rewriter substitution = {a, v, put_value};
  StmtList out = {0};
  EACH (written, list) {
    Stmt *s = rewrite_own_exprs(&substitution, written);
    int position = s->var ? INDEX_OF(v->temporaries, s->var) : -1;
    if (s->kind == FT_STMT_IF) {
      substitute_in_branches(v, s, &out);
    } else if (s->kind == FT_STMT_BLOCK && !s->exits) {
      APPEND(a, out, substitute_in(v, s->body));
    } else if (stmt_is_write(s) && position >= 0) {
      Expr *value = rewrite_expr(&substitution, stmt_stored_value(a, written));
      v->values.at[position] = if_small(value);
    } else if (stmt_is_write(s)) {
      forget_changed(v, s);
      PUSH(a, out, s);
    } else {
      v->failed |= s->kind != FT_STMT_VAR_DEF || s->var->rank;
    }
  }
  return out;
}

bool body_without_temporaries(Arena *a, Func *f, Stmt *loop, StmtList *body) {
  if (stmts_have_effects(loop->body) || stmts_contain_kind(loop->body, FT_STMT_FOR))
    return false;
  Values v = {a};
  EACH (var, vars_written(a, loop->body)) {
    if (!is_scalar_local(var) ||
        (!stmt_find_def(loop, var) &&
         (!reads_are_covered(a, f, loop->body, var) || var_is_live_after(a, f, loop, var))))
      continue;
    PUSH(a, v.temporaries, var);
    PUSH(a, v.values, NULL);
  }
  *body = substitute_in(&v, loop->body);
  return !v.failed;
}

// Whether a store to the local lies on every way to the last statement of the path.
static bool is_set_before(StmtList path, Var *var) {
  for (int i = 1; i < path.count; i++)
    EACH (s, stmt_siblings(path.at[i - 1], path.at[i])) {
      if (s == path.at[i])
        break;
      if (s->kind == FT_STMT_STORE && s->var == var)
        return true;
    }
  return false;
}

static bool is_available(StmtList path, Expr *e) {
  EACH (arg, e->args)
    if (!is_available(path, arg))
      return false;
  if (e->kind == EXPR_SYMBOL)
    return !stmt_find_def(LAST(path), e->var);
  return e->kind != EXPR_LOAD || e->var->kind != VAR_LOCAL || is_set_before(path, e->var);
}

bool can_precede_loop(Arena *a, Func *f, Stmt *loop, Expr *e) {
  if (expr_uses(e, loop->var) || stmts_change(loop->body, e))
    return false;
  StmtList path = stmt_path(a, f->root, loop->tag->id);
  if (!is_available(path, e))
    return false;
  if (expr_is_harmless(a, e))
    return true;
  Invariants known = invariants_of(a, f);
  return is_invariant(&known, e) && expr_equal(invariant_at_entry(a, e), e);
}

// Recognises assignments that are reductions. A <ReduceTo> computes exactly what the assignment
// did; where that would need regrouping floats, the statement stays a <Store>.
#include "ast/stmt.h"

typedef struct {
  Arena *arena;
  Expr *cell;
} Target;

static bool mentions(Expr *e, Expr *cell) {
  EACH (arg, e->args)
    if (mentions(arg, cell))
      return true;
  return expr_equal(e, cell);
}

static bool is_cell(const Target *t, Expr *e) {
  return expr_equal(e, expr_cast(t->arena, e->type, t->cell));
}

// What `e` combines into the cell by `op`, or null. Integer chains such as `s + a + b` regroup.
static Expr *update_of(const Target *t, Op op, Expr *e) {
  bool subtracts = op == FT_OP_ADD && expr_is_op(e, FT_OP_SUB);
  if (!subtracts && !expr_is_op(e, op))
    return NULL;
  Expr *x = e->args.at[0], *y = e->args.at[1];
  // MIN and MAX pass over a NaN only on the right.
  bool symmetric = !subtracts && !(type_is_float(e->type) && (op == FT_OP_MIN || op == FT_OP_MAX));
  if (symmetric && mentions(y, t->cell)) {
    y = x;
    x = e->args.at[1];
  } else if ((op == FT_OP_AND || op == FT_OP_OR) && !expr_is_speculable(y)) {
    return NULL; // `ok = ok && a[i]` may skip the load
  }
  if (mentions(y, t->cell))
    return NULL;
  if (is_cell(t, x))
    return subtracts ? expr_fold(t->arena, FT_OP_NEG, EXPRS(y)) : y;
  Expr *rest = type_is_integer(e->type) ? update_of(t, op, x) : NULL;
  return rest ? expr_binary(t->arena, e->op, rest, y) : NULL;
}

// `x < y ? x : y` and its kin as MIN or MAX, which on integers is symmetric.
static Expr *as_extremum(Arena *a, Expr *e) {
  if (!expr_is_op(e, FT_OP_SELECT) || !type_is_integer(e->type))
    return e;
  Expr *cond = e->args.at[0], *x = e->args.at[1], *y = e->args.at[2];
  bool less = expr_is_op(cond, FT_OP_LT) || expr_is_op(cond, FT_OP_LE);
  if (!less && !expr_is_op(cond, FT_OP_GT) && !expr_is_op(cond, FT_OP_GE))
    return e;
  if (exprs_equal(cond->args, EXPRS(x, y)))
    return expr_binary(a, less ? FT_OP_MIN : FT_OP_MAX, x, y);
  if (exprs_equal(cond->args, EXPRS(y, x)))
    return expr_binary(a, less ? FT_OP_MAX : FT_OP_MIN, x, y);
  return e;
}

// The update in the cell's own type, where computing in that type gives the same result.
static Expr *narrowed(Arena *a, Op op, Type type, Expr *update) {
  bool picks = op == FT_OP_MIN || op == FT_OP_MAX || op == FT_OP_FMIN || op == FT_OP_FMAX;
  if (!picks && type_is_integer(type) && type_is_integer(update->type) &&
      ft_type_size(type) <= ft_type_size(update->type))
    return expr_cast(a, type, update); // low bits depend on low bits alone
  Expr *narrow = expr_cast(a, type, update);
  return picks && expr_equal(expr_cast(a, update->type, narrow), update) ? narrow : update;
}

Stmt *stmt_assign(Arena *a, Tag *tag, Var *var, ExprList index, Expr *value) {
  Target target = {a, expr_load(a, var, index)};
  Expr *e = as_extremum(a, expr_is_op(value, FT_OP_CAST) ? value->args.at[0] : value);
  Op op = expr_is_op(e, FT_OP_SUB) ? FT_OP_ADD : e->op;
  Expr *update = e->kind == EXPR_OP && op_reduces(op) ? update_of(&target, op, e) : NULL;
  if (!update)
    return stmt_store(a, tag, var, index, value);
  Expr *truth = expr_cast(a, FT_BOOL, update);
  if (var->type == FT_BOOL && (op == FT_OP_BIT_AND || op == FT_OP_BIT_OR) &&
      expr_equal(expr_cast(a, update->type, truth), update))
    return stmt_reduce(a, tag, op == FT_OP_BIT_AND ? FT_OP_AND : FT_OP_OR, var, index, truth);
  return stmt_reduce(a, tag, op, var, index, narrowed(a, op, var->type, update));
}

bool reduction_commutes(Stmt *s, unsigned fp) {
  if (!type_is_float(s->value->type))
    return s->value->type == s->var->type;
  // Even a minimum depends on the order for the sign of a zero.
  return type_is_float(s->var->type) && !(fp & FT_FP_NO_REASSOCIATE);
}

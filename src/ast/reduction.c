// Recognises assignments that are reductions. A <ReduceTo> computes exactly what the assignment
// did; where that would need regrouping floats, the statement stays a <Store>.
#include "ast/rewrite.h"
#include "ast/structure.h"

typedef struct {
  Arena *arena;
  Expr *cell;
} ReducedCell;

static bool is_cell(const ReducedCell *t, Expr *e) {
  return expr_equal(e, expr_cast(t->arena, e->type, t->cell));
}

// What `e` combines into the cell by `op`, or null. Integer chains such as `s + a + b` regroup.
static Expr *update_of(const ReducedCell *t, Op op, Expr *e) {
  bool subtracts = op == FT_OP_ADD && expr_is_op(e, FT_OP_SUB);
  if (!subtracts && !expr_is_op(e, op))
    return NULL;
  Expr *x = e->args.at[0], *y = e->args.at[1];
  // MIN and MAX pass over a NaN only on the right.
  bool symmetric = !subtracts && !(type_is_float(e->type) && (op == FT_OP_MIN || op == FT_OP_MAX));
  if (symmetric && expr_contains(y, t->cell)) {
    y = x;
    x = e->args.at[1];
  } else if ((op == FT_OP_AND || op == FT_OP_OR) && !expr_is_speculable(y)) {
    return NULL; // `ok = ok && a[i]` may skip the load
  }
  if (expr_contains(y, t->cell))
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

// `b &= c` and `b |= c` on truth values, which C computes as integers and then converts back.
static Stmt *as_logical_update(const ReducedCell *t, Tag *tag, Expr *value) {
  Arena *a = t->arena;
  bool tests_zero = expr_is_op(value, FT_OP_NE) && expr_is(value->args.at[1], 0);
  if (!tests_zero && !expr_is_op(value, FT_OP_CAST))
    return NULL;
  Expr *bits = value->args.at[0];
  bool is_and = expr_is_op(bits, FT_OP_BIT_AND);
  Expr *update = is_and || expr_is_op(bits, FT_OP_BIT_OR) ? update_of(t, bits->op, bits) : NULL;
  Expr *truth = update ? expr_cast(a, FT_BOOL, update) : NULL;
  if (!truth || !expr_equal(expr_cast(a, update->type, truth), update))
    return NULL;
  return stmt_reduce(a, tag, is_and ? FT_OP_AND : FT_OP_OR, t->cell->var, t->cell->args, truth);
}

Stmt *stmt_assign(Arena *a, Tag *tag, Var *var, ExprList index, Expr *value) {
  ReducedCell target = {a, expr_load(a, var, index)};
  Stmt *logical = var->type == FT_BOOL ? as_logical_update(&target, tag, value) : NULL;
  if (logical)
    return logical;
  Expr *e = as_extremum(a, expr_is_op(value, FT_OP_CAST) ? value->args.at[0] : value);
  Op op = expr_is_op(e, FT_OP_SUB) ? FT_OP_ADD : e->op;
  Expr *update = e->kind == EXPR_OP && op_reduces(op) ? update_of(&target, op, e) : NULL;
  if (!update)
    return stmt_store(a, tag, var, index, value);
  return stmt_reduce(a, tag, op, var, index, narrowed(a, op, var->type, update));
}

bool reduction_commutes(Stmt *s, unsigned fp) {
  if (!type_is_float(s->value->type))
    return s->value->type == s->var->type;
  // A sum that is rounded to 16 bits at each term depends on the order in its first digits.
  if (type_is_half(s->var->type) && (s->op == FT_OP_ADD || s->op == FT_OP_MUL))
    return false;
  if (s->op == FT_OP_MUL && fp & FP_KEEP_PRODUCTS)
    return false;
  // Even a minimum depends on the order for the sign of a zero.
  return type_is_float(s->var->type) && !(fp & FT_FP_NO_REASSOCIATE);
}

// The reduction that `if (cond) cell = value` or `cell = cond ? value : cell` is, or null. On
// floats the comparison must be strict, as MIN's and MAX's are, because a tie may be between two
// zeros.
static Stmt *as_reduction(Arena *a, Stmt *store, Expr *cond, Expr *value) {
  Expr *cell = expr_load(a, store->var, store->index);
  bool strict = expr_is_op(cond, FT_OP_LT) || expr_is_op(cond, FT_OP_GT);
  bool loose = expr_is_op(cond, FT_OP_LE) || expr_is_op(cond, FT_OP_GE);
  if (!(strict || (loose && type_is_integer(cell->type))) || expr_contains(value, cell))
    return NULL;
  Type compared = cond->args.at[0]->type;
  if (compared != cell->type && !type_holds(compared, cell->type))
    return NULL;
  Expr *x = expr_cast(a, compared, value), *y = expr_cast(a, compared, cell);
  bool value_first = exprs_equal(cond->args, EXPRS(x, y));
  if ((!value_first && !exprs_equal(cond->args, EXPRS(y, x))) || !op_accepts(FT_OP_MAX, cell->type))
    return NULL;
  struct ft_stmt fields = *store;
  fields.kind = FT_STMT_REDUCE_TO;
  fields.op = value_first == (cond->op == FT_OP_GT || cond->op == FT_OP_GE) ? FT_OP_MAX : FT_OP_MIN;
  fields.value = value;
  return stmt_new(a, fields);
}

static Stmt *branch_as_reduction(Arena *a, Stmt *s) {
  bool is_lone_store = s->kind == FT_STMT_IF && s->body.count == 1 && !s->orelse.count &&
                       s->body.at[0]->kind == FT_STMT_STORE;
  return is_lone_store ? as_reduction(a, s->body.at[0], s->cond, s->body.at[0]->value) : NULL;
}

bool has_tested_extremum(Arena *a, StmtList list, Var *var) {
  EACH (s, list)
    if ((s->body.count == 1 && s->body.at[0]->var == var && branch_as_reduction(a, s)) ||
        has_tested_extremum(a, s->body, var) || has_tested_extremum(a, s->orelse, var))
      return true;
  return false;
}

static void find_extremum(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Stmt *found = branch_as_reduction(a, s);
  if (s->kind == FT_STMT_STORE && expr_is_op(s->value, FT_OP_SELECT) &&
      expr_equal(s->value->args.at[2], expr_load(a, s->var, s->index)))
    found = as_reduction(a, s, s->value->args.at[0], s->value->args.at[1]);
  PUSH(a, *out, found ? found : rewrite_parts(r, s));
}

Stmt *structure_extrema(Arena *a, Stmt *s) {
  return rewrite_stmts(&(Rewriter){a, .stmt = find_extremum}, STMTS(s)).at[0];
}

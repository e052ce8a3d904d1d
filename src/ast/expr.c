// Expression nodes, and questions about their structure.
#include "ast/expr.h"
#include "support/error.h"
#include "support/map.h"

#include <string.h>

Var *var_new(Arena *a, VarKind kind, const char *name, Type type, int rank) {
  if (rank > MAX_RANK)
    fail(arena_context(a), FT_LIMIT, "`%s` has more than %d dimensions", name, MAX_RANK);
  return MAKE(a, struct ft_var, kind, arena_string(a, name), type, rank);
}

Var *var_iterator(Arena *a, const char *name) {
  return var_new(a, VAR_ITERATOR, name, FT_I64, 0);
}

static bool names_var(Expr *e) {
  return e->kind == EXPR_SYMBOL || e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS;
}

// No address goes into a hash, so that hashes are the same from run to run.
static uint64_t hash_own_fields(Expr *e) {
  uint64_t hash = hash_mix(e->kind, (uint64_t)e->type << 16 | e->op);
  const char *name = names_var(e) ? e->var->name : e->kind == EXPR_CALL ? e->callee->name : NULL;
  return hash_mix(hash, name ? hash_bytes(name, strlen(name)) : e->value.u);
}

Expr *expr_new(Arena *a, struct ft_expr fields) {
  fields.args = LIST_COPY(a, fields.args);
  fields.depth = 1;
  fields.hash = hash_own_fields(&fields);
  EACH (arg, fields.args) {
    fields.hash = hash_mix(fields.hash, arg->hash);
    if (arg->depth >= fields.depth)
      fields.depth = arg->depth + 1;
  }
  if (fields.depth > MAX_EXPR_DEPTH)
    fail(arena_context(a), FT_LIMIT, "an expression is nested more than %d deep", MAX_EXPR_DEPTH);
  return arena_copy(a, &fields, 1, sizeof fields);
}

Expr *expr_const(Arena *a, Type type, Value value) {
  if (type_is_float(type))
    value.f = type_round(type, value.f);
  else
    value = value_wrap(type, value.u);
  return expr_new(a, (struct ft_expr){.kind = EXPR_CONST, .type = type, .value = value});
}

Expr *expr_int(Arena *a, int64_t value) {
  return expr_const(a, FT_I64, (Value){.i = value});
}

Expr *expr_bool(Arena *a, bool value) {
  return expr_const(a, FT_BOOL, (Value){.i = value});
}

Expr *expr_number(Arena *a, Type type, double value) {
  return expr_const(a, type,
                    type_is_float(type) ? (Value){.f = value} : (Value){.i = (int64_t)value});
}

Expr *expr_symbol(Arena *a, Var *var) {
  return expr_new(a, (struct ft_expr){.kind = EXPR_SYMBOL, .type = var->type, .var = var});
}

Expr *expr_load(Arena *a, Var *var, ExprList index) {
  return expr_new(
      a, (struct ft_expr){.kind = EXPR_LOAD, .type = var->type, .var = var, .args = index});
}

static Expr *in_float(Arena *a, Op op, ExprList args) {
  Expr *operands[3];
  for (int i = 0; i < args.count; i++)
    operands[i] = expr_cast(a, FT_F32, args.at[i]);
  Expr *e = expr_op(a, op, (ExprList){operands, args.count});
  return e->type == FT_BOOL ? e : expr_cast(a, args.at[0]->type, e);
}

Expr *expr_op(Arena *a, Op op, ExprList args) {
  if (type_is_half(args.at[0]->type) && !op_accepts(op, args.at[0]->type))
    return in_float(a, op, args);
  Type type = op_result(op, LAST(args)->type);
  return expr_new(a, (struct ft_expr){.kind = EXPR_OP, .type = type, .op = op, .args = args});
}

Expr *expr_unary(Arena *a, Op op, Expr *x) {
  return expr_op(a, op, EXPRS(x));
}

Expr *expr_binary(Arena *a, Op op, Expr *x, Expr *y) {
  return expr_op(a, op, EXPRS(x, y));
}

Expr *expr_with_args(Arena *a, Expr *e, ExprList args) {
  bool same = args.count == e->args.count;
  for (int i = 0; same && i < args.count; i++)
    same = args.at[i] == e->args.at[i];
  if (same)
    return e;
  struct ft_expr fields = *e;
  fields.args = args;
  return expr_new(a, fields);
}

bool expr_equal(Expr *x, Expr *y) {
  if (x == y)
    return true;
  if (!x || !y || x->hash != y->hash || x->kind != y->kind || x->type != y->type || x->op != y->op)
    return false;
  if (x->kind == EXPR_CALL ? strcmp(x->callee->name, y->callee->name) != 0
                           : x->value.u != y->value.u)
    return false;
  return exprs_equal(x->args, y->args);
}

bool exprs_have(ExprList list, Expr *e) {
  EACH (other, list)
    if (expr_equal(other, e))
      return true;
  return false;
}

bool exprs_equal(ExprList x, ExprList y) {
  if (x.count != y.count)
    return false;
  for (int i = 0; i < x.count; i++)
    if (!expr_equal(x.at[i], y.at[i]))
      return false;
  return true;
}

bool expr_is_int(Expr *e, int64_t *value) {
  if (!e || e->kind != EXPR_CONST || type_is_float(e->type))
    return false;
  if (value)
    *value = e->value.i;
  return true;
}

bool expr_is(Expr *e, int64_t value) {
  return expr_is_int(e, NULL) && e->value.i == value;
}

bool expr_is_op(Expr *e, Op op) {
  return e && e->kind == EXPR_OP && e->op == op;
}

bool expr_is_symbol(Expr *e, Var *var) {
  return e && e->kind == EXPR_SYMBOL && e->var == var;
}

bool expr_uses(Expr *e, Var *var) {
  return e && ((names_var(e) && e->var == var) || exprs_use(e->args, var));
}

bool exprs_use(ExprList list, Var *var) {
  EACH (e, list)
    if (expr_uses(e, var))
      return true;
  return false;
}

bool expr_reads_memory(Expr *e) {
  if (!e)
    return false;
  EACH (arg, e->args)
    if (expr_reads_memory(arg))
      return true;
  return e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS ||
         (e->kind == EXPR_CALL && !e->callee->pure);
}

// Whether an FT_I64 is made of narrow values in a way that keeps it far from the least one.
static bool is_modest(Expr *e) {
  int64_t value;
  if (e->type != FT_I64 || expr_is_int(e, &value))
    return e->type != FT_I64 ? ft_type_size(e->type) < 8 : value >= INT16_MIN && value <= INT16_MAX;
  if (expr_is_op(e, FT_OP_DIV))
    return is_modest(e->args.at[0]);
  bool scales = expr_is_op(e, FT_OP_MUL) && e->depth <= 4 &&
                (e->args.at[0]->kind == EXPR_CONST || e->args.at[1]->kind == EXPR_CONST);
  bool is_linear =
      scales || expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB) || expr_is_op(e, FT_OP_CAST);
  EACH (arg, e->args)
    is_linear &= !type_is_float(arg->type) && is_modest(arg);
  return is_linear;
}

// `x / (d == 0 ? 1 : d)`, as invariant_at_entry writes it.
static bool is_guarded_division(Expr *e) {
  Expr *divisor = LAST(e->args);
  if (e->type != FT_I64 || !expr_is_op(divisor, FT_OP_SELECT))
    return false;
  Expr *test = divisor->args.at[0];
  return expr_is_op(test, FT_OP_EQ) && expr_is(test->args.at[1], 0) &&
         expr_is(divisor->args.at[1], 1) && expr_equal(test->args.at[0], divisor->args.at[2]) &&
         is_modest(e->args.at[0]);
}

static bool op_is_total(Expr *e) {
  int64_t last;
  switch (e->op) {
  case FT_OP_DIV:
  case FT_OP_REM:
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV:
  case FT_OP_FLOOR_MOD:
    return type_is_float(e->type) || is_guarded_division(e) ||
           (expr_is_int(LAST(e->args), &last) && last != 0 && last != -1);
  case FT_OP_SHL:
  case FT_OP_SHR:
    return expr_is_int(LAST(e->args), &last) && (uint64_t)last < 8 * ft_type_size(e->type);
  case FT_OP_CAST: return !(type_is_integer(e->type) && type_is_float(e->args.at[0]->type));
  default: return true;
  }
}

bool expr_is_speculable(Expr *e) {
  if (e->kind != EXPR_OP)
    return e->kind == EXPR_CONST || e->kind == EXPR_SYMBOL;
  EACH (arg, e->args)
    if (!expr_is_speculable(arg))
      return false;
  return op_is_total(e);
}

bool divides_by_variable(Expr *e) {
  return e->kind == EXPR_OP && op_divides(e->op) && !type_is_float(e->type) &&
         !expr_is_int(e->args.at[1], NULL);
}

bool expr_may_trap(Expr *e) {
  EACH (arg, e->args)
    if (expr_may_trap(arg))
      return true;
  return divides_by_variable(e);
}

bool expr_uses_iterator(Expr *e) {
  EACH (arg, e->args)
    if (expr_uses_iterator(arg))
      return true;
  return e->kind == EXPR_SYMBOL && e->var->kind == VAR_ITERATOR;
}

bool expr_is_known_at_entry(Expr *e) {
  if (e->kind != EXPR_OP)
    return e->kind == EXPR_CONST || (e->kind == EXPR_SYMBOL && e->var->kind == VAR_PARAM);
  EACH (arg, e->args)
    if (!expr_is_known_at_entry(arg))
      return false;
  return op_is_total(e);
}

bool expr_contains(Expr *e, Expr *part) {
  EACH (arg, e->args)
    if (expr_contains(arg, part))
      return true;
  return expr_equal(e, part);
}

bool expr_has_call(Expr *e) {
  EACH (arg, e->args)
    if (expr_has_call(arg))
      return true;
  return e->kind == EXPR_CALL;
}

bool exprs_read_memory(ExprList list) {
  EACH (e, list)
    if (expr_reads_memory(e))
      return true;
  return false;
}

bool expr_is_extremum(Expr *e) {
  return expr_is_op(e, FT_OP_MIN) || expr_is_op(e, FT_OP_MAX);
}

bool expr_is_remainder(Expr *e) {
  return expr_is_op(e, FT_OP_REM) || expr_is_op(e, FT_OP_FLOOR_MOD);
}

Expr *expr_without_casts(Expr *e) {
  while (expr_is_op(e, FT_OP_CAST) || expr_is_op(e, FT_OP_FIT))
    e = e->args.at[0];
  return e;
}

// Symbolic expressions, and their bounds.
#include "arith/bound.h"
#include "dataflow/memlet.h"

// A bound that has grown deeper than this says too little for what it costs.
enum { MAX_BOUND_DEPTH = 16 };

static bool is_quotient(Op op) {
  return op == FT_OP_DIV || op == FT_OP_FLOOR_DIV || op == FT_OP_CEIL_DIV;
}

static bool is_remainder(Op op) {
  return op == FT_OP_REM || op == FT_OP_FLOOR_MOD;
}

bool expr_is_symbolic(Expr *e) {
  if (e->type != FT_I64)
    return false;
  if (e->kind != EXPR_OP)
    return e->kind == EXPR_CONST || e->kind == EXPR_SYMBOL;
  Expr *x = e->args.at[0];
  int64_t divisor;
  switch (e->op) {
  case FT_OP_CAST:
  case FT_OP_FIT: return x->kind == EXPR_SYMBOL && type_is_integer(x->type);
  case FT_OP_NEG: return expr_is_symbolic(x);
  case FT_OP_ADD:
  case FT_OP_SUB:
  case FT_OP_MUL:
  case FT_OP_MIN:
  case FT_OP_MAX: return expr_is_symbolic(x) && expr_is_symbolic(e->args.at[1]);
  default:
    return (is_quotient(e->op) || is_remainder(e->op)) && expr_is_symbolic(x) &&
           expr_is_int(e->args.at[1], &divisor) && divisor > 0;
  }
}

// Widening keeps the order of integers, but for those of 64 bits without a sign.
static Expr *symbolic_operand(Arena *a, Expr *e) {
  if (!type_is_integer(e->type) || e->type == FT_U64)
    return NULL;
  e = expr_is_op(e, FT_OP_FIT) ? e->args.at[0] : e;
  e = expr_cast(a, FT_I64, e);
  return expr_is_symbolic(e) ? e : NULL;
}

Expr *symbolic_condition(Arena *a, Expr *e) {
  if (e->kind != EXPR_OP)
    return e->kind == EXPR_CONST ? e : NULL;
  OpClass op_class = op_info(e->op)->op_class;
  if (op_class != CLASS_LOGIC && op_class != CLASS_COMPARISON)
    return NULL;
  ExprList args = {0};
  EACH (arg, e->args)
    PUSH(a, args, (op_class == CLASS_LOGIC ? symbolic_condition : symbolic_operand)(a, arg));
  return CONTAINS(args, NULL) ? NULL : expr_op(a, e->op, args);
}

Expr *symbolic_bound(Arena *a, Facts *facts, Expr *e, Var *symbol, Range range, bool upper) {
  if (!expr_uses(e, symbol))
    return e;
  Expr *result = bound_over_range(a, facts, e, symbol, range.first, range.last, upper);
  result = result ? simplify_expr(a, facts, result) : NULL;
  return result && result->depth <= MAX_BOUND_DEPTH && expr_is_symbolic(result) ? result : NULL;
}

Expr *range_length(Arena *a, Facts *facts, Range range) {
  if (!range.first || !range.last)
    return NULL;
  Expr *span = expr_offset(a, expr_sub(a, range.last, range.first), 1);
  return simplify_expr(a, facts, expr_max(a, expr_ceil_div(a, span, range.step), expr_int(a, 0)));
}

#include "arith/evaluate.h"

#include <math.h>

static bool is_wide_arithmetic(Expr *e) {
  return e->type == FT_I64 &&
         (expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB) || expr_is_op(e, FT_OP_MUL));
}

static double apply_real(Op op, double x, double y) {
  return op == FT_OP_MUL ? x * y : op == FT_OP_ADD ? x + y : x - y;
}

static bool value_of(Evaluator v, bool may_wrap, Expr *e, Value *value) {
  if (e->kind == EXPR_CONST) {
    *value = e->value;
    return true;
  }
  if (v.lookup(v.data, e, value))
    return true;
  Value operands[3] = {0};
  if (e->kind != EXPR_OP || !value_of(v, may_wrap, e->args.at[0], operands))
    return false;
  Type type = e->args.at[0]->type;
  *value = operands[0];
  switch (e->op) {
  case FT_OP_SELECT: return value_of(v, may_wrap, e->args.at[value->i ? 1 : 2], value);
  case FT_OP_AND: return !value->i || value_of(v, may_wrap, e->args.at[1], value);
  case FT_OP_OR: return value->i || value_of(v, may_wrap, e->args.at[1], value);
  case FT_OP_CAST:
  case FT_OP_FIT: return e->type == type || value_convert(e->type, type, operands[0], value);
  default: break;
  }
  for (int i = 1; i < e->args.count; i++)
    if (!value_of(v, may_wrap, e->args.at[i], &operands[i]))
      return false;
  if (!may_wrap && is_wide_arithmetic(e) &&
      fabs(apply_real(e->op, (double)operands[0].i, (double)operands[1].i)) >= 0x1p63)
    return false;
  return op_apply(e->op, type, operands, value);
}

bool evaluate(Evaluator evaluator, Expr *e, Value *value) {
  return value_of(evaluator, true, e, value);
}

double evaluate_real(Evaluator evaluator, Expr *e) {
  Value value;
  if (e && is_wide_arithmetic(e) && !evaluator.lookup(evaluator.data, e, &value))
    return apply_real(e->op, evaluate_real(evaluator, e->args.at[0]),
                      evaluate_real(evaluator, e->args.at[1]));
  if (!e || !value_of(evaluator, false, e, &value))
    return NAN;
  return type_is_float(e->type) ? value.f : e->type == FT_U64 ? (double)value.u : (double)value.i;
}

// Operators in emitted C: C's own where they mean the same, and helpers where they do not.
#include "codegen/c/c.h"
#include "codegen/vector_math.h"

static bool is_narrow(LowType type) {
  return type.lanes == 1 && ft_type_size(type.scalar) < 4;
}

// Signed overflow is undefined in C, and narrow scalars are promoted to int.
static bool c_would_not_wrap(LowExpr *e) {
  return is_narrow(e->type) || (type_is_signed(e->type.scalar) && !e->is_index);
}

static bool is_plain_shift(LowExpr *e) {
  LowExpr *amount = e->args.at[1];
  return e->op == FT_OP_SHR && e->args.at[0]->kind != LOW_CONST && amount->kind == LOW_CONST &&
         amount->value.u < 8 * ft_type_size(e->type.scalar);
}

bool c_is_infix(LowExpr *e) {
  if (e->kind != LOW_OP)
    return false;
  switch (e->op) {
  case FT_OP_ADD:
  case FT_OP_SUB:
  case FT_OP_MUL: return !c_would_not_wrap(e);
  case FT_OP_SHR: return is_plain_shift(e);
  case FT_OP_DIV:
  case FT_OP_REM:
  case FT_OP_BIT_AND:
  case FT_OP_BIT_OR:
  case FT_OP_BIT_XOR:
  case FT_OP_AND:
  case FT_OP_OR: return true;
  case FT_OP_SELECT: return e->type.lanes == 1;
  default: return op_info(e->op)->op_class == CLASS_COMPARISON && e->type.lanes == 1;
  }
}

// Arithmetic is written with the fewest parentheses, and all else with as many as -Wall likes.
static int precedence(LowExpr *e) {
  switch (e->op) {
  case FT_OP_MUL:
  case FT_OP_DIV:
  case FT_OP_REM: return 4;
  case FT_OP_ADD:
  case FT_OP_SUB: return 3;
  case FT_OP_AND:
  case FT_OP_OR: return 1;
  default: return op_info(e->op)->op_class == CLASS_COMPARISON ? 2 : 0;
  }
}

// A 64-bit constant is written as an int, unless nothing beside it would widen it.
static const char *widened(CWriter *w, LowExpr *e) {
  bool is_int = e->kind == LOW_CONST && e->type.scalar == FT_I64;
  return format(w->arena, "%s%s", is_int ? "(int64_t)" : "", c_operand(w, e));
}

static const char *side(CWriter *w, LowExpr *parent, int which) {
  LowExpr *e = parent->args.at[which];
  if (e->type.scalar == FT_POINTER)
    return format(w->arena, "(uintptr_t)%s", c_operand(w, e));
  if (!c_is_infix(e))
    return !which && parent->args.at[1]->kind == LOW_CONST ? widened(w, e) : c_operand(w, e);
  int inner = precedence(e), outer = precedence(parent);
  bool continues = !which && (outer > 2 ? inner == outer : outer == 1 && e->op == parent->op);
  bool is_bitwise = !outer || (outer == 1 && e->type.lanes > 1);
  return !is_bitwise && (inner > outer || continues) ? c_expr(w, e) : c_operand(w, e);
}

static const char *infix(CWriter *w, LowExpr *e) {
  const char *spelling = op_info(e->op)->spelling;
  if (e->type.lanes > 1 && op_info(e->op)->op_class == CLASS_LOGIC)
    spelling = e->op == FT_OP_AND ? "&" : "|";
  const char *left = side(w, e, 0), *right = side(w, e, 1);
  return format(w->arena, "%s %s %s", left, spelling, right);
}

// From integers of 0 or -1 with the lanes and the size of `shape`.
static const char *as_mask(CWriter *w, const char *bits, LowType shape) {
  LowType mask = c_storage(w, (LowType){FT_BOOL, shape.lanes}), from = c_bits(w, shape);
  return mask.scalar == from.scalar
             ? bits
             : format(w->arena, "%s(%s)", c_convert_helper(w, mask, from), bits);
}

static const char *compare_vectors(CWriter *w, LowType shape, const char *left,
                                   const char *spelling, const char *right) {
  const char *type = c_type(w, c_bits(w, shape));
  return as_mask(w, format(w->arena, "(%s)(%s %s %s)", type, left, spelling, right), shape);
}

// In a mask true is -1, so it is negated to stand for 1.
static const char *as_number(CWriter *w, LowExpr *e) {
  return format(w->arena, "%s%s", e->type.scalar == FT_BOOL ? "-" : "", c_operand(w, e));
}

static const char *cast(CWriter *w, LowExpr *e) {
  LowExpr *x = e->args.at[0];
  if (e->type.scalar == x->type.scalar)
    return c_operand(w, x);
  if (e->type.scalar == FT_F16 || x->type.scalar == FT_F16)
    return c_call(w, c_half_helper(w, e->type), e->args);
  if (e->type.lanes == 1)
    return format(w->arena, "(%s)%s", c_type(w, e->type), c_operand(w, x));
  if (e->type.scalar == FT_BOOL)
    return compare_vectors(w, x->type, c_operand(w, x), "!=", "0");
  const char *convert = c_convert_helper(w, e->type, x->type);
  return format(w->arena, "%s(%s)", convert, as_number(w, x));
}

static const char *choice(CWriter *w, LowExpr *e) {
  LowExpr *const *args = e->args.at;
  const char *erase = e->type.scalar == FT_POINTER ? "(void *)" : "";
  if (e->type.lanes == 1) {
    const char *cond = c_operand(w, args[0]), *x = widened(w, args[1]), *y = c_operand(w, args[2]);
    return format(w->arena, "%s ? %s%s : %s%s", cond, erase, x, erase, y);
  }
  const char *mask = c_mask(w, args[0], e->type), *x = c_expr(w, args[1]), *y = c_expr(w, args[2]);
  return format(w->arena, "%s(%s, %s, %s)", c_helper(w, "select", e->type), mask, x, y);
}

static const char *float_test(CWriter *w, LowExpr *e) {
  LowType operand = e->args.at[0]->type;
  if (operand.lanes > 1)
    return as_mask(w, c_call(w, c_helper(w, ft_op_name(e->op), operand), e->args), operand);
  return c_call(w, format(w->arena, "(bool)__builtin_%s", ft_op_name(e->op)), e->args);
}

static const char *math(CWriter *w, LowExpr *e) {
  bool is_extremum = e->op == FT_OP_FMIN || e->op == FT_OP_FMAX;
  if (is_extremum || (e->op == FT_OP_COPYSIGN && e->type.lanes > 1))
    return c_call(w, c_helper(w, ft_op_name(e->op), e->type), e->args);
  if (e->type.lanes > 1 || approximates(&w->lowered->approximations, e->op, e->type.scalar))
    return c_call(w, c_math_helper(w, e), e->args);
  return c_call(w, format(w->arena, "__builtin_%s", libm_name(w->arena, e->op, e->type.scalar)),
                e->args);
}

static const char *prefix(CWriter *w, const char *sign, LowExpr *e) {
  const char *x = c_operand(w, e->args.at[0]);
  if (is_narrow(e->type) && e->type.scalar != FT_BOOL)
    return format(w->arena, "(%s)%s%s", c_type(w, e->type), sign, x);
  return format(w->arena, *x == '-' ? "%s(%s)" : "%s%s", sign, x);
}

const char *c_op(CWriter *w, LowExpr *e) {
  const OpInfo *info = op_info(e->op);
  LowExpr *x = e->args.at[0];
  switch (e->op) {
  case FT_OP_SELECT: return choice(w, e);
  case FT_OP_CAST: return cast(w, e);
  case FT_OP_NOT: return prefix(w, e->type.lanes > 1 ? "~" : "!", e);
  case FT_OP_BIT_NOT: return prefix(w, "~", e);
  case FT_OP_NEG:
    if (!c_would_not_wrap(e))
      return prefix(w, "-", e);
    break;
  case FT_OP_ABS:
    if (type_is_unsigned(x->type.scalar))
      return widened(w, x);
    if (type_is_float(x->type.scalar) && x->type.lanes == 1)
      return c_call(w, format(w->arena, "__builtin_fabs%s", type_suffix(x->type.scalar)), e->args);
    break;
  default: break;
  }
  if (c_is_infix(e))
    return infix(w, e);
  switch (info->op_class) {
  case CLASS_COMPARISON: {
    const char *left = as_number(w, x), *right = as_number(w, e->args.at[1]);
    return compare_vectors(w, x->type, left, info->spelling, right);
  }
  case CLASS_FLOAT_TEST: return float_test(w, e);
  case CLASS_MATH:
  case CLASS_EXACT_MATH: return math(w, e);
  default: return c_call(w, c_helper(w, info->name, e->type), e->args);
  }
}

// Constructors that fold as they build. Every rule gives the same value, bit for bit, wherever the
// unfolded expression is defined. A function of CLASS_MATH is left alone, since its value depends
// on whether the kernel comes to approximate it; one that is made an integer never is.
#include "ast/expr.h"

static Expr *fold_constants(Arena *a, Op op, ExprList args);

// The value of a float that is computed from constants alone; or null.
static Expr *evaluated(Arena *a, Expr *e) {
  if (e->kind != EXPR_OP || !type_is_float(e->type) || e->op == FT_OP_SELECT)
    return e->kind == EXPR_CONST ? e : NULL;
  Expr *operands[3];
  for (int i = 0; i < e->args.count; i++)
    if (!(operands[i] = evaluated(a, e->args.at[i])))
      return NULL;
  return e->op == FT_OP_CAST ? expr_cast(a, e->type, operands[0])
                             : fold_constants(a, e->op, (ExprList){operands, e->args.count});
}

static Expr *conversion(Arena *a, Op op, Type type, Expr *x) {
  Value value;
  if (x->type == type)
    return x;
  Expr *number = type_is_integer(type) ? evaluated(a, x) : NULL;
  x = number ? number : x;
  // The only constant pointer is null.
  if (x->kind == EXPR_CONST && (type != FT_POINTER || !x->value.u) &&
      value_convert(type, x->type, x->value, &value))
    return expr_const(a, type, value);
  // An inner conversion that keeps the value makes no difference to the outer one.
  Expr *inner = x->args.count ? x->args.at[0] : NULL;
  if (expr_is_op(x, FT_OP_FIT) && type_is_integer(type))
    return conversion(a, type_holds(type, x->type) ? FT_OP_FIT : op, type, inner);
  if (expr_is_op(x, FT_OP_CAST) &&
      (type_holds(x->type, inner->type) || float_holds(x->type, inner->type)))
    return conversion(a, op, type, inner);
  if (type_holds(type, x->type))
    op = FT_OP_CAST;
  return expr_new(a, (struct ft_expr){.kind = EXPR_OP, .type = type, .op = op, .args = EXPRS(x)});
}

Expr *expr_cast(Arena *a, Type type, Expr *x) {
  return conversion(a, FT_OP_CAST, type, x);
}

Expr *expr_fit(Arena *a, Type type, Expr *x) {
  return conversion(a, FT_OP_FIT, type, x);
}

static Expr *fold_constants(Arena *a, Op op, ExprList args) {
  Value operands[3], result;
  for (int i = 0; i < args.count; i++) {
    if (args.at[i]->kind != EXPR_CONST)
      return NULL;
    operands[i] = args.at[i]->value;
  }
  // A Value does not keep every bit of a NaN.
  if (!op_apply(op, args.at[0]->type, operands, &result) ||
      (op == FT_OP_FROM_BITS && result.f != result.f))
    return NULL;

  return expr_const(a, expr_op(a, op, args)->type, result);
}

static Op opposite(Op op) {
  switch (op) {
  case FT_OP_LT: return FT_OP_GE;
  case FT_OP_LE: return FT_OP_GT;
  case FT_OP_GT: return FT_OP_LE;
  case FT_OP_GE: return FT_OP_LT;
  case FT_OP_EQ: return FT_OP_NE;
  default: return FT_OP_EQ;
  }
}

// With a NaN, `!(x < y)` is not `x >= y`.
static Expr *fold_not(Arena *a, Expr *x) {
  if (expr_is_op(x, FT_OP_NOT))
    return x->args.at[0];
  if (x->kind == EXPR_OP && op_info(x->op)->op_class == CLASS_COMPARISON &&
      !type_is_float(x->args.at[0]->type))
    return expr_op(a, opposite(x->op), x->args);
  return NULL;
}

// For integers and bools only: even `x + 0` changes a float, when x is -0.
static Expr *fold_identity(Arena *a, Op op, Expr *x, Expr *y) {
  switch (op) {
  case FT_OP_ADD: return expr_is(x, 0) ? y : expr_is(y, 0) ? x : NULL;
  case FT_OP_SUB: return expr_is(y, 0) ? x : expr_equal(x, y) ? expr_number(a, x->type, 0) : NULL;
  case FT_OP_MUL:
    return expr_is(x, 1) || expr_is(y, 0) ? y : expr_is(y, 1) || expr_is(x, 0) ? x : NULL;
  case FT_OP_DIV:
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV: return expr_is(y, 1) ? x : NULL;
  case FT_OP_REM:
  case FT_OP_FLOOR_MOD: return expr_is(y, 1) ? expr_number(a, x->type, 0) : NULL;
  case FT_OP_MIN:
  case FT_OP_MAX: return expr_equal(x, y) ? x : NULL;
  case FT_OP_AND:
  case FT_OP_OR: {
    bool neutral = op == FT_OP_AND;
    if (expr_is(x, neutral) || expr_is(y, !neutral))
      return y;
    return expr_is(y, neutral) || expr_is(x, !neutral) || expr_equal(x, y) ? x : NULL;
  }
  case FT_OP_NOT: return fold_not(a, x);
  default: return NULL;
  }
}

Expr *expr_fold(Arena *a, Op op, ExprList args) {
  if (op == FT_OP_SELECT)
    return expr_select(a, args.at[0], args.at[1], args.at[2]);
  Expr *folded = op_info(op)->op_class == CLASS_MATH ? NULL : fold_constants(a, op, args);
  if (!folded && !type_is_float(args.at[0]->type))
    folded = fold_identity(a, op, args.at[0], LAST(args));
  return folded ? folded : expr_op(a, op, args);
}

Expr *expr_refold(Arena *a, Expr *e, ExprList args) {
  if (e->kind != EXPR_OP)
    return expr_with_args(a, e, args);
  if (e->op == FT_OP_CAST || e->op == FT_OP_FIT)
    return conversion(a, e->op, e->type, args.at[0]);
  return expr_fold(a, e->op, args);
}

Expr *expr_select(Arena *a, Expr *cond, Expr *x, Expr *y) {
  if (cond->kind == EXPR_CONST || expr_equal(x, y))
    return expr_is(cond, 0) ? y : x;
  return expr_op(a, FT_OP_SELECT, EXPRS(cond, x, y));
}

Expr *expr_add(Arena *a, Expr *x, Expr *y) {
  return expr_fold(a, FT_OP_ADD, EXPRS(x, y));
}

Expr *expr_sub(Arena *a, Expr *x, Expr *y) {
  return expr_fold(a, FT_OP_SUB, EXPRS(x, y));
}

Expr *expr_mul(Arena *a, Expr *x, Expr *y) {
  return expr_fold(a, FT_OP_MUL, EXPRS(x, y));
}

Expr *expr_min(Arena *a, Expr *x, Expr *y) {
  return expr_fold(a, FT_OP_MIN, EXPRS(x, y));
}

Expr *expr_max(Arena *a, Expr *x, Expr *y) {
  return expr_fold(a, FT_OP_MAX, EXPRS(x, y));
}

Expr *expr_and(Arena *a, Expr *x, Expr *y) {
  return x && y ? expr_fold(a, FT_OP_AND, EXPRS(x, y)) : x ? x : y;
}

Expr *expr_or(Arena *a, Expr *x, Expr *y) {
  return x && y ? expr_fold(a, FT_OP_OR, EXPRS(x, y)) : x ? x : y;
}

Expr *expr_not(Arena *a, Expr *x) {
  return expr_fold(a, FT_OP_NOT, EXPRS(x));
}

Expr *expr_compare(Arena *a, Op op, Expr *x, Expr *y) {
  return expr_fold(a, op, EXPRS(x, y));
}

Expr *expr_offset(Arena *a, Expr *x, int64_t addend) {
  if (addend < 0 && addend != INT64_MIN)
    return expr_sub(a, x, expr_int(a, -addend));
  return expr_add(a, x, expr_int(a, addend));
}

Expr *expr_scale(Arena *a, Expr *x, int64_t factor) {
  return expr_mul(a, x, expr_int(a, factor));
}

Expr *expr_floor_div(Arena *a, Expr *x, int64_t divisor) {
  return expr_fold(a, FT_OP_FLOOR_DIV, EXPRS(x, expr_int(a, divisor)));
}

Expr *expr_ceil_div(Arena *a, Expr *x, int64_t divisor) {
  return expr_fold(a, FT_OP_CEIL_DIV, EXPRS(x, expr_int(a, divisor)));
}

Expr *expr_floor_mod(Arena *a, Expr *x, int64_t divisor) {
  return expr_fold(a, FT_OP_FLOOR_MOD, EXPRS(x, expr_int(a, divisor)));
}

// Whether the operator gives the same number in 64 signed bits. `int` and `long` may not overflow;
// the ring operations on `unsigned long` give the same bits; narrower types wrap.
static bool widens(Expr *e) {
  bool never_wraps = e->type == FT_I32 || e->type == FT_I64;
  switch (e->op) {
  case FT_OP_ADD:
  case FT_OP_SUB:
  case FT_OP_MUL:
  case FT_OP_NEG: return never_wraps || e->type == FT_U64;
  case FT_OP_DIV:
  case FT_OP_REM:
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV:
  case FT_OP_FLOOR_MOD:
  case FT_OP_ABS:
  case FT_OP_MIN:
  case FT_OP_MAX: return never_wraps || e->type == FT_U32;
  default: return false;
  }
}

// A shift by a constant is a product or a quotient, which analysis understands. Only a right shift
// is always one: compilers let `1 << 31` wrap.
static Expr *widen_shift(Arena *a, Expr *e) {
  int64_t count;
  if ((e->type != FT_I32 && e->type != FT_I64) || !expr_is_int(e->args.at[1], &count) ||
      count < 0 || count > 30)
    return NULL;
  Expr *x = e->args.at[0];
  if (e->op == FT_OP_SHR)
    return expr_floor_div(a, expr_index(a, x), (int64_t)1 << count);
  return count <= 16 && !expr_reads_memory(x) ? expr_scale(a, expr_index(a, x), 1 << count) : NULL;
}

Expr *expr_index(Arena *a, Expr *e) {
  if (e->kind != EXPR_OP)
    return expr_cast(a, FT_I64, e);
  Expr *x = e->args.at[0], *shifted;
  if (e->op == FT_OP_FIT ||
      (e->op == FT_OP_CAST && type_is_integer(x->type) &&
       (type_holds(e->type, x->type) || e->type == FT_I64 || e->type == FT_U64)))
    return expr_index(a, x);
  if (e->op == FT_OP_SELECT)
    return expr_select(a, x, expr_index(a, e->args.at[1]), expr_index(a, e->args.at[2]));
  if ((e->op == FT_OP_SHL || e->op == FT_OP_SHR) && (shifted = widen_shift(a, e)))
    return shifted;
  if (!widens(e))
    return expr_cast(a, FT_I64, e);
  Expr *args[2] = {expr_index(a, x), e->args.count > 1 ? expr_index(a, e->args.at[1]) : NULL};
  return expr_fold(a, e->op, (ExprList){args, e->args.count, 0});
}

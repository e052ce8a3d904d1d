#include "arith/narrow.h"
#include "support/number.h"

// Bounds up to this can be multiplied.
enum { LARGEST_FACTOR = INT32_MAX };

Interval range_of_type(Type type) {
  if (ft_type_size(type) == 8 || !(type_is_integer(type) || type == FT_BOOL))
    return (Interval){INT64_MIN, INT64_MAX};
  return (Interval){type_lowest(type).i, type_highest(type).i};
}

bool range_fits(Interval range, Type type) {
  return range.low > INT64_MIN && range.high < INT64_MAX && range.low >= type_lowest(type).i &&
         (type == FT_U64 || range.high <= type_highest(type).i);
}

static bool is_modest(Interval x) {
  return x.low >= -LARGEST_FACTOR && x.high <= LARGEST_FACTOR;
}

static Interval product_range(Interval x, Interval y) {
  int64_t p = x.low * y.low, q = x.low * y.high, r = x.high * y.low, s = x.high * y.high;
  return (Interval){min64(min64(p, q), min64(r, s)), max64(max64(p, q), max64(r, s))};
}

static int64_t all_bits_of(int64_t x) {
  return x ? (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)x)) : 0;
}

// Of the operator on unbounded integers; `whole` where nothing better is known.
static Interval unbounded_range(Op op, Interval x, Interval y, Interval whole) {
  if (op == FT_OP_BIT_AND && (x.low >= 0 || y.low >= 0))
    return (Interval){0, min64(x.low < 0 ? INT64_MAX : x.high, y.low < 0 ? INT64_MAX : y.high)};
  if (op == FT_OP_CAST || op == FT_OP_FIT)
    return x;
  if (op == FT_OP_SELECT)
    return (Interval){min64(x.low, y.low), max64(x.high, y.high)};
  if (op == FT_OP_SHR && y.low == y.high && y.low >= 0 && y.low < 32 && x.high < INT64_MAX)
    return (Interval){x.low >> y.low, x.high >> y.low};
  if (op == FT_OP_MIN)
    return (Interval){min64(x.low, y.low), min64(x.high, y.high)};
  if (op == FT_OP_MAX)
    return (Interval){max64(x.low, y.low), max64(x.high, y.high)};
  if (!is_modest(x) || !is_modest(y))
    return whole;
  bool is_shift = y.low == y.high && y.low >= 0 && y.low < 31;
  switch (op) {
  case FT_OP_ADD: return (Interval){x.low + y.low, x.high + y.high};
  case FT_OP_SUB: return (Interval){x.low - y.high, x.high - y.low};
  case FT_OP_NEG: return (Interval){-x.high, -x.low};
  case FT_OP_ABS: return (Interval){0, max64(-x.low, x.high)};
  case FT_OP_MUL: return product_range(x, y);
  case FT_OP_SHL: return is_shift ? product_range(x, (Interval){1L << y.low, 1L << y.low}) : whole;
  case FT_OP_REM: return x.low >= 0 && y.low > 0 ? (Interval){0, y.high - 1} : whole;
  case FT_OP_DIV: return x.low >= 0 && y.low > 0 ? (Interval){0, x.high / y.low} : whole;
  case FT_OP_BIT_OR:
  case FT_OP_BIT_XOR:
    return x.low >= 0 && y.low >= 0 ? (Interval){0, all_bits_of(x.high | y.high)} : whole;
  default: return whole;
  }
}

Interval operator_range(Op op, Type type, Interval x, Interval y) {
  Interval whole = range_of_type(type);
  Interval range = type == FT_U64 ? whole : unbounded_range(op, x, y, whole);
  return range_fits(range, type) ? range : whole;
}

Interval data_range(Expr *e) {
  if (expr_is_int(e, NULL) && (e->type != FT_U64 || e->value.i >= 0))
    return (Interval){e->value.i, e->value.i};
  if (e->kind != EXPR_OP || !type_is_integer(e->type))
    return range_of_type(e->type);
  Interval x = data_range(e->args.at[e->op == FT_OP_SELECT]);
  return operator_range(e->op, e->type, x, e->args.count > 1 ? data_range(LAST(e->args)) : x);
}

// A right shift brings high bits down, so its operand must fit a type of the same size.
static Expr *narrow_shift(Arena *a, Type type, Expr *e) {
  Expr *x = e->args.at[0];
  int64_t places;
  if (!expr_is_int(e->args.at[1], &places) || places < 0 ||
      places >= 8 * (int64_t)ft_type_size(type))
    return expr_cast(a, type, e);
  Interval range = data_range(x);
  Type own = e->op == FT_OP_SHL ? type
                                : type_of_size(range.low < 0 ? FT_KIND_SIGNED : FT_KIND_UNSIGNED,
                                               ft_type_size(type));
  if (e->op == FT_OP_SHR && !range_fits(range, own))
    return expr_cast(a, type, e);
  return expr_cast(
      a, type, expr_binary(a, e->op, expr_narrow(a, own, x), expr_number(a, own, (double)places)));
}

// The low bits of these operators depend on the low bits of their operands alone.
Expr *expr_narrow(Arena *a, Type type, Expr *e) {
  if (e->kind != EXPR_OP || !type_is_integer(LAST(e->args)->type) || !type_is_integer(e->type) ||
      ft_type_size(e->type) < ft_type_size(type))
    return expr_cast(a, type, e);
  Expr *x = e->args.at[0], *y = LAST(e->args);
  switch (e->op) {
  case FT_OP_CAST:
  case FT_OP_FIT: return expr_narrow(a, type, x);
  case FT_OP_NEG:
  case FT_OP_BIT_NOT: return expr_unary(a, e->op, expr_narrow(a, type, x));
  case FT_OP_ADD:
  case FT_OP_SUB:
  case FT_OP_MUL:
  case FT_OP_BIT_AND:
  case FT_OP_BIT_OR:
  case FT_OP_BIT_XOR:
    return expr_binary(a, e->op, expr_narrow(a, type, x), expr_narrow(a, type, y));
  case FT_OP_SHL:
  case FT_OP_SHR: return narrow_shift(a, type, e);
  default: return expr_cast(a, type, e);
  }
}

Expr *upper_half(Expr *e) {
  if (!expr_is_op(e, FT_OP_FROM_BITS) || e->type != FT_F32)
    return NULL;
  for (e = e->args.at[0]; expr_is_op(e, FT_OP_CAST) && e->args.at[0]->type == FT_I32;)
    e = e->args.at[0];
  Expr *wide = expr_is_op(e, FT_OP_SHL) && expr_is(LAST(e->args), 16) ? e->args.at[0] : NULL;
  Expr *half = wide && expr_is_op(wide, FT_OP_CAST) ? wide->args.at[0] : NULL;
  return half && type_is_integer(half->type) && ft_type_size(half->type) == 2 ? half : NULL;
}

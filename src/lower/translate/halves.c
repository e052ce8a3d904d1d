// Conversions to and from the 16-bit floats. A back end sees only those between _Float16 and float,
// and only where the target has an instruction for them. The rest are written on the bits.
#include "lower/translate/translate.h"

enum {
  FLOAT_SIZE_BITS = 0x7fffffff,
  FLOAT_INFINITY = 0x7f800000,
  F16_INFINITY = 0x7c00,
  F16_NAN = 0x7e00,
  F16_SHIFT = 13,               // from its fraction to a float's
  F16_REBIAS = 112 << 23,       // from its exponent to a float's
  F16_LEAST_NORMAL = 113 << 23, // as a float
  F16_TOO_LARGE = 143 << 23,
  BF16_QUIET = 0x40
};

// An operator on a value and a constant of its type.
#define WITH(OP, x, number) with_number(t->arena, FT_OP_##OP, x, number)

static LowExpr *with_number(Arena *a, Op op, LowExpr *x, int64_t number) {
  return low_binary(a, op, x, low_number(a, x->type.scalar, number));
}

static LowExpr *single(Arena *a, double value) {
  return low_const(a, FT_F32, (Value){.f = value});
}

static LowExpr *half_bits(Arena *a, LowExpr *x) {
  return low_cast(a, FT_U32, low_bitcast(a, FT_U16, x));
}

static LowExpr *half_of_bits(Arena *a, Type type, LowExpr *bits) {
  return low_bitcast(a, type, low_cast(a, FT_U16, bits));
}

static LowExpr *widen_f16(Lowerer *t, LowExpr *x) {
  Arena *a = t->arena;
  LowExpr *bits = let_value(t, "bits", low_cast(a, FT_I32, half_bits(a, x)));
  LowExpr *size = let_value(t, "size", WITH(BIT_AND, bits, 0x7fff));
  LowExpr *moved = WITH(SHL, size, F16_SHIFT);
  LowExpr *tiny = low_mul(a, low_cast(a, FT_F32, size), single(a, 0x1p-24));
  LowExpr *finite = low_select(a, WITH(LT, size, 0x400), low_bitcast(a, FT_I32, tiny),
                               WITH(ADD, moved, F16_REBIAS));
  LowExpr *all =
      low_select(a, WITH(LT, size, F16_INFINITY), finite, WITH(BIT_OR, moved, FLOAT_INFINITY));
  LowExpr *sign = WITH(SHL, WITH(BIT_AND, bits, 0x8000), 16);
  return low_bitcast(a, FT_F32, low_binary(a, FT_OP_BIT_OR, all, sign));
}

// Drops the low bits, rounding to the nearest, and to the even one at a tie.
static LowExpr *shift_rounding(Lowerer *t, LowExpr *bits, int places) {
  LowExpr *is_odd = WITH(BIT_AND, WITH(SHR, bits, places), 1);
  return WITH(SHR, low_add(t->arena, WITH(ADD, bits, (1 << (places - 1)) - 1), is_odd), places);
}

// A subnormal result is rounded by adding 0.5, whose last place is the least _Float16.
static LowExpr *narrow_to_f16(Lowerer *t, LowExpr *x) {
  Arena *a = t->arena;
  LowExpr *bits = let_value(t, "bits", low_bitcast(a, FT_I32, x));
  LowExpr *size = let_value(t, "size", WITH(BIT_AND, bits, FLOAT_SIZE_BITS));
  LowExpr *sum = low_add(a, low_bitcast(a, FT_F32, size), single(a, 0.5));
  LowExpr *finite = low_select(a, WITH(LT, size, F16_LEAST_NORMAL),
                               WITH(BIT_AND, low_bitcast(a, FT_I32, sum), 0x7ff),
                               shift_rounding(t, WITH(SUB, size, F16_REBIAS), F16_SHIFT));
  LowExpr *beyond = low_select(a, WITH(GT, size, FLOAT_INFINITY), low_number(a, FT_I32, F16_NAN),
                               low_number(a, FT_I32, F16_INFINITY));
  LowExpr *all = low_select(a, WITH(LT, size, F16_TOO_LARGE), finite, beyond);
  LowExpr *sign = WITH(BIT_AND, WITH(SHR, bits, 16), 0x8000);
  return half_of_bits(a, FT_F16, low_binary(a, FT_OP_BIT_OR, all, sign));
}

static LowExpr *narrow_to_bf16(Lowerer *t, LowExpr *x) {
  Arena *a = t->arena;
  x = let_value(t, "single", x);
  LowExpr *bits = low_bitcast(a, FT_U32, x);
  return half_of_bits(a, FT_BF16,
                      low_select(a, low_binary(a, FT_OP_NE, x, x),
                                 WITH(BIT_OR, WITH(SHR, bits, 16), BF16_QUIET),
                                 shift_rounding(t, bits, 16)));
}

// A float that rounds to the same 16-bit float as `x`. One that is not exact is cut toward zero and
// made odd, so that it cannot be taken for a tie.
static LowExpr *on_the_way(Lowerer *t, LowExpr *x) {
  Arena *a = t->arena;
  if (ft_type_size(x->type.scalar) <= 2 || x->type.scalar == FT_F32)
    return lower_cast(t, FT_F32, x);
  x = let_value(t, "wide", low_cast(a, FT_F64, x));
  LowExpr *near = let_value(t, "near", low_cast(a, FT_F32, x)), *back = low_cast(a, FT_F64, near);
  LowExpr *is_beyond =
      low_binary(a, FT_OP_GT, low_op(a, FT_OP_ABS, LOWS(back)), low_op(a, FT_OP_ABS, LOWS(x)));
  LowExpr *cut = low_sub(a, low_bitcast(a, FT_U32, near), low_cast(a, FT_U32, is_beyond));
  LowExpr *is_inexact = low_cast(a, FT_U32, low_binary(a, FT_OP_NE, back, x));
  return low_bitcast(a, FT_F32, low_binary(a, FT_OP_BIT_OR, cut, is_inexact));
}

LowExpr *lower_cast(Lowerer *t, Type type, LowExpr *x) {
  Arena *a = t->arena;
  Type from = x->type.scalar;
  if (from == type || x->kind == LOW_CONST || (!type_is_half(from) && !type_is_half(type)))
    return low_cast(a, type, x);
  if (x->kind == LOW_BROADCAST)
    return low_broadcast(a, lower_cast(t, type, x->args.at[0]), x->type.lanes);
  bool converts = target_has(t->target, "f16c") || target_has(t->target, "neon");
  if (type == FT_BF16)
    return narrow_to_bf16(t, on_the_way(t, x));
  if (type == FT_F16)
    return converts ? low_cast(a, type, on_the_way(t, x)) : narrow_to_f16(t, on_the_way(t, x));
  if (from == FT_BF16)
    return low_cast(a, type, low_bitcast(a, FT_F32, WITH(SHL, half_bits(a, x), 16)));
  return low_cast(a, type, converts ? low_cast(a, FT_F32, x) : widen_f16(t, x));
}

// Constructors of low expressions. They fold constants, spread a scalar operand over the lanes of
// the others, and keep a ramp, base + stride * lane, in a shape that can be recognised.
#pragma once

#include "lower/low.h"

// A borrowed list that lasts until the end of the block.
#define LOWS(...)                                                                                  \
  ((LowExprList){(LowExpr *[]){__VA_ARGS__}, COUNT_OF(((LowExpr *[]){__VA_ARGS__})), 0})

static inline bool low_is_vector(LowExpr *e) {
  return e->type.lanes > 1;
}

// The least power of two that is at least `count`.
int lanes_for(int64_t count);

// Copies the operands, leaving out null ones.
LowExpr *low_new(Arena *a, struct LowExpr fields);
LowExpr *low_const(Arena *a, Type type, Value value);
LowExpr *low_int(Arena *a, int64_t value); // FT_I64
LowExpr *low_number(Arena *a, Type type, int64_t value);
LowExpr *low_reg(Arena *a, Reg *reg);
bool low_is_int(LowExpr *e, int64_t *value); // a constant, or a broadcast of one
bool low_is_op(LowExpr *e, Op op);

LowExpr *low_op(Arena *a, Op op, LowExprList args); // not CAST
LowExpr *low_binary(Arena *a, Op op, LowExpr *x, LowExpr *y);
LowExpr *low_add(Arena *a, LowExpr *x, LowExpr *y);
LowExpr *low_sub(Arena *a, LowExpr *x, LowExpr *y);
LowExpr *low_mul(Arena *a, LowExpr *x, LowExpr *y);
LowExpr *low_and(Arena *a, LowExpr *x, LowExpr *y); // a null operand counts as true
LowExpr *low_not(Arena *a, LowExpr *x);
LowExpr *low_select(Arena *a, LowExpr *cond, LowExpr *x, LowExpr *y);
LowExpr *low_cast(Arena *a, Type type, LowExpr *x);
LowExpr *low_bitcast(Arena *a, Type type, LowExpr *x);
// The same sums and products, marked as free of overflow.
LowExpr *low_index(Arena *a, LowExpr *e);

LowExpr *low_wrapping(Arena *a, LowExpr *e); // with no `is_index` in it; null stays null
LowExpr *low_address(Arena *a, LowExpr *pointer, Type element, LowExpr *offset);
LowExpr *low_load(Arena *a, LowType type, LowExpr *pointer, LowExpr *offset, LowExpr *mask);

LowExpr *low_broadcast(Arena *a, LowExpr *x, int lanes); // a vector stays as it is
LowExpr *low_ramp(Arena *a, LowExpr *base, LowExpr *stride, int lanes);
// A scalar is a ramp with a stride of 0.
bool low_is_ramp(Arena *a, LowExpr *e, LowExpr **base, LowExpr **stride);
LowExpr *low_shuffle(Arena *a, LowExpr *x, LowExpr *y, const int *picks, int lanes);
LowExpr *low_slice(Arena *a, LowExpr *x, int first, int lanes);
LowExpr *low_extract(Arena *a, LowExpr *x, LowExpr *lane); // a scalar stays as it is
LowExpr *low_insert(Arena *a, LowExpr *x, LowExpr *lane, LowExpr *value);
LowExpr *low_any(Arena *a, LowExpr *mask);

// Integers that come from narrow data, which C computes with in int.
#pragma once

#include "arith/simplify.h"

// Bounds of an integer expression of any type, from the types of its loads and from its masks and
// shifts. It needs no facts, and allows for wrapping.
Interval data_range(Expr *e);
Interval range_of_type(Type type);
// Of an operator whose result is of this integer type, from the ranges of its first and last
// operands; for a selection, from those of its two values.
Interval operator_range(Op op, Type type, Interval x, Interval y);
bool range_fits(Interval range, Type type);
// The same as a cast to that integer type, but with as much as possible computed in the type.
Expr *expr_narrow(Arena *a, Type type, Expr *e);

// The 16 bits of which the float is the upper half, as C without __bf16 writes one; or null.
Expr *upper_half(Expr *e);

// Integers that come from narrow data, which C computes with in int.
#pragma once

#include "arith/simplify.h"

// Bounds of an integer expression of any type, from the types of its loads and from its masks and
// shifts. It needs no facts, and allows for wrapping.
Interval data_range(Expr *e);
bool range_fits(Interval range, Type type);
// The same as a cast to that integer type, but with as much as possible computed in the type.
Expr *expr_narrow(Arena *a, Type type, Expr *e);

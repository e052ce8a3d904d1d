// The derivatives of the operators.
#pragma once

#include "ast/expr.h"

// Whether the operator's value moves with this operand, other than by jumps.
bool operand_passes(Expr *e, int operand);
// For an operator that picks an operand, whether it picks this one; else null. A tie goes to a
// constant, or else to the first.
Expr *operand_is_picked(Arena *a, Expr *e, int operand);
// `weight` times the partial derivative, where the operand is picked. `result` has the value of
// `e`.
Expr *chain(Arena *a, Expr *e, int operand, Expr *result, Expr *weight);
// A product that leaves out a factor of 1.
Expr *weighted(Arena *a, Expr *x, Expr *y);

// The value of an expression at given sizes. Unlike the interpreter, this allocates nothing, never
// fails, and allows for values that are not known.
#pragma once

#include "ast/expr.h"

// `lookup` gives the values of symbols and loads, and returns false for one that is not known. It
// is also offered each operator, before its operands are evaluated, so that a caller who wants a
// typical value can put one in place of a remainder, say.
typedef struct {
  bool (*lookup)(const void *data, Expr *e, Value *value);
  const void *data;
} Evaluator;

// Exactly as the kernel computes it; `&&`, `||` and `?:` skip what C skips. False if the value is
// undefined, or needs one that is not known.
bool evaluate(Evaluator evaluator, Expr *e, Value *value);
// For counts and sizes, which may be beyond 64 bits: nothing wraps. NaN if `e` is null or has no
// value.
double evaluate_real(Evaluator evaluator, Expr *e);

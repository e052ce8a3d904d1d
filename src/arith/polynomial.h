// FT_I64 expressions multiplied out, for reading strides off flat subscripts.
#pragma once

#include "ast/expr.h"

// coefficient * the product of the factors, which are in a fixed order and may repeat.
typedef struct {
  int64_t coefficient;
  ExprList factors;
} Monomial;

// No two terms have the same factors, and none is 0. Terms of higher degree come first.
typedef LIST(Monomial) Polynomial;

// Where multiplying out would overflow or make too many terms, a product stays one factor.
Polynomial polynomial_of(Arena *a, Expr *e);
Expr *polynomial_expr(Arena *a, Polynomial p);
Polynomial polynomial_add(Arena *a, Polynomial p, Monomial term);
// Returns q and leaves r in `p`, where the old p is q * divisor + r and the divisor's first term
// divides no term of r.
Polynomial polynomial_divide(Arena *a, Polynomial *p, Polynomial divisor);
int polynomial_degree(Polynomial p);

// What operators cost.
#pragma once

#include "ast/expr.h"
#include "target/costs.h"

// Of the operator or call at the top of the expression.
OpCost op_cost(Expr *e);
// Of all the arithmetic in an expression, not counting subscripts.
double expr_cycles(Expr *e, bool on_vectors);

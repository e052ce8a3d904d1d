// From affine forms and formulas back to expressions, which are built in the model's `results`.
// Every free column in them must have an expression.
#pragma once

#include "analysis/model.h"

Expr *column_expr(Model *m, Column *column);
Expr *affine_expr(Model *m, Affine x);
Expr *formula_expr(Model *m, Formula *f);

#pragma once

#include "ast/stmt.h"

// The subscript `dim` of the statement's first store to the variable, or else of its first load, if
// that has one value throughout; or null.
Expr *fixed_row(Arena *a, Stmt *s, Var *var, int dim);

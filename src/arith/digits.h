// A subscript that runs across the rows of a recovered buffer, as `c[e]` does beside `c[i*n + j]`,
// is cut into a quotient and a remainder. Analysis then sees cells within their extents; whatever
// needs an address joins the two again, so nothing is divided at run time.
#pragma once

#include "ast/expr.h"

// The row and the column of `position` in rows of this length. At any length, even below 1,
// row * length + column is the position.
void cut_into_digits(Arena *a, Expr *position, Expr *length, Expr **row, Expr **column);
// The length of the rows, if the divisor is one of those divisions'; else the divisor itself.
Expr *divisor_without_guard(Arena *a, Expr *e);
// Subscripts of the same address, without the divisions that cancel under these strides.
ExprList join_digits(Arena *a, ExprList index, ExprList strides);
// As a person would write them, for rows that are not empty.
ExprList digits_for_messages(Arena *a, ExprList index);

// Symbolic bounds of FT_I64 expressions, by interval arithmetic. An upper bound is never less than
// the expression, and a lower one never more. Each function returns null if it finds none.
#pragma once

#include "arith/simplify.h"

// `atom` bounds one term of a sum. It returns the term itself if that may stay in the result, and
// leaves to bound_of_operator those of which it knows nothing more.
typedef struct Bounder {
  Arena *arena;
  Facts *facts;
  Expr *(*atom)(const struct Bounder *b, Expr *e, bool upper);
  const void *data;
} Bounder;

Expr *bound_of(const Bounder *b, Expr *e, bool upper);
// From the bounds of the operands: of a minimum, a maximum or `?:`, of a quotient or remainder by a
// positive constant, and of a product in which one factor does not vary.
Expr *bound_of_operator(const Bounder *b, Expr *e, bool upper);

// While `symbol` stays from `low` to `high`. Both are included, and either may be null.
Expr *bound_over_range(Arena *a, Facts *facts, Expr *e, Var *symbol, Expr *low, Expr *high,
                       bool upper);
// The result does not use the iterators of these nested loops.
Expr *bound_over_loops(Arena *a, Expr *e, StmtList loops, bool upper);
// Of a loop's iterator.
Expr *bound_of_iterator(Arena *a, Stmt *loop, bool upper);

// As loop_max_trips, but it also knows that an `int` is below 2^31. It is for choosing a type.
int64_t loop_max_trips_by_types(Arena *a, Facts *facts, Stmt *loop);

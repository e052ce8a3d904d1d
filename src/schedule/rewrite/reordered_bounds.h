// The bounds of nested loops in a new order, by Fourier-Motzkin elimination. Anything that is not
// linear, a load included, is an opaque atom, so this works where a solver's model would not.
#pragma once

#include "arith/simplify.h"

// coefficient * iterator + rest >= 0
typedef struct {
  int64_t coefficient;
  Expr *rest;
} Limit;
typedef LIST(Limit) LimitList;

// What became of one loop.
typedef struct {
  LimitList lower, upper; // in terms of the loops outside it; either may be empty
  bool inherits;          // one of them is another loop's bound, and must be kept
  Expr *guard;            // the part of its own bounds that no loop can enforce; null if none
} Elimination;

// `order` lists the loops outermost first, and the result has an entry for each. Steps are ignored.
Elimination *eliminate_loops(Arena *a, StmtList order);
// The least value that all lower limits allow, or one past the greatest that all upper ones do.
// Null if there are none.
Expr *tightest_limit(Arena *a, Facts *facts, LimitList limits);

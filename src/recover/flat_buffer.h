// One buffer while its dimensions are being recovered.
#pragma once

#include "arith/polynomial.h"
#include "arith/simplify.h"
#include "ast/invariant.h"

typedef struct {
  Facts *facts;
  ExprList limits;     // the bounds and conditions around it
  bool may_be_skipped; // by a jump or a condition that is not among the limits
  Polynomial flat;
  ExprList index; // the result
} Use;

typedef struct {
  Arena *arena;
  const Invariants *invariants;
  Buffer buffer;
  Var *flat; // the buffer's variable as it was
  bool is_written, escapes;
  LIST(Use) uses;           // in the order in which a rewrite meets them
  LIST(Polynomial) strides; // that are not constant, outermost first
  int next_use;
} Recovery;

// recover.c

// The factors of a term that vary, or those that do not.
ExprList factors_of(Recovery *r, Monomial term, bool invariant);
// Null unless the next stride out is a whole number of this one.
Expr *exact_extent(Recovery *r, int d);
// Gives every use its subscripts under the present strides.
void divide_uses(Recovery *r);

// rows.c

// Mends the uses and strides that would fail the entry's test in every call. Returns false if the
// buffer had better stay flat.
bool fit_uses_to_rows(Recovery *r);

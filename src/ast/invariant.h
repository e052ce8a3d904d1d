// Values that are the same throughout a call, and so can be computed at its entry.
#pragma once

#include "ast/func.h"
#include "support/map.h"

typedef struct {
  Arena *arena;
  Func *func;
  Map values;     // of the locals that are set once, to such a value
  ExprList loads; // that every call makes, of cells that no store of the kernel may legally change
} Invariants;

Invariants invariants_of(Arena *a, Func *f);
// The expression with those locals replaced by their values.
Expr *invariants_expand(const Invariants *known, Expr *e);
// Whether an expanded expression is invariant.
bool is_invariant(const Invariants *known, Expr *e);
// An invariant expression, changed to be defined also in calls that would never evaluate it.
Expr *invariant_at_entry(Arena *a, Expr *e);

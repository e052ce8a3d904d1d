// Values that are the same throughout a call, and so can be computed at its entry; or in a loop.
#pragma once

#include "ast/func.h"
#include "support/map.h"

typedef struct {
  Arena *arena;
  Func *func;
  Map values; // of the locals that are set once, to such a value
  ExprList
      loads; // that every call may make, of cells that no store of the kernel may legally change
} Invariants;

Invariants invariants_of(Arena *a, Func *f);
// The expression with those locals replaced by their values.
Expr *invariants_expand(const Invariants *known, Expr *e);
// Whether an expanded expression is invariant.
bool is_invariant(const Invariants *known, Expr *e);
// An invariant expression, changed to be defined also in calls that would never evaluate it.
Expr *invariant_at_entry(Arena *a, Expr *e);
// Changes loop bounds such as `(w - k) / stride + 1` in that way, where that leaves them unable to
// fault. Steps may then compute them further out.
Stmt *guard_bounds(Arena *a, Stmt *s);

bool has_impure_call(StmtList list); // which may change anything
// Sets in `changing` the variables that the list declares or writes.
void note_changing(Arena *a, Map *changing, StmtList list);
bool expr_uses_any(Expr *e, const Map *vars);
bool exprs_use_any(ExprList list, const Map *vars);

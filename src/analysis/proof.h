// Proofs about conditions and about the flow of values. Each answers false when in doubt, except
// where it says otherwise. A region is a run of consecutive siblings in `f`, and may be empty.
#pragma once

#include "ast/func.h"

// Whether `cond` holds whenever control reaches `at`, or the start of a trip of `loop`. Tries
// facts_prove first, and then the solver.
bool prove(Arena *a, Func *f, Stmt *at, Expr *cond);
bool prove_in_loop(Arena *a, Func *f, Stmt *loop, Expr *cond);

// Whether each read of `var` in the region gets a value written earlier in the same execution of
// the region. For the body of a loop, that is whether each trip can have its own copy.
bool reads_are_covered(Arena *a, Func *f, StmtList region, Var *var);
// Whether a value that `var` has at the end of `s` may be read later, also by another execution of
// `s`. True when in doubt, and for every buffer.
bool var_is_live_after(Arena *a, Func *f, Stmt *s, Var *var);

// Where a load's value comes from.
typedef struct {
  Stmt *store; // null unless one <Store> is always the last to have written the cell
  // The instance that did: the iterators around the store, and their values in terms of the symbols
  // around the load.
  VarList iterators;
  ExprList iteration;
  // Null if the stored expression has the same value at the load. Otherwise a variable that it
  // reads, and that may be written in between or is out of scope at the load.
  Var *changed;
  const char *doubt; // why `store` is null
} Writer;

// `load` is among the own expressions of `reader`.
Writer sole_writer(Arena *a, Func *f, Stmt *reader, Expr *load);

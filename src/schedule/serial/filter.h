// Loops whose trips do nothing unless a condition holds, and blocks of their trips.
#pragma once

#include "schedule/step.h"

enum { LARGEST_BLOCK = 4096 };

typedef struct {
  Stmt *loop;
  StmtList setup; // writes only what it declares
  Expr *cond;
  StmtList work;
} Filter;

// Null, or why the loop is not one. A rule may ask before scalars have been made private.
const char *filter_of(Arena *a, Stmt *loop, Filter *filter);
// Makes the loop's scalars private, and refuses if it is not one.
Filter require_filter(Step *step, Stmt *loop);

// A loop, as yet empty, over blocks of `size` trips.
Stmt *block_loop(Step *step, Stmt *loop, int64_t size, const char *derivation);
// `loop` over the trips of one block, with that body.
Stmt *loop_in_block(Step *step, Stmt *loop, Stmt *blocks, int64_t size, StmtList body);
// Declares a scalar that starts as 0.
Var *declare_zero(Step *step, Stmt *near, const char *name, Type type, StmtList *out);

// Whether an operator can be applied to operands that the source would not give it.
bool op_never_faults(Expr *e);

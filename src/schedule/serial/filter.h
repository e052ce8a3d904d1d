// Loops whose trips do nothing unless a condition holds, and blocks of their trips.
#pragma once

#include "schedule/step.h"

enum { LARGEST_BLOCK = 4096 };

// The statement does nothing unless the condition holds.
typedef struct {
  Stmt *stmt;
  Expr *cond;
  bool is_certain; // every trip evaluates it, which is not so after an `else`
} Trigger;

typedef struct {
  Stmt *loop;
  StmtList setup; // the start of the body, which sets temporaries
  StmtList rest;  // does nothing unless some trigger holds
  LIST(Trigger) triggers;
} Filter;

// False unless the body ends in statements that have triggers: `if`s, `x = c ? y : x`, minima and
// maxima. A rule may ask before scalars have been made private.
bool filter_of(Arena *a, Stmt *loop, Filter *filter);
// Makes the loop's scalars private, and refuses if it is no filter or has an effect.
Filter require_filter(Step *step, Stmt *loop);
// For `x = c ? y : x` or its mirror image, the position of `y` among the operands; otherwise 0.
int replacing_operand(Arena *a, Stmt *s);

// A loop, as yet empty, over blocks of `size` trips.
Stmt *block_loop(Step *step, Stmt *loop, int64_t size, const char *derivation);
// `loop` over the trips of one block, with that body.
Stmt *loop_in_block(Step *step, Stmt *loop, Stmt *blocks, int64_t size, StmtList body);
// Declares a scalar that starts as 0.
Var *declare_zero(Step *step, Stmt *near, const char *name, Type type, StmtList *out);

// Whether an operator can be applied to operands that the source would not give it.
bool op_never_faults(Expr *e);

// The reference interpreter: the meaning of a Func, with marks ignored. It fails at a subscript
// outside a known extent, a read of an unset local, undefined arithmetic or a false assertion.
#pragma once

#include "ast/func.h"

// One access to memory, for tools that watch a run.
typedef struct {
  Stmt *stmt;
  Var *var;
  void *address;
  bool is_write;
  VarList iterators; // of the enclosing <For>s, outermost first
  const int64_t *iteration;
} Touch;

typedef struct {
  void (*watch)(void *data, const Touch *touch); // runs before the access, and may fail
  void *data;
  int64_t max_steps; // statements to run before failing with FT_LIMIT; 0 for no limit
} InterpretOptions;

// `args` has a value for each parameter. `options` may be null.
Value interpret(ft_context *ctx, Func *f, const Value *args, const InterpretOptions *options);
// An expression over the parameters and buffers, such as an extent.
Value interpret_expr(ft_context *ctx, Func *f, const Value *args, Expr *e);

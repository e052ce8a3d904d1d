// Kernels for the tests of the analysis, and traces of their runs to check it against.
#pragma once

#include "ast/func.h"
#include "harness/check.h"
#include "support/number.h"

typedef struct {
  ft_context *ctx;
  Arena *arena;
  Func *func;
  ft_program *program;
} Subject;

// Parses the source and applies the script, which may be null.
Subject subject_new(const char *source, const char *script);
Subject subject_in(ft_context *ctx, const char *source, const char *script);
Stmt *subject_stmt(Subject k, const char *selector);
Var *subject_var(Subject k, const char *name);

// A kernel over `long n, long m, long *a, long (*b)[64], const long *data`. Unless `irregular` is
// set, its subscripts, bounds and conditions are all quasi-affine.
const char *random_kernel(Arena *a, Random *random, bool irregular);

typedef struct {
  Stmt *stmt;
  Var *var;
  bool is_write;
  int64_t offset; // in elements from the pointer passed
  int64_t cell[2];
  VarList iterators;
  int64_t iteration[4];
} Event;

typedef struct {
  LIST(Event) events; // the accesses to `a` and `b`, in order
  Value args[5];
  bool ran; // to its end
} Trace;

// Runs a random kernel.
Trace trace_of(Subject k, int64_t n, int64_t m);
// The value of an expression in the iteration of an event.
int64_t trace_value(Subject k, const Trace *trace, const Event *at, Expr *e);
// Whether both lie in one iteration of their first `depth` loops.
bool share_iteration(const Event *x, const Event *y, int depth);
int loops_around(Subject k, Stmt *s);

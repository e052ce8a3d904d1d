// The entry of a kernel, which finds the buffers and chooses between the scheduled loops and the
// plain ones.
#pragma once

#include "analysis/entry.h"
#include "lower/translate/translate.h"

// What is accessed of one buffer.
typedef struct {
  Var *var;
  BufferRange all, written;
  bool is_scanned; // its scan is among those of the tests
} Reach;

// Two buffers that must not overlap where either is written.
typedef struct {
  const Reach *x, *y;
  bool allows_in_place;
} Pair;

typedef struct {
  StmtList scans;
  Expr *subscripts_fit; // null if there is nothing to test
  LIST(Pair) pairs;
  // Buffers of the scheduled function that may share memory with another even if the tests pass.
  VarList aliased;
} EntryTests;

// What must be tested before `scheduled` may run in place of `original`.
EntryTests plan_entry_tests(Pass *p, Func *original, Func *scheduled);
// Null if there are no tests.
LowExpr *translate_entry_tests(Lowerer *t, Func *original, const EntryTests *tests);
// The buffers that may share memory when nothing has been tested.
VarList buffers_aliased(Arena *a, Func *f);

// Runs statements whose locals hold results for expressions that are translated later.
void translate_scans(Lowerer *t, StmtList scans);

typedef struct {
  Func *func;
  StmtList body;
  VarList aliased;
  ScratchSizes scratch;
} Version;

// Writes the module's functions. The fallback is null for a kernel that was not scheduled.
void translate_entry(Lowerer *t, Func *original, const Version *fast, const Version *fallback,
                     const EntryTests *tests);

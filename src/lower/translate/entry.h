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

// The rows of a table must not overlap other memory where either is written; nor one another.
typedef struct {
  Var *table;
  TableCells cells;
  LIST(const Reach *) members; // the buffers that lie in those rows
  bool is_written;
} RowTest;
typedef LIST(RowTest *) RowTestList;

typedef struct {
  StmtList scans;
  Expr *subscripts_fit; // null if there is nothing to test
  LIST(Pair) pairs;
  RowTestList rows;
  LIST(const Reach *) beside_rows; // the other buffers that those are compared with
  // Buffers of the scheduled function that may share memory with another even if the tests pass.
  VarList aliased;
} EntryTests;

// What must be tested before `scheduled` may run in place of `original`.
EntryTests plan_entry_tests(Pass *p, Func *original, Func *scheduled);
// Those that must pass before a scan runs, and the others. Each is null if there are none.
LowExpr *translate_tests_before_scans(Lowerer *t, Func *original, const EntryTests *tests);
LowExpr *translate_entry_tests(Lowerer *t, Func *original, const EntryTests *tests);
// The buffers that may share memory when nothing has been tested.
VarList buffers_aliased(Arena *a, Func *f);

// Addresses. An empty range ends before every other begins.
typedef struct {
  LowExpr *begin, *end;
} ByteRange;

typedef struct {
  ByteRange bytes;
  bool is_written;
} Stretch;
typedef LIST(Stretch) StretchList;

// entry_rows.c
LowExpr *translate_row_tests(Lowerer *t, RowTestList tests, StretchList others);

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

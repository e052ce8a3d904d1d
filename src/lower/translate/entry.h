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

// Each phase of tests runs only if those before it have passed. The last follows values that the
// others show to be unchanged; see analysis/stale.h.
typedef enum { PHASE_FORMULAS, PHASE_SCANS, PHASE_FOLLOWING, PHASES } Phase;
Phase range_phase(const BufferRange *range);

typedef struct {
  StmtList scans[PHASES];
  Expr *subscripts_fit[PHASES]; // null where there is nothing to test
  LIST(Pair) pairs;
  RowTestList rows;
  LIST(const Reach *) beside_rows; // the other buffers that those are compared with
  // Buffers of the scheduled function that may share memory with another even if the tests pass.
  VarList aliased;
  LIST(Pair) required; // the call fails if these overlap
} EntryTests;

// What must be tested before `scheduled` may run in place of `original`. Only if `may_coincide` can
// an input and an output that are one array pass.
EntryTests plan_entry_tests(Pass *p, Func *original, Func *scheduled, bool may_coincide);
// Whether the tests of one phase pass; null if it has none.
LowExpr *translate_entry_tests(Lowerer *t, Func *original, const EntryTests *tests, Phase phase);
// `done` keeps the addresses of the ranges for further calls in the same scope.
LowExpr *pair_is_apart(Lowerer *t, Func *f, Pair pair, Map *done);
LowExpr *buffer_address(Lowerer *t, Var *var); // as a number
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

// entry.c
LowExpr *buffer_base(Lowerer *t, Func *f, const Buffer *buffer);
// Those that are not bound yet. With `on_device`, to their addresses on a GPU.
void bind_buffers(Lowerer *t, Func *f, bool with_extents, bool on_device);
LowExpr *constant_text(Lowerer *t, const char *text);
void put_return(Lowerer *t, LowExpr *status); // from the entry
// A card cannot follow the addresses that the kernel's exact version may have.
bool has_plain_loops(const Target *target, Func *original);

// host_arrays.c
typedef struct {
  BufferRange *ranges; // of each buffer
  bool may_fail;       // some call may not tell how much of an array to copy
  LowFunc *on_cpu;     // for such a call: the plain loops, with the entry's parameters; or null
} HostCopies;
HostCopies plan_host_copies(Arena *a, Func *f);
// Returns whether the call must run on the CPU; null if it never does.
LowExpr *copy_host_arrays(Lowerer *t, Func *f, const HostCopies *copies);
LowExpr *address_on_device(Lowerer *t, LowExpr *base);

// entry_required.c
void plan_required_tests(Pass *p, Func *f, EntryTests *tests);
void translate_required_tests(Lowerer *t, Func *f, const EntryTests *tests);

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

// fields.c: these give Lowerer's `fields` and `steady_loads`.
Map join_fields(Arena *a, const Version *version);
ExprList steady_loads(Arena *a, const Version *version);

// Writes the module's functions. The fallback is null for a kernel that was not scheduled, and the
// copies are null for the CPU.
void translate_entry(Lowerer *t, Func *original, const Version *fast, const Version *fallback,
                     const EntryTests *tests, const HostCopies *copies);

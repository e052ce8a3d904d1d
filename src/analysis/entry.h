// What a kernel's entry can find out about a call before it runs: which memory will be accessed,
// and whether what the analysis took for granted holds.
//
// The expressions are over the parameters, and buffers that the kernel does not write. Where a
// subscript comes from an index array, they also load scalar locals, which `scan` declares and
// computes. Those statements are ordinary hidden ones, to be run first in the same scope. They read
// only cells that the kernel itself reads. stale.h says what it means to follow a value.
#pragma once

#include "analysis/footprint.h"

typedef struct {
  bool is_known; // if not, no other field is set
  StmtList scan;
  // Never null. If it is false, as under a failed test for NULL, nothing is accessed, and the other
  // two must not be evaluated.
  Expr *accessed;
  // The accesses lie in [begin, end), in elements from the buffer's base; its offset is included.
  // Where a table leads to its rows, they count from the start of each.
  Expr *begin, *end;
  bool is_exact;   // there are accesses in the first and the last of its rows
  StmtList strays; // the statements whose accesses it leaves out
  bool follows;    // it is safe to evaluate only once the ranges that follow nothing are compared
} BufferRange;

bool range_reads(const BufferRange *range, Var *var);

// With `may_scan` false, a range that needs a scan is unknown, and no ID is taken from `tags`.
BufferRange buffer_range(Tags *tags, Func *f, const Buffer *buffer, AccessKinds kinds,
                         bool may_scan);

// The entry may take recovered subscripts to stay in their rows, since it tests that. This range of
// all accesses also holds where they do not, as one must that checks or copies an argument.
BufferRange buffer_whole_range(Tags *tags, Func *f, const Buffer *buffer);

// As much of the range as can be found. A step whose region has none of the strays can rely on it.
BufferRange buffer_range_in_part(Tags *tags, Func *f, const Buffer *buffer);

typedef struct {
  StmtList scan;
  Expr *holds;     // never null
  StmtList strays; // the statements with subscripts that cannot be tested, which it leaves out
  bool follows;    // as for a range
} EntryTest;

// Every subscript after the first lies within its promised extent.
EntryTest subscripts_within_extents(Tags *tags, Func *f, const Buffer *buffer);

// The cells of a table of rows that the entry can read, among which are all that the kernel does.
typedef struct {
  bool is_known; // if not, no other field is set
  StmtList scan;
  Expr *accessed;     // as for a range
  ExprList low, high; // both included
  VarList cell;       // symbols for the subscripts,
  Expr *member;       // and the condition on them; null if all between the bounds will do
} TableCells;
TableCells table_cells(Tags *tags, Func *f, Var *table);
bool table_cells_read(const TableCells *cells, Var *var);

// That the declared extents of the parameters are not negative; null if there is nothing to test.
Expr *extents_are_sizes(Arena *a, Func *f);

// Whether the two buffers may be the very same memory, with equal addresses for equal subscripts,
// and `scheduled` still computes what `original` does. The entry must compare bases and strides.
bool may_run_in_place(Arena *a, Func *original, Func *scheduled, Var *x, Var *y);

// Whether nothing in their declarations shows that the two have no cell in common.
bool buffers_may_overlap(const Buffer *x, const Buffer *y);
// C lets no cell be accessed as both of these types. Programs break that rule, so the entry still
// compares such buffers, unless that takes a scan.
bool types_keep_apart(const Buffer *x, const Buffer *y);
// Whether only a test can tell that the two have no cell in common.
bool must_be_compared(const Buffer *x, const Buffer *y);

// Whether a store to `writer` may change the pointers or integers in `holder`, whatever its type.
bool may_store_over(const Buffer *writer, const Buffer *holder);
// A copy for planning tests, which first reads the `fixed_cells` of its buffers.
Func *with_fixed_cells_read(Arena *a, Func *f);

// What the entry can test of a kernel's buffers. Each part is worked out once, when first needed.
typedef struct Testability {
  Arena *arena;
  Func *func;
  struct BufferLimits *buffers;
} Testability;
Testability testability_of(Arena *a, Func *f);
// For the buffer at that position, in every statement.
bool is_wholly_testable(const Testability *t, int buffer);
// Likewise for a buffer that may be overwritten, together with all whose stores may do that.
bool can_test_stores_over(const Testability *t, int holder);

// Why the entry cannot test what a step in a region would take for granted.
typedef struct {
  Var *var;   // null if it can
  Var *other; // that `var`, whose range is unknown, may overlap; null if it may leave its rows
} Untestable;
Untestable find_untestable(const Testability *t, StmtList region);

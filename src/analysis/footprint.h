// Footprints: the cells of a variable that one execution of a region accesses.
//
// A region is a run of consecutive siblings in `f`. The expressions returned can be evaluated just
// before and just after it: they use symbols that are in scope there, and memory that the region
// does not write. They take for granted what is known there, and never divide by zero.
#pragma once

#include "ast/func.h"

// The target of a <ReduceTo> counts as both.
typedef enum { ACCESS_READS = 1, ACCESS_WRITES = 2, ACCESS_ALL = 3 } AccessKinds;

// One dimension. If any cell is accessed, origin <= begin <= subscript < end <= origin + extent.
typedef struct {
  // The tight range, such as io*6 and min(n, io*6 + 6), for the bounds of copy loops. It lies
  // within the declared extent, if there is one. Null if a side has no bound.
  Expr *begin, *end;
  // A simple window around it, such as io*6 and 6, for the shape of a copy. The extent is a
  // constant wherever one will do, and is never negative. Null if `begin` or `end` is.
  Expr *origin, *extent;
} Span;

typedef struct {
  bool is_empty;   // nothing is ever accessed; then no other field is set
  bool is_bounded; // every span has both sides
  Span *spans;     // one for each dimension
  // Null, or a condition that must be tested before the spans are used. When it is false, nothing
  // is accessed. It holds tests for NULL, and whether loops that the subscripts do not use make a
  // trip. It is left out where it would only say that some span is empty.
  Expr *guard;
  // Under the guard, every cell of the box is certain to be accessed.
  bool is_exact;
  // Otherwise, where it can be said: under the guard, a cell of the box is accessed if and only if
  // `member` holds, with its subscripts in place of the symbols `cell`. Null if that depends on
  // data.
  Expr *member;
  VarList cell;
  // Under the guard, every cell of the box may be read without a fault, accessed or not.
  bool is_readable;
} Footprint;

Footprint footprint_of(Arena *a, Func *f, StmtList region, Var *var, AccessKinds kinds);
// As footprint_of, but where data steers the subscripts of a buffer, statements that are to run
// just before the region find their range. They are added to `scan`. That happens if there would be
// no bounds otherwise, or if `must_read` is set and the box could not be copied.
Footprint footprint_by_scan(Tags *tags, Func *f, StmtList region, Var *var, AccessKinds kinds,
                            bool must_read, StmtList *scan);

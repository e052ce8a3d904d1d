// Tests that tell the interior of an iteration space from its edges.
//
// In a full tile, far from any border, every guard of an unrolled copy holds, every vector is full
// and every test for padding goes the same way. A few thresholds, tested once and further out, are
// enough to know all that. They are the statement's interior tests.
#pragma once

#include "lower/passes/thresholds.h"

typedef struct {
  ThresholdList tests;
  // Each threshold at which one more vector of a row starts to run, if the row is inside a loop.
  ThresholdList vector_counts;
} Interior;

// Adds the tests of a statement. They may use iterators that it declares.
void interior_add(Pass *p, Interior *interior, Stmt *s);
// Whether a vector loop tests or clamps its iterator, as for padding.
bool loop_has_boundaries(Arena *a, Stmt *loop);
// The list without the guards, masks and clamps that these thresholds decide.
StmtList thresholds_apply(Pass *p, ThresholdList known, StmtList list);

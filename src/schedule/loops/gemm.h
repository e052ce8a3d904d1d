// A nest of loops around `c += alpha * a * b`, seen as calls of CBLAS's matrix product.
#pragma once

#include "schedule/step.h"

typedef struct {
  StmtList written; // the loops as they stand, outermost first, and then the update
  StmtList loops;   // the same, rectangular and with steps of 1, turned to run up through memory
  Stmt *update;     // in those
  Stmt *product;    // the update without `alpha`
  Expr *a, *b, *c;  // loads
  Expr *alpha;
  Stmt *m, *n, *k; // the loops that one call covers; `m` or `n` is null for a vector
  StmtList joined; // further loops that it covers, each as more rows of one of those
} Gemm;

// Refuses a nest of another form. Statements between its loops are ignored.
Gemm gemm_recognise(Step *step, Stmt *loop);
// Chooses `m`, `n` and `k`. If no choice gives every operand a contiguous dimension, returns one
// that has none, and stores the loop along which it needs one.
Expr *gemm_choose_loops(Step *step, Gemm *g, Stmt **along);
// The <MatMul> for the chosen loops. Refuses if there is no CBLAS.
Stmt *gemm_call(Step *step, const Gemm *g, Tag *tag, Stmt *body);

// The chain rule within one statement, from the root of its value down to the leaves. Both modes
// use it: reverse mode adds each leaf's weight to that leaf's gradient, and forward mode sums the
// weights times the leaves' tangents.
#pragma once

#include "autodiff/diff.h"

typedef struct {
  Diff *diff;
  Stmt *stmt;
  const char *derivation;
  Expr *root, *result; // if the root's value is at hand, `result` loads it
  Var *sum;            // in forward mode, the scalar that branches add to
} Sweep;

// An active load or symbol, and the root's derivative with respect to it times the first weight.
typedef struct {
  Expr *leaf, *weight;
} Share;

typedef struct {
  StmtList temporaries; // which the rest read
  LIST(Share) shares;   // of the leaves that always count, each once
  StmtList branches;    // complete code for those that count under a condition
} Shares;

Shares sweep(const Sweep *sw, Expr *e, Expr *weight);
// The code for the shares and the branches.
StmtList shares_paid(const Sweep *sw, Shares found);
// In forward mode, the sum for the shares alone; null if there are none.
Expr *shares_total(const Sweep *sw, Shares found);

// The sums of a loop whose terms have a factor exp(x - m), for one variable m.
#pragma once

#include "schedule/step.h"

typedef struct {
  Var *var;
  Expr *power; // one of the exponentials, for its operator and type
} ScaledSum;

typedef struct {
  LIST(ScaledSum) sums;
  // The loop's body with only those sums. They read nothing that the body writes.
  StmtList terms;
} ScaledSums;

// Refuses if there are none, or if the loop does anything else with them.
ScaledSums scaled_sums_of(Step *step, Stmt *loop, Var *maximum);
// A scalar whose maximum is all that the first loop does with it, and that the second subtracts in
// an exponential; or null.
Var *running_maximum(Arena *a, Stmt *first, Stmt *second);

// What a price is for: a function, as it is scheduled so far, at typical sizes on a machine.
#pragma once

#include "arith/simplify.h"
#include "ast/func.h"
#include "support/map.h"
#include "target/target.h"

typedef struct {
  Arena *arena;
  Func *func;
  Target *target;
  unsigned fp; // the kernel's floating-point rules
  int threads;
  Map sizes;   // a parameter's typical value, as a double
  Map guessed; // the parameters that had no hint
} Scenario;

// Takes hints such as "m=512 n=64", which may be null, and guesses the other parameters.
void scenario_read_sizes(Scenario *sc, const char *hints);

// The statements from the root down to that one; none if it is gone.
StmtList scenario_path(const Scenario *sc, int id);

// The <For>s of a list that are in no other <For> of it.
StmtList outermost_loops(Arena *a, StmtList list);
bool loop_is_marked(Stmt *s);

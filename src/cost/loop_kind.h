#pragma once

#include "cost/scenario.h"

// What stops a loop's trips from running in any order, as far as some statements in it go.
typedef enum { LOOP_FREE, LOOP_REDUCES, LOOP_SERIAL } LoopKind;
// With an empty `part`, for the whole body. Scalars that a step would privatize do not count.
LoopKind loop_kind(const Scenario *sc, Stmt *loop, StmtList part);
// Whether no dependence among those statements, in a whole run of `outer`, joins different values
// of the loop's iterator. Then the loop can be moved outside `outer`, and be free there too.
bool loop_stays_free(const Scenario *sc, Stmt *loop, Stmt *outer, StmtList part);
// Whether a run of the loop loads none of the cells of the variable that it sums into.
bool loads_avoid_sums(const Scenario *sc, Stmt *loop, Var *var);

// What steps ask of the dependence analysis, and how they refuse when the answer is no.
#pragma once

#include "analysis/dependence.h"
#include "schedule/step.h"

// A dependence that stood in a step's way, and the program in which it was found.
typedef struct Clash {
  Func *func;
  Dependence dependence;
} Clash;

// Refuses with the status and description of a dependence in `step->func`. `note` may be null.
_Noreturn void refuse_dependence(Step *step, Dependence d, const char *note);
// Searches `step->func`, under the step's floating-point flags. If there is no such dependence, it
// requires that the accesses concerned be testable.
Dependence find_dependence(Step *step, DependenceQuery query);
void require_no_dependence(Step *step, DependenceQuery query, const char *note);
// For any step that changes the order of accesses in the region: refuses if the entry could not
// tell whether the arguments that it uses overlap.
void require_testable(Step *step, StmtList region);

// What would lift a dependence that is carried by the loop, as a note; or else `otherwise`.
const char *advice_for(Step *step, Stmt *loop, const Dependence *d, const char *otherwise);
// Gives each iteration of the loop its own scalars, where it can. Returns whether any moved.
bool step_privatize(Step *step, Stmt *loop);

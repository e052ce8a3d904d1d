// The parts of the pipeline step: a loop's body as operations, and the loops for their schedule.
#pragma once

#include "opsched/modulo.h"
#include "schedule/step.h"

typedef struct {
  Stmt *loop;
  StmtList locals;     // the declarations in its body
  StmtList operations; // its other statements, numbered as in `graph`
  Modulo *graph;       // in the step's scratch
} Pipeline;

// Gives each load that can be started early a statement of its own, and finds the dependences.
Pipeline pipeline_analyse(Step *step, Stmt *loop);
// Replaces the loop by fill, kernel and drain, which are the step's results. The schedule has been
// checked. `buffers` is how many copies each local array gets; 0 for as few as it needs.
void pipeline_generate(Step *step, const Pipeline *p, int buffers);

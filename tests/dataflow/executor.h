// Runs a dataflow graph in an order that only its edges constrain, so that a missing edge or state
// boundary shows as a wrong value.
#pragma once

#include "dataflow/graph.h"
#include "harness/trial.h"

// Fires each state's ready nodes, and each map's iterations, in random order. Fails for an access
// that the memlets around it do not cover, a volume that is wrong, and iterations of a map that
// touch one cell other than by reading it or through a reduction.
void execute(const ft_dataflow *flow, Trial *trial, Random *random);

// Validates the graph, in each of its forms, and executes it against the interpreter. `sizes` are
// as for trial_new, divided by semicolons.
void check_graphs(ft_program *program, const char *sizes);

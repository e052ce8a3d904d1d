// Finding a plan for a nest, and carrying it out.
#pragma once

#include "autosched/auto.h"
#include "cost/plan.h"

// The best plans that differ in their register tile's loops or in how far out they reach, best
// first.
typedef LIST(Plan) PlanList;
PlanList plan_search(const Auto *au, const Nest *nest, int first);
// Returns whether a tuner has chosen a neighbour of the plan. `name` tells this nest from others.
bool plan_vary(Auto *au, const Nest *nest, Plan *plan, const char *name);
// Tries the plan's steps. Adds the loops that it has made and settled to `finished`, and notes in
// the nest a stream that could not be packed.
bool plan_apply(Auto *au, const Nest *nest, const Plan *plan, IntList *finished);
// Sets `is_scaled` in the streams of a classified nest, and takes that work out of it.
void note_scalings(Arena *a, Nest *nest);

// Finding a plan for a nest, and carrying it out.
#pragma once

#include "autosched/auto.h"
#include "cost/plan.h"

// The best plans that differ in their register tile's loops or in how far out they reach, best
// first.
typedef LIST(Plan) PlanList;
PlanList plan_search(const Auto *au, const Nest *nest, int first);
// Tries the plan's steps. Adds the loops that it has made and settled to `finished`, and notes in
// the nest a stream that could not be packed.
bool plan_apply(Auto *au, const Nest *nest, const Plan *plan, IntList *finished);

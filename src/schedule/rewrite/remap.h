// What the steps that give loops new coordinates have in common.
#pragma once

#include "analysis/nest.h"
#include "schedule/step.h"

#include <ft/affine.h>

// Adds `offset`, which may use outer iterators, to a loop's iterator. Returns the loop.
Stmt *shift_loop(Step *step, Stmt *loop, Expr *offset);

// Leaves nothing between the loops from `outer` down to `inner`, and returns them. Statements there
// get loops of their own, and conditions move into the body.
StmtList make_bare_nest(Step *step, Stmt *outer, Stmt *inner);
// Likewise for `depth` loops from `outer` on; or, if that is 0, for those that stand alone.
StmtList nest_of_depth(Step *step, Stmt *outer, int64_t depth);

// Refuses unless the bounds of the nests are affine.
void require_regular_bounds(Step *step, const Remapping *r);
// Refuses if the maps would reverse a dependence. Otherwise replaces the nests by new loops, and
// makes results of those that all nests share. They are labelled `$NAME.K{L}`; or for two nests,
// `$NAME.fused.K{L0, L1}` and `$NAME.inner.K{L}`.
void apply_remapping(Step *step, Remapping *r, const char *name);

// For the public functions.
ft_nest nest_of_results(ft_schedule *s, StepResults results);

// Versions of a nest for the small sizes that no hint rules out.
#pragma once

#include "autosched/auto.h"

// If the trips of an outermost loop are guessed, gives it a plainly planned version for sizes up to
// `few`. Returns the ID of the loop that is left to plan.
int version_for_few_trips(Auto *au, Stmt *loop, int64_t few);

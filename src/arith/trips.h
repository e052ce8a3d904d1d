// A measure of a loop's work that can be computed before it starts.
#pragma once

#include "ast/func.h"

// About the most trips that the innermost loops of one run make in all, as a double. It is safe to
// evaluate just before the loop. A loop whose length cannot be told there counts as one trip.
Expr *innermost_trips(Arena *a, Stmt *loop);

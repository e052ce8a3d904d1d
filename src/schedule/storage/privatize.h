// Gives each iteration of a loop its own copy of a variable. That is legal where no iteration reads
// a value that it has not written itself, and it removes the dependences of mere reuse.
#pragma once

#include "ast/func.h"

// Moves inside the loop every scalar that is declared outside it and that each iteration writes
// before reading; a value that may be read afterwards is copied out by the last iteration. Other
// variables stay, and nothing is refused. The loop keeps its ID. Returns `f` if nothing moved.
Func *privatize_scalars(Arena *a, Func *f, int loop_id);

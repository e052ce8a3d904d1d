// C computes with bytes in int, and the front end compares in 64 bits for the analysis. Both waste
// the lanes of a vector.
#pragma once

#include "lower/low.h"

// Where a vector of integers is cut down, compared or converted, computes it in the narrowest lanes
// that give the same answer. Registers that this leaves unread are for prune_low to drop.
LowStmtList narrow_lanes(Arena *a, LowStmtList body);

// Our own vector forms of the functions that the speed of activations and softmax depends on.
#pragma once

#include "lower/low.h"

// The name of the routine for a LOW_OP on floats; null if there is none.
const char *math_routine_name(LowExpr *e);
// See VectorMath for its form. With `has_fma` it uses that operator.
LowFunc *math_routine(Arena *a, LowExpr *e, bool has_fma);

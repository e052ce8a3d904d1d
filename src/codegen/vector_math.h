// How a <math.h> function is applied to a vector or a scalar. Both back ends follow the one plan.
#pragma once

#include "lower/lower.h"
#include "support/map.h"
#include "target/target.h"

// With neither a routine nor a library function, libm's is called on each lane.
typedef struct {
  // To be inlined. Its parameters and result have the operands' type, and its body is a list of
  // LOW_LETs and one LOW_RETURN.
  LowFunc *routine;
  const char *library; // a function of libmvec,
  int library_lanes;   // on vectors of this many lanes, which may be more than the operands have
} VectorMath;

// For a LOW_OP on floats. `routines` keeps those already built, in `a`.
VectorMath vector_math(Arena *a, Map *routines, LowExpr *e, Target *target, const Lowered *module);
// The function of libm, such as "expf".
const char *libm_name(Arena *a, Op op, Type type);
// Null if the system has no such function.
void *libmvec_symbol(ft_context *ctx, const char *name);

// Seeded random kernels, as C text without #includes.
//
// A kernel takes the sizes `int64_t n, int64_t m` and then arrays with declared extents: const
// inputs `x0`, `x1`, ... and outputs `y0`, `y1`, ..., which it may also read. Every loop has a
// label `L1`, `L2`, ..., every `if` a label `I1`, ..., and every other statement but a declaration
// `S1`,
// .... It is defined for any sizes from 0 up, with the arguments that trial.h makes. Floats stay
// finite, and no branch depends on how they were rounded.
#pragma once

#include "support/arena.h"

#include <ft/types.h>

// Without any of these, a kernel is made of affine nests that schedules are likely to accept:
// imperfect, triangular, strided and downward, with reductions, temporaries, conditions, stencils,
// and nests that read what earlier ones wrote.
enum {
  RANDOM_INDIRECT = 1,   // subscripts and bounds from memory
  RANDOM_JUMPS = 2,      // while, do, break, continue and return
  RANDOM_CALLS = 4,      // helper functions, with slices and early returns
  RANDOM_INTEGERS = 8,   // every integer type and operator; it overrides `element`
  RANDOM_POINTERS = 16,  // flat arrays, pointers to rows, pointers that advance, memset
  RANDOM_COUNTERS = 32,  // iterators of other types or declared outside, and integer locals
  RANDOM_EVERYTHING = 63 // of which a seed then takes some
};

typedef struct {
  unsigned features;
  // Of the arrays: FT_F32, FT_F64, FT_U32 or FT_U64. By default the seed chooses.
  ft_type element;
  // Doubles only, and operations that are smooth in them, so finite differences give the gradient.
  bool differentiable;
  int statements;   // about how many assignments; 6 by default
  int depth;        // of loops; 3 by default
  const char *name; // "kernel" by default; it is also the prefix of the helpers
} RandomKernelOptions;

// `options` may be null.
const char *random_kernel(Arena *a, uint64_t seed, const RandomKernelOptions *options);

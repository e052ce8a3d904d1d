// Arguments for a trial run of a kernel. This part does not depend on Criterion.
#pragma once

#include "ast/func.h"
#include "support/number.h"

typedef struct {
  Func *func;
  Value *args, result;
  size_t *bytes; // of each array
} Trial;

// Integer scalars take the values named in `sizes` ("n=5 m=33"), or else awkward ones up to
// `largest`. Arrays end at a guard page, or start after one, and a bare pointer gets 256 KiB.
// Floats are small multiples of 1/4, so most sums are exact in any order. Integer arrays hold small
// values, valid as subscripts up to the least size; one whose name ends in "ptr" is sorted.
// Returns null if an extent is negative or too large.
Trial *trial_new(Arena *a, Func *f, Random *random, const char *sizes, int64_t largest);
// The same, but arrays of 8- and 16-bit integers hold any values, the least and greatest often.
Trial *trial_with_any_integers(Arena *a, Func *f, Random *random, const char *sizes);
Trial *trial_copy(Arena *a, const Trial *trial);
// Null if the arrays and results agree; else what differs.
const char *trial_compare(Arena *a, const Trial *expected, const Trial *actual, unsigned fp);
const char *trial_describe(Arena *a, const Trial *trial); // its scalars, as `sizes`

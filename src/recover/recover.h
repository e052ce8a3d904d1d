// Turns the flat subscripts of one-dimensional buffers into multidimensional ones, so that
// `a[i*lda + j]` schedules as `a[i][j]` does. Every address stays the same.
#pragma once

#include "ast/func.h"

Func *recover_dimensions(Arena *a, Func *original);

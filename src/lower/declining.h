// Kernels that leave the plain loops to their caller.
#pragma once

#include "lower/lower.h"

// Gives the module an entry whose result is 1 where its present one falls back, and else 0. Fails
// if a call can fail, since by then the kernel may have written something.
void return_whether_declined(Arena *a, Lowered *module);

// Cuts vectors down to the size of the machine's registers.
#pragma once

#include "lower/lower.h"

// The same module with no vector wider than `vector_bytes`. A mask counts as having lanes of
// `mask_bytes[log2(lanes)]`.
const Lowered *split_vectors(Arena *a, const Lowered *lowered, int vector_bytes,
                             const int *mask_bytes);

// Made-up values for one buffer.
#pragma once

#include "call/snapshot.h"
#include "measure/roles.h"
#include "support/number.h"

typedef struct {
  ft_call *call;
  Arena *arena;
  Random random;
  int64_t typical_size; // for an index that nothing bounds
  // Each try after the first keeps indices further from their bounds, and by the last all are 0.
  int attempt;
} Filler;

enum { LAST_ATTEMPT = 6 };

// Fills the buffer's cells in `memory`, as its role asks.
void fill_array(Filler *f, const Array *array, const Role *role, Memory memory);

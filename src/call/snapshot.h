// Copies of the memory that a call writes, to put back or to compare. Kernels always run on the
// arguments themselves, so overlaps and pointers inside structs stay as the caller made them.
#pragma once

#include "call/call.h"

typedef struct {
  const Array *array;
  Memory memory;
  char *copy;
} Saved;
typedef LIST(Saved) Snapshot;

// An entry for each buffer that is written, in order. The call must be prepared.
Snapshot snapshot_take(Arena *a, ft_call *call);
void snapshot_restore(Snapshot snapshot);
// Puts back only what the kernel also reads.
void snapshot_restore_inputs(Snapshot snapshot);
// A snapshot that is restored when `a` goes, after a failure too.
Snapshot snapshot_protect(Arena *a, ft_call *call);

// The cells of a buffer within some memory: all of it, or for a struct's field those listed.
typedef struct {
  int64_t count;
  const int64_t *offsets; // in elements; null if they count from 0
} Cells;
Cells array_cells(Arena *a, const ft_call *call, const Array *array, int64_t bytes);

// An array's memory. Behind an unchecked pointer, it is what the kernel accesses.
Memory reached_memory(ft_call *call, Array *array);

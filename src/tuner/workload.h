// A call's arguments, copied into a memory file for the worker, and the outputs that come back.
#pragma once

#include "call/snapshot.h"

#include <ft/compare.h>

typedef struct {
  const char *name;
  Type type;
  int64_t at; // in the arguments' bytes
  Cells cells;
} OutputPlace;

typedef struct {
  int file;
  char *mapped;
  size_t mapped_size;
  const char *outputs; // as the worker last left them
  LIST(OutputPlace) places;
  Type result;
  int threads;
  ft_compare_options tolerance; // less `fp`
  ft_kernel *reference;         // the unscheduled loops, strict and checked
  const char *sizes;            // "m=512 n=64", as hints
  const char *description;      // every scalar, and the size of every array
} Workload;

// It lasts as long as `a`, in whose context failures are reported.
const Workload *workload_new(Arena *a, ft_call *call, const char *const *libraries, int threads);

// outside.c: makes the kernel's outside functions known to `ctx`. Fails unless the libraries, which
// may be null, define them all.
void bind_outside_functions(ft_context *ctx, Func *f, const char *const *libraries);

// A stand-in for NVIDIA's driver, built as libcuda.so.1. It aborts at a call that the real one
// would refuse or that breaks its rules of order. It runs no device code, and only records
// launches. The host cannot touch its memory, and a copy to the host arrives only when the stream
// is awaited.
#pragma once

#include "runtime/gpu/driver.h"

#include <stdbool.h>
#include <stdint.h>

enum { CARDS = 2, MOST_POINTERS = 16 };

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  int card;
  CudaAddress pointers[MOST_POINTERS]; // those of its arguments that are in device memory
  int pointer_count;
} Launched;

typedef struct StandIn {
  // Set by a test.
  CudaStream stream; // that every call must name
  int capability;    // 80 at first
  long failing_call; // counted from 1 in `calls`; 0 for none
  CudaResult error;  // that it gives
  void (*on_launch)(const Launched *launch);
  // Kept by the driver.
  long calls, launches, waits, bytes_in, bytes_out, modules_loaded;
  const char *failed; // the function that got the error
  Launched last;
  int blocks, modules, retained[CARDS], depth; // what is held now; the last is of contexts
  // Memory for a test's own arrays, which is not among `blocks`; and the bytes behind an address.
  CudaAddress (*allocate)(int card, size_t size);
  void *(*bytes_at)(CudaAddress address, size_t size);
} StandIn;

// How a call is timed, in this process or in the tuner's worker.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  bool (*call)(void *data);    // false if it failed
  void (*restore)(void *data); // puts back what the call both reads and writes; null if nothing
  void *data;
} Timed;

// The mean seconds of that many calls, without the restoring. It stops at a failure.
double time_calls(Timed timed, int64_t calls);
// Sorts the values, and interpolates between them.
double quantile(double *values, int count, double fraction);

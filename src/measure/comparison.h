// Whether a kernel's outputs are those of its reference, as far as rounding lets one tell. It
// serves verification and the tuner, which run kernels in different ways.
#pragma once

#include "call/snapshot.h"

#include <ft/compare.h>

// What a run left in one buffer, or returned.
typedef struct {
  Type type;
  int64_t count;
  const char *data;
} Output;
typedef LIST(Output) Outputs;

Value output_element(Output output, int64_t i);
double output_number(Output output, int64_t i);

// One kernel's outputs under each way of rounding.
typedef struct {
  Outputs nearest, up, down;
} Roundings;

typedef struct {
  Arena *arena;
  Outputs expected, actual;
  ft_compare_options options;
  // Runs one side again under a mode of <fenv.h>. It uses one thread, since rounding is set for
  // each, and so that a race cannot pass for rounding. A run that fails gives no outputs.
  Outputs (*rerun)(void *data, bool reference, int rounding);
  void *data;
  bool has_rerun;
  LIST(Roundings) roundings;
  ft_agreement agreement; // `sensitive` and `unverified` are counted here
} Comparison;

// For a call that leaves so many floating-point elements.
ft_compare_options call_tolerance(ft_call *call, double elements);
// The elements of output k that differ by more than rounding explains.
ft_difference compare_output(Comparison *c, int k);

// Times kernels against each other. They take turns, a sample each, until each has had its time. A
// sample is as many calls as fill its part of that time, so the clock's grain does not show.
#include "call/snapshot.h"
#include "support/clock.h"

#include <math.h>
#include <stdlib.h>

enum { WANTED_SAMPLES = 31, MOST_SAMPLES = 101, FEWEST_SAMPLES = 3 };
// A call that takes this long has no start-up cost that matters, and one that takes the second is
// not repeated.
static const double needs_no_warming = 0.5, too_long_to_repeat = 10;

typedef struct {
  ft_call *call;
  Snapshot inputs;
  bool restores;
  double clock_cost; // of reading it once
  double budget;     // for each kernel
} Stopwatch;

typedef struct {
  const ft_kernel *kernel;
  ft_timing *timing;
  double samples[MOST_SAMPLES];
  double spent;
} Runner;

static double measure_clock(void) {
  double least = INFINITY;
  for (int k = 0; k < 100; k++) {
    double start = clock_seconds();
    least = fmin(least, clock_seconds() - start);
  }
  return least;
}

// The mean of that many calls.
static double time_calls(const Stopwatch *w, Runner *r, int64_t calls) {
  int64_t stretches = w->restores ? calls : 1;
  double total = 0;
  for (int64_t k = 0; k < stretches; k++) {
    snapshot_restore_inputs(w->inputs);
    double start = clock_seconds();
    for (int64_t i = 0; i < calls / stretches; i++)
      r->timing->used_fallback |= call_invoke(w->call, r->kernel, w->call->values).used_fallback;
    total += fmax(clock_seconds() - start - w->clock_cost, 1e-9);
  }
  return total / (double)calls;
}

static void take_sample(const Stopwatch *w, Runner *r) {
  double start = clock_seconds();
  r->samples[r->timing->samples++] = time_calls(w, r, r->timing->calls_per_sample);
  r->spent += clock_seconds() - start;
}

static void warm_up(const Stopwatch *w, Runner *r) {
  *r->timing = (ft_timing){.calls_per_sample = 1};
  take_sample(w, r);
  if (r->spent > needs_no_warming)
    return;
  double wanted = w->budget / WANTED_SAMPLES;
  for (int64_t calls = 1;; calls *= 2) {
    double start = clock_seconds();
    time_calls(w, r, calls);
    double taken = clock_seconds() - start;
    if (taken < wanted / 2)
      continue;
    *r->timing = (ft_timing){.calls_per_sample = (int64_t)ceil((double)calls * wanted / taken)};
    r->spent = 0;
    return;
  }
}

static double fraction_done(const Stopwatch *w, const Runner *r) {
  int samples = r->timing->samples;
  if (samples == MOST_SAMPLES || r->spent > fmax(too_long_to_repeat, w->budget))
    return 1;
  return fmin(fmin(r->spent / w->budget, (double)samples / FEWEST_SAMPLES), 1);
}

static int by_value(const void *x, const void *y) {
  return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

static double quantile(const Runner *r, double fraction) {
  double position = fraction * (r->timing->samples - 1), below = r->samples[(int)position];
  return below + (position - floor(position)) * (r->samples[(int)ceil(position)] - below);
}

static void summarize(Runner *r) {
  qsort(r->samples, r->timing->samples, sizeof *r->samples, by_value);
  r->timing->median = quantile(r, 0.5);
  r->timing->fastest = quantile(r, 0);
  r->timing->slowest = quantile(r, 1);
  r->timing->spread = (quantile(r, 0.75) - quantile(r, 0.25)) / r->timing->median;
}

ft_status ft_call_time(ft_call *call, ft_kernel *const *kernels, int count,
                       const ft_timing_options *options, ft_timing *timings) {
  if (!call)
    return FT_INVALID;
  GUARD(call->ctx, ft_error_status(call->ctx));
  call_prepare(call);
  if (count < 1 || !kernels || !timings)
    fail(call->ctx, FT_INVALID, "timing takes one kernel or more, and room for their timings");
  SCRATCH(a, call->ctx);
  ft_timing_options o = options ? *options : (ft_timing_options){0};
  Stopwatch w = {call, snapshot_protect(a, call), .clock_cost = measure_clock(),
                 .budget = o.seconds > 0 ? o.seconds : 0.5};
  EACH (saved, w.inputs)
    w.restores |= saved.array->is_read;
  Runner *runners = NEW_ARRAY(a, Runner, count);
  for (int k = 0; k < count; k++) {
    call_require_kernel(call, kernels[k]);
    runners[k] = (Runner){kernels[k], &timings[k]};
    warm_up(&w, &runners[k]);
  }
  for (double least_done = 0; least_done < 1;) {
    least_done = 1;
    for (Runner *r = runners; r < runners + count; r++) {
      if (fraction_done(&w, r) < 1)
        take_sample(&w, r);
      least_done = fmin(least_done, fraction_done(&w, r));
    }
    if (o.progress)
      o.progress(o.user, least_done);
  }
  for (int k = 0; k < count; k++)
    summarize(&runners[k]);
  return FT_OK;
}

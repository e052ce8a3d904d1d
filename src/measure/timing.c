// Times kernels against each other. They take turns, a sample each, until each has had its time. A
// sample is as many calls as fill its part of that time, so the clock's grain does not show.
#include "call/snapshot.h"
#include "measure/card_copy.h"
#include "measure/stopwatch.h"
#include "runtime/kernel.h"
#include "support/clock.h"
#include "support/number.h"

#include <math.h>

enum { WANTED_SAMPLES = 31, MOST_SAMPLES = 101, FEWEST_SAMPLES = 3 };
// A call that takes this long has no start-up cost that matters, and one that takes the second is
// not repeated.
static const double needs_no_warming = 0.5, too_long_to_repeat = 10;

typedef struct {
  ft_call *call;
  Snapshot inputs;
  bool restores;
  double budget; // for each kernel
} Stopwatch;

typedef struct {
  const Stopwatch *watch;
  const ft_kernel *kernel;
  ft_timing *timing;
  double samples[MOST_SAMPLES];
  double spent;
  CardCopy *card; // with the tensors, if the kernel runs there
  Value *values;
} Runner;

static bool call_once(void *runner) {
  Runner *r = runner;
  ft_call *call = r->watch->call;
  r->timing->used_fallback |= call_invoke(call, r->kernel, r->values).used_fallback;
  if (r->card)
    card_copy_wait(r->card);
  return true;
}

static void send_tensors(const Runner *r, bool all) {
  const ft_call *call = r->watch->call;
  for (int i = 0; r->card && i < call->func->params.count; i++) {
    const Argument *argument = &call->arguments[i];
    if (r->values[i].u != call->values[i].u && (all || (argument->is_read && argument->is_written)))
      card_copy_put(r->card, (int64_t)(r->values[i].u - r->card->base), call->values[i].p,
                    argument->bytes);
  }
}

static void move_to_card(Arena *a, Runner *r) {
  enum { ALIGNMENT = 256 };
  const ft_call *call = r->watch->call;
  int count = call->func->params.count;
  int64_t *starts = NEW_ARRAY(a, int64_t, count + 1);
  for (int i = 0; i < count; i++)
    starts[i + 1] =
        starts[i] +
        (ft_call_tensor(call, i) ? ceil_div(call->arguments[i].bytes, ALIGNMENT) * ALIGNMENT : 0);
  r->card = card_copy_new(a, starts[count]);
  r->values = arena_copy(a, call->values, count + 1, sizeof(Value));
  for (int i = 0; i < count; i++)
    if (starts[i + 1] > starts[i])
      r->values[i].u = r->card->base + starts[i];
  send_tensors(r, true);
}

static void restore_inputs(void *runner) {
  snapshot_restore_inputs(((Runner *)runner)->watch->inputs);
  send_tensors(runner, false);
}

static double mean_seconds(Runner *r, int64_t calls) {
  return time_calls((Timed){call_once, r->watch->restores ? restore_inputs : NULL, r}, calls);
}

static void take_sample(Runner *r) {
  double start = clock_seconds();
  r->samples[r->timing->samples++] = mean_seconds(r, r->timing->calls_per_sample);
  r->spent += clock_seconds() - start;
}

static void warm_up(const Stopwatch *w, Runner *r) {
  *r->timing = (ft_timing){.calls_per_sample = 1};
  take_sample(r);
  if (r->spent > needs_no_warming)
    return;
  double wanted = w->budget / WANTED_SAMPLES;
  for (int64_t calls = 1;; calls *= 2) {
    double start = clock_seconds();
    mean_seconds(r, calls);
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

static void summarize(Runner *r) {
  ft_timing *t = r->timing;
  t->median = quantile(r->samples, t->samples, 0.5);
  t->fastest = r->samples[0];
  t->slowest = r->samples[t->samples - 1];
  t->spread =
      (quantile(r->samples, t->samples, 0.75) - quantile(r->samples, t->samples, 0.25)) / t->median;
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
  Stopwatch w = {call, snapshot_protect(a, call), .budget = o.seconds > 0 ? o.seconds : 0.5};
  EACH (saved, w.inputs)
    w.restores |= saved.array->is_read;
  Runner *runners = NEW_ARRAY(a, Runner, count);
  for (int k = 0; k < count; k++) {
    call_require_kernel(call, kernels[k]);
    runners[k] = (Runner){&w, kernels[k], &timings[k], .values = call->values};
    if (kernels[k]->options.device == FT_DEVICE_EMULATOR)
      fail(call->ctx, FT_UNSUPPORTED, "the emulator's times say nothing of a card's");
    if (kernel_runs_on_card(kernels[k]))
      move_to_card(a, &runners[k]);
    warm_up(&w, &runners[k]);
  }
  for (double least_done = 0; least_done < 1;) {
    least_done = 1;
    for (Runner *r = runners; r < runners + count; r++) {
      if (fraction_done(&w, r) < 1)
        take_sample(r);
      least_done = fmin(least_done, fraction_done(&w, r));
    }
    if (o.progress)
      o.progress(o.user, least_done);
  }
  for (int k = 0; k < count; k++)
    summarize(&runners[k]);
  return FT_OK;
}

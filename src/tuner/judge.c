// Outputs are compared as verification compares them.
//
// A machine's speed wanders, so a time is only ever compared with one taken next to it.
#include "tuner/judge.h"
#include "measure/stopwatch.h"
#include "support/clock.h"

#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FAIR_ROUNDS = 5, MOST_ROUNDS = 63 };
static const double sample_seconds = 0.004;
// How far off one round's ratio may be.
static const double doubt = 0.15;

static int output_count(const Workload *w) {
  return w->places.count + (w->result != FT_VOID);
}

static OutputPlace output_place(const Workload *w, int k) {
  return k < w->places.count ? w->places.at[k] : (OutputPlace){"the result", w->result, -1, {1}};
}

static size_t output_bytes(Output output) {
  return output.count * ft_type_size(output.type);
}

// Copies what the last run left, with the cells of each output next to each other.
static Outputs collect(Arena *a, const Workload *w, const Run *run) {
  Outputs outputs = {0};
  for (int k = 0; k < output_count(w); k++) {
    OutputPlace place = output_place(w, k);
    size_t size = ft_type_size(place.type);
    const char *base = place.at < 0 ? (const char *)&run->returned : w->outputs + place.at;
    char *cells = arena_copy(a, base, place.cells.count, size);
    for (int64_t i = 0; i < place.cells.count && place.cells.offsets; i++)
      memcpy(cells + i * size, base + place.cells.offsets[i] * size, size);
    PUSH(a, outputs, (Output){place.type, place.cells.count, cells});
  }
  return outputs;
}

Run judge_adopt(Judge *j, const ft_kernel *kernel, double limit) {
  Run run = worker_run(j->worker, kernel, (Request){0}, limit);
  if (run.result)
    return run;
  j->oracle = kernel;
  j->oracle_seconds = run.seconds;
  j->expected = collect(j->arena, j->worker->workload, &run);
  j->accepted = NEW_ARRAY(j->arena, void *, j->expected.count);
  for (int k = 0; k < j->expected.count; k++)
    j->accepted[k] =
        arena_copy(j->arena, j->expected.at[k].data, output_bytes(j->expected.at[k]), 1);
  return run;
}

typedef struct {
  Judge *judge;
  Arena *arena;
  const ft_kernel *kernel;
  double seconds;
  bool was_cut_short;
} Check;

static Outputs run_rounding(void *check, bool reference, int mode) {
  Check *c = check;
  Judge *j = c->judge;
  Outputs fresh = {0}, *outputs = !reference ? &fresh : mode == FE_UPWARD ? &j->up : &j->down;
  if (outputs->count)
    return *outputs;
  const Workload *w = j->worker->workload;
  double limit = 2 + 2 * w->threads * (reference ? j->oracle_seconds : c->seconds);
  Run run = worker_run(j->worker, reference ? j->oracle : c->kernel,
                       (Request){.sets_rounding = true, .rounding = mode}, limit);
  c->was_cut_short |= run.was_cut_short;
  if (!run.result)
    *outputs = collect(reference ? j->arena : c->arena, w, &run);
  return *outputs;
}

Run judge_check(Judge *j, const ft_kernel *kernel, double limit) {
  const Workload *w = j->worker->workload;
  Run run = worker_run(j->worker, kernel, (Request){0}, limit);
  if (run.result)
    return run;
  SCRATCH(a, arena_context(j->arena));
  Check check = {j, a, kernel, run.seconds};
  Comparison c = {a, j->expected, collect(a, w, &run), w->tolerance, run_rounding, &check};
  c.options.fp = j->fp;
  for (int k = 0; k < c.actual.count && !run.result; k++) {
    size_t bytes = output_bytes(c.actual.at[k]);
    if (!bytes || !memcmp(c.actual.at[k].data, j->accepted[k], bytes))
      continue;
    ft_difference d = compare_output(&c, k);
    if (!d.count) {
      memcpy(j->accepted[k], c.actual.at[k].data, bytes);
      continue;
    }
    run.result = FT_TRIAL_WRONG;
    run.was_cut_short = check.was_cut_short;
    snprintf(run.reason, sizeof run.reason, "element %zu of %.100s is %.9g, and should be %.9g",
             d.first, output_place(w, k).name, output_number(c.actual.at[k], (int64_t)d.first),
             output_number(c.expected.at[k], (int64_t)d.first));
  }
  return run;
}

double judge_time_limit(const Judge *j) {
  return 1 + 4 * j->usual_seconds;
}

Duel judge_duel(Judge *j, const ft_kernel *kernel, const ft_kernel *rival, double rival_seconds,
                int least, int most, double to_beat) {
  Duel duel = {0};
  double ratios[MOST_ROUNDS], times[MOST_ROUNDS];
  // Restoring the arguments takes time too, so a tiny kernel is not called without end.
  Request request = {.calls = (int64_t)fmin(ceil(sample_seconds / rival_seconds), 20000)};
  while (duel.rounds < most && duel.rounds < MOST_ROUNDS &&
         (duel.rounds < least || duel.ratio < to_beat * (1 + doubt / pow(duel.rounds, 2)))) {
    double seconds[2];
    for (int turn = 0; turn < 2; turn++) {
      bool is_rival = turn == duel.rounds % 2;
      duel.run = worker_run(j->worker, is_rival ? rival : kernel, request, judge_time_limit(j));
      if (duel.run.result)
        return duel;
      seconds[is_rival] = duel.run.seconds;
    }
    duel.wins += seconds[0] < seconds[1];
    ratios[duel.rounds] = seconds[0] / seconds[1];
    times[duel.rounds++] = seconds[1];
    duel.ratio = quantile(ratios, duel.rounds, 0.5);
    duel.rival_seconds = quantile(times, duel.rounds, 0.5);
    if (j->hurry_at && duel.rounds >= FAIR_ROUNDS && clock_seconds() > j->hurry_at)
      break;
  }
  return duel;
}

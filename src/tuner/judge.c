// Outputs are held to ft_compare. That knows nothing of a badly conditioned kernel, so where it
// objects, the oracle runs again rounding upward, and differences of that size are let through.
//
// A machine's speed wanders, so a time is only ever compared with one taken next to it.
#include "tuner/judge.h"
#include "support/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FAIR_ROUNDS = 5, MOST_ROUNDS = 63, ROUNDING_MARGIN = 4 };
static const double sample_seconds = 0.004;
// How far off one round's ratio may be.
static const double doubt = 0.15;

static int output_count(const Workload *w) {
  return w->places.count + (w->result != FT_VOID);
}

static OutputPlace output_place(const Workload *w, int k) {
  return k < w->places.count ? w->places.at[k] : (OutputPlace){"the result", w->result, -1, {1}};
}

static size_t output_bytes(const Workload *w, int k) {
  OutputPlace place = output_place(w, k);
  return place.cells.count * ft_type_size(place.type);
}

// The cells of an output of the last run, next to each other.
static const void *output_cells(Arena *a, const Workload *w, int k, const Run *run) {
  OutputPlace place = output_place(w, k);
  if (place.at < 0)
    return &run->returned;
  if (!place.cells.offsets)
    return w->outputs + place.at;
  size_t size = ft_type_size(place.type);
  char *cells = arena_alloc(a, place.cells.count, size);
  for (int64_t i = 0; i < place.cells.count; i++)
    memcpy(cells + i * size, w->outputs + place.at + place.cells.offsets[i] * size, size);
  return cells;
}

Run judge_adopt(Judge *j, const ft_kernel *kernel, double limit) {
  const Workload *w = j->worker->workload;
  Run run = worker_run(j->worker, kernel, (Request){0}, limit);
  if (run.result)
    return run;
  j->oracle = kernel;
  j->oracle_seconds = run.seconds;
  j->expected = NEW_ARRAY(j->arena, const void *, output_count(w));
  j->accepted = NEW_ARRAY(j->arena, void *, output_count(w));
  for (int k = 0; k < output_count(w); k++) {
    size_t bytes = output_bytes(w, k);
    j->expected[k] = arena_copy(j->arena, output_cells(j->arena, w, k, &run), bytes, 1);
    j->accepted[k] = arena_copy(j->arena, j->expected[k], bytes, 1);
  }
  return run;
}

static ft_difference difference(const Judge *j, int k, const void *cells) {
  const Workload *w = j->worker->workload;
  OutputPlace place = output_place(w, k);
  ft_compare_options tolerance = w->tolerance;
  tolerance.fp = j->fp;
  ft_difference found = {0};
  ft_compare(place.type, j->expected[k], cells, place.cells.count, &tolerance, &found);
  return found;
}

// False if that could not be done. It overwrites the outputs of the last run.
static bool measure_rounding(Judge *j) {
  const Workload *w = j->worker->workload;
  double limit = 2 + 2 * w->threads * j->oracle_seconds;
  Run run = worker_run(j->worker, j->oracle, (Request){.rounds_up = true}, limit);
  if (run.result)
    return false;
  SCRATCH(a, arena_context(j->arena));
  j->rounding = NEW_ARRAY(j->arena, ft_difference, output_count(w));
  for (int k = 0; k < output_count(w); k++)
    j->rounding[k] = difference(j, k, output_cells(a, w, k, &run));
  return true;
}

static bool rounding_explains(Judge *j, int k, ft_difference d) {
  if ((j->fp & FT_FP_STRICT) == FT_FP_STRICT || (!j->rounding && !measure_rounding(j)))
    return false;
  return d.count <= ROUNDING_MARGIN * j->rounding[k].count &&
         d.worst <= ROUNDING_MARGIN * j->rounding[k].worst;
}

Run judge_check(Judge *j, const ft_kernel *kernel, double limit) {
  const Workload *w = j->worker->workload;
  Run run = worker_run(j->worker, kernel, (Request){0}, limit);
  if (run.result)
    return run;
  SCRATCH(a, arena_context(j->arena));
  ft_difference *found = NEW_ARRAY(a, ft_difference, output_count(w));
  for (int k = 0; k < output_count(w); k++) {
    const void *cells = output_cells(a, w, k, &run);
    size_t bytes = output_bytes(w, k);
    if (!bytes || !memcmp(cells, j->accepted[k], bytes))
      continue;
    found[k] = difference(j, k, cells);
    if (!found[k].count)
      memcpy(j->accepted[k], cells, bytes);
  }
  for (int k = 0; k < output_count(w) && !run.result; k++) {
    if (!found[k].count || rounding_explains(j, k, found[k]))
      continue;
    run.result = FT_TRIAL_WRONG;
    run.was_cut_short = !j->rounding && worker_is_out_of_time(j->worker);
    snprintf(run.reason, sizeof run.reason, "element %zu of %.100s is %.9g, and should be %.9g",
             found[k].first, output_place(w, k).name, found[k].actual, found[k].expected);
  }
  return run;
}

double judge_time_limit(const Judge *j) {
  return 1 + 4 * j->usual_seconds;
}

static int by_size(const void *x, const void *y) {
  return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

double median(double *values, int count) {
  qsort(values, count, sizeof *values, by_size);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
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
    duel.ratio = median(ratios, duel.rounds);
    duel.rival_seconds = median(times, duel.rounds);
    if (j->hurry_at && duel.rounds >= FAIR_ROUNDS && clock_seconds() > j->hurry_at)
      break;
  }
  return duel;
}

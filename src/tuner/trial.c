// One trial: build the schedule and compile it here, then check it and time it in the worker.
#include "measure/stopwatch.h"
#include "tuner/tuner.h"

#include <math.h>
#include <string.h>

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 11, RECENT_DUELS = 9, DUEL_EVERY = 4 };
// The unscheduled loops may take this part of the budget, or this many seconds if that is more.
static const double reference_share = 0.1, reference_seconds = 0.5;
// A first call that is this much slower than the best, even allowing for cold caches, is enough.
static const double hopeless_ratio = 1.2, cold_seconds = 0.01;
// How long a promising candidate is timed for, if that allows its least rounds.
static const double duel_seconds = 0.25;
// How much the times of one kernel differ on a quiet machine.
static const double usual_spread = 1.1;
// Timing beside a slow yardstick wastes the budget, but each change of it adds its error.
static const double new_yardstick_ratio = 0.6;
// The price of a change that is refused, or makes no difference to the steps.
static const double useless_ratio = 1000;

static _Noreturn void give_up_on(const Tuner *t, const char *what, const Run *run) {
  ft_status status = run->failure.status             ? run->failure.status
                     : run->result == FT_TRIAL_WRONG ? FT_MISMATCH
                                                     : FT_INVALID;
  fail_at(t->ctx, status, run->failure.place, "%s %s on these arguments: %s", what,
          run->result == FT_TRIAL_CRASHED ? "crashed" : "failed", run->reason);
}

bool run_start(Tuner *t, Point point) {
  Judge *j = &t->judge;
  double limit = fmax(reference_share * t->options.budget, reference_seconds);
  Run run = judge_adopt(j, j->worker->workload->reference, limit);
  if (run.result && run.result != FT_TRIAL_TIMED_OUT)
    give_up_on(t, "the unscheduled loops", &run);
  if (run.was_cut_short)
    return false;
  t->report.checked_against_start = run.result != FT_TRIAL_TIMED;
  run = run.result ? judge_adopt(j, t->start, INFINITY) : judge_check(j, t->start, INFINITY);
  if (!run.result) {
    j->usual_seconds = t->report.start_seconds = run.seconds;
    // The first call paid for cold caches, so the second duel has better counts than the first.
    for (int duels = run.seconds < cold_seconds ? 2 : 1; duels > 0 && !run.result; duels--) {
      int rounds = run.seconds < 0.1 ? LEAST_ROUNDS : 1;
      Duel duel = judge_duel(j, t->start, t->start, t->report.start_seconds, rounds, rounds, 0);
      run = duel.run;
      t->report.start_seconds = run.result ? t->report.start_seconds : duel.rival_seconds;
    }
  }
  if (run.result == FT_TRIAL_TIMED_OUT)
    return false;
  if (run.result)
    give_up_on(t, "the starting point", &run);
  PUSH(t->arena, t->yardstick_seconds, t->report.start_seconds);
  history_add(t, (TuneTrial){.seconds = t->report.start_seconds,
                             .cost = 1,
                             .point = point,
                             .script = ft_kernel_log(t->start)});
  return true;
}

static double usual_yardstick_seconds(const Tuner *t) {
  double recent[RECENT_DUELS];
  int count = t->yardstick_seconds.count < RECENT_DUELS ? t->yardstick_seconds.count : RECENT_DUELS;
  memcpy(recent, &LAST(t->yardstick_seconds) + 1 - count, count * sizeof *recent);
  return quantile(recent, count, 0.5);
}

// Sets the trial's cost, unless the run that it returns failed.
static Run measure(Tuner *t, const ft_kernel *kernel, TuneTrial *trial) {
  Judge *j = &t->judge;
  double to_beat = t->best_cost / t->yardstick_cost, usual = usual_yardstick_seconds(t);
  Run run = judge_check(j, kernel, judge_time_limit(j));
  if (run.result)
    return run;
  // Now and then the yardstick runs regardless, in case it is the machine that has slowed.
  double hopeless = hopeless_ratio * (t->trials.count % DUEL_EVERY ? 1 : 2);
  if (run.seconds > hopeless * to_beat * usual + cold_seconds) {
    trial->cost = run.seconds / usual * t->yardstick_cost;
    return run;
  }
  double most = fmin(fmax(duel_seconds / (2 * usual), LEAST_ROUNDS), MOST_ROUNDS);
  Duel duel = judge_duel(j, kernel, t->yardstick, usual, 1, (int)most, to_beat);
  if (duel.run.result)
    return duel.run;
  // A win over a yardstick that was held up would lead the whole search astray.
  double delay = duel.ratio < to_beat ? fmax(duel.rival_seconds / usual / usual_spread, 1) : 1;
  trial->cost =
      fmin(duel.ratio * delay, fmax(duel.ratio, to_beat * usual_spread)) * t->yardstick_cost;
  PUSH(t->arena, t->yardstick_seconds, duel.rival_seconds);
  return duel.run;
}

static void adopt_yardstick(Tuner *t, Arena *owner, ft_kernel *kernel, double cost) {
  double seconds = usual_yardstick_seconds(t) * cost / t->yardstick_cost;
  arena_hold(t->arena, owner);
  t->yardstick = kernel;
  t->yardstick_cost = cost;
  t->yardstick_seconds.count = 0;
  PUSH(t->arena, t->yardstick_seconds, seconds);
}

typedef struct {
  double seconds; // 0 if a step was refused
  uint64_t steps;
} Priced;

static Priced price_of(Tuner *t, Point point) {
  const void *key = hash_as_key(point_hash(point));
  if (!map_get(&t->prices, key)) {
    SCRATCH(a, t->ctx);
    Candidate c = candidate_schedule(t, a, point, true);
    const char *script = c.built.program ? c.built.program->script : NULL;
    t->pricing_seconds += c.seconds;
    map_put(t->arena, &t->prices, key,
            MAKE(t->arena, Priced, c.built.price, steps_hash(script ? script : "")));
  }
  return *(const Priced *)map_get(&t->prices, key);
}

bool price_a_change(Tuner *t) {
  SCRATCH(a, t->ctx);
  Point parent;
  Decision change;
  if (!search_find_unpriced(&t->search, &parent, &change))
    return false;
  Priced before = price_of(t, point_with(a, parent, (Decision){change.name})),
         after = price_of(t, point_with(a, parent, change));
  bool is_other = after.seconds > 0 && after.steps != before.steps;
  search_note_price(&t->search, change,
                    !is_other        ? useless_ratio
                    : before.seconds ? after.seconds / before.seconds
                                     : 1);
  return true;
}

void run_trial(Tuner *t, Point wanted) {
  SCRATCH(a, t->ctx);
  Candidate c = candidate_schedule(t, a, wanted, false);
  ft_program *program = c.built.program;
  TuneTrial trial = {
      FT_TRIAL_REFUSED, .cost = INFINITY, .point = point_copy(t->arena, c.built.point),
      .script = program && program->script ? arena_string(t->arena, program->script) : ""};
  const double *known = program ? history_cost(t, trial.script) : NULL;
  if (known) {
    search_observe_twin(&t->search, trial.point, *known);
    return;
  }
  // One decision may take others away, and leave a point that another rank is timing.
  if (program && !search_owns(&t->search, trial.point))
    return;
  if (program)
    candidate_compile(t, a, &c);
  if (c.kernel) {
    Run run = measure(t, c.kernel, &trial);
    if (run.was_cut_short)
      return;
    trial.result = run.result;
    trial.reason = arena_string(t->arena, run.reason);
    trial.seconds = trial.cost * t->report.start_seconds;
  } else if (!c.took_too_long) {
    trial.reason = arena_string(t->arena, ft_error_reason(t->ctx));
  } else if (worker_is_out_of_time(t->judge.worker)) {
    return;
  } else {
    trial.result = FT_TRIAL_TIMED_OUT;
    trial.reason = "it took too long to compile";
  }
  if (trial.cost < t->best_cost)
    t->best_build_seconds = c.seconds;
  if (trial.cost < new_yardstick_ratio * t->yardstick_cost)
    adopt_yardstick(t, a, c.kernel, trial.cost);
  history_add(t, trial);
}

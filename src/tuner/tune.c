// ft_tune: the starting point, then trials until the budget is nearly spent, then the final.
#include "runtime/gpu/binding.h"
#include "runtime/gpu/driver.h"
#include "runtime/options.h"
#include "support/clock.h"
#include "tuner/tuner.h"

#include <math.h>

enum { DEFAULT_BUDGET = 60 };
// In seconds: the most that the final takes, and what it takes after a stop.
static const double longest_final = 6, hurried_final = 0.5;
// Pricing may take this part of the budget at once, and this part of the time from then on.
static const double first_pricing = 0.1, later_pricing = 0.2;

struct ft_tuning {
  Arena *arena;
  const char *function, *script, *plot;
  TuneTrialList trials; // only their results and costs
  ft_tune_report report;
};

static Point explore_point(void *tuner, Point point) {
  Tuner *t = tuner;
  SCRATCH(a, t->ctx);
  return point_copy(t->arena, space_build(&t->space, a, point, false).point);
}

static void read_options(Tuner *t, const ft_tune_options *options) {
  ft_tune_options *o = &t->options;
  *o = options ? *options : (ft_tune_options){0};
  if (!(o->budget >= 0) || o->max_trials < 0)
    fail(t->ctx, FT_INVALID, "the options `budget` and `max_trials` must not be negative");
  o->budget = o->budget ? o->budget : DEFAULT_BUDGET;
  o->compile = options_copy(t->arena, &o->compile);
  if (o->compile.device == FT_DEVICE_EMULATOR)
    fail(t->ctx, FT_UNSUPPORTED,
         "the emulator's times say nothing of a card's; tune for the device `cuda`");
  if (o->compile.device == FT_DEVICE_CUDA && *cuda_driver()->flaw)
    fail(t->ctx, FT_UNSUPPORTED, "%s", cuda_driver()->flaw);
  if (o->compile.device == FT_DEVICE_CUDA && !o->compile.gpu)
    o->compile.gpu = gpu_at_hand();
}

static void set_up(Tuner *t, ft_program *program, ft_call *call) {
  Arena *a = t->arena;
  const ft_tune_options *o = &t->options;
  if (call->func != program->original)
    fail(t->ctx, FT_INVALID, "the call was made for another program than '%s'",
         program->func->name);
  bind_outside_functions(t->ctx, program->original, o->libraries);
  ft_options first_steps = o->compile;
  first_steps.schedule = NULL;
  first_steps.script = o->compile.script ? o->compile.script : "";
  ft_program *base = plan_schedule(a, program, &first_steps);
  t->plain = program_share(a, program);
  *t->plain = (ft_program){t->plain->arena, program->original, program->original, program->fp};
  const Workload *workload = workload_new(a, call, o->libraries, t->cpus.threads);
  t->space = space_new(a, base, &o->compile, workload->sizes, workload->threads);
  t->judge = (Judge){a, worker_new(a, o->worker, workload), program->fp | o->compile.fp};
  t->judge.worker->options = o;
  t->judge.worker->cpus = &t->cpus;
  t->search = (Search){a,
                       hash_mix(o->seed, t->peers->rank),
                       o->at_random,
                       .sharers = 1,
                       .explore = explore_point,
                       .data = t};
  t->best_cost = t->yardstick_cost = 1;
}

static double final_seconds(const Tuner *t) {
  double wanted = fmax(fmin(0.15 * t->options.budget, longest_final), 16 * t->report.start_seconds);
  return fmin(wanted, t->options.budget / 2);
}

static bool has_time_to_price(const Tuner *t) {
  return !t->options.at_random &&
         t->pricing_seconds <
             first_pricing * t->options.budget + later_pricing * (clock_seconds() - t->began);
}

static void run_trials(Tuner *t) {
  Worker *worker = t->judge.worker;
  worker->deadline = t->began + t->options.budget - final_seconds(t);
  for (int made = 0; !t->options.max_trials || made < t->options.max_trials;) {
    history_catch_up(t, false);
    // The final compiles the best once more.
    if (worker_is_out_of_time(worker) || clock_seconds() + t->best_build_seconds > worker->deadline)
      return;
    SCRATCH(a, t->ctx);
    cpus_take_turn(a, &t->cpus, worker->deadline);
    if (has_time_to_price(t) && price_a_change(t))
      continue;
    Point point;
    if (!search_propose(&t->search, a, &point)) {
      t->report.was_exhausted = true;
      return;
    }
    int before = t->trials.count;
    run_trial(t, point);
    made += t->trials.count - before;
  }
}

static bool time_start(Tuner *t, Point point) {
  SCRATCH(turn, t->ctx);
  cpus_take_turn(turn, &t->cpus, t->began + t->options.budget);
  // However small the budget, the start gets a moment, so that a kernel that fails is reported.
  t->judge.worker->deadline = fmax(t->began + t->options.budget, clock_seconds() + 2);
  return run_start(t, point);
}

static const char *run_final(Tuner *t) {
  SCRATCH(turn, t->ctx);
  double seconds = t->report.was_stopped ? hurried_final : final_seconds(t);
  cpus_take_turn(turn, &t->cpus, clock_seconds() + seconds);
  return choose_winner(t, seconds);
}

static const char *search_and_choose(Tuner *t) {
  Worker *worker = t->judge.worker;
  double began = clock_seconds();
  Built start = space_build(&t->space, t->arena, (Point){0}, false);
  if (!start.program || !(t->start = compile_candidate(t, t->arena, start.program, "")))
    fail_again(t->ctx);
  t->start_build_seconds = t->best_build_seconds = clock_seconds() - began;
  t->yardstick = t->start;
  search_observe(&t->search, start.point, 1);
  history_open(t, ft_kernel_log(t->start));
  bool has_started = time_start(t, start.point);
  if (has_started)
    run_trials(t);
  t->report.was_stopped = worker_must_stop(worker);
  t->report.best_seconds = t->report.start_seconds;
  history_catch_up(t, true);
  worker->deadline = INFINITY;
  worker->options = NULL;
  const char *script = ft_kernel_log(t->start);
  if (has_started && t->report.is_leader)
    script = run_final(t);
  return share_winner(t, script);
}

ft_tuning *ft_tune(ft_program *program, ft_call *call, const ft_tune_options *options) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  REQUIRE(ctx, call);
  SCRATCH(scratch, ctx);
  Tuner *t = MAKE(scratch, Tuner, scratch, ctx, .began = clock_seconds());
  read_options(t, options);
  t->peers = peers_join(scratch, t->options.use_mpi, t->options.worker);
  t->report.rank = t->peers->rank;
  t->cpus = cpus_choose(scratch, t->options.compile.threads, t->options.use_mpi);
  if (t->options.use_mpi) // so that `cores` in a script is not the launcher's choice either
    t->options.compile.threads = t->cpus.threads;
  set_up(t, program, call);
  const char *script = search_and_choose(t);
  t->report.elapsed = clock_seconds() - t->began;
  Arena *a = arena_new(ctx);
  ft_tuning *tuning = MAKE(a, ft_tuning, a, arena_string(a, program->func->name),
                           arena_string(a, script), .report = t->report);
  EACH (trial, t->trials)
    PUSH(a, tuning->trials, (TuneTrial){trial.result, .cost = trial.cost});
  ft_error_clear(ctx); // of refused candidates
  return tuning;
}

void ft_tuning_free(ft_tuning *tuning) {
  if (tuning)
    arena_release(tuning->arena);
}

const char *ft_tuning_script(const ft_tuning *tuning) {
  return tuning ? tuning->script : NULL;
}

const ft_tune_report *ft_tuning_report(const ft_tuning *tuning) {
  return tuning ? &tuning->report : NULL;
}

const char *ft_tuning_plot(ft_tuning *tuning) {
  if (!tuning || tuning->plot)
    return tuning ? tuning->plot : NULL;
  GUARD(arena_context(tuning->arena), NULL);
  return tuning->plot = plot_trials(tuning->arena, tuning->function, tuning->trials,
                                    tuning->report.start_seconds);
}

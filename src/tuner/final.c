// The best of many noisy timings is partly luck. So the best few are timed again to choose one, and
// that one must then clearly beat the start twice more. Each of those duels has a new worker, since
// where a process's pages happen to lie can favour one kernel in every round.
#include "support/clock.h"
#include "tuner/tuner.h"

#include <math.h>

enum { FINALISTS = 4, CONFIRMATIONS = 2, LEAST_ROUNDS = 3, MOST_ROUNDS = 41 };
static const double least_gain = 0.97, share_of_wins = 0.75;
static const double share_of_heats = 0.4; // of the final's time

// The fastest trial that is slower than `cost`, if it beat the start.
static const TuneTrial *next_finalist(const Tuner *t, double cost) {
  const TuneTrial *best = NULL;
  for (int i = 0; i < t->trials.count; i++) {
    const TuneTrial *trial = &t->trials.at[i];
    if (trial->cost > cost && trial->cost < (best ? best->cost : 1))
      best = trial;
  }
  return best;
}

static Duel duel_with_start(Tuner *t, const ft_kernel *kernel, double seconds) {
  double round = 2.5 * fmax(t->report.start_seconds, 0.005);
  int rounds = (int)fmin(fmax(seconds / round, LEAST_ROUNDS), MOST_ROUNDS);
  t->judge.hurry_at = clock_seconds() + seconds;
  return judge_duel(&t->judge, kernel, t->start, t->report.start_seconds, rounds, rounds, 0);
}

// A script may come from a record or another rank, so it is checked here, whatever they said.
static ft_kernel *checked_finalist(Tuner *t, const TuneTrial *trial) {
  ft_kernel *kernel = compile_candidate(t, t->arena, t->plain, trial->script);
  return kernel && !judge_check(&t->judge, kernel, judge_time_limit(&t->judge)).result ? kernel
                                                                                       : NULL;
}

static bool is_confirmed(Tuner *t, const ft_kernel *kernel, double seconds) {
  Duel closest = {0};
  for (int i = 0; i < CONFIRMATIONS; i++) {
    worker_restart(t->judge.worker);
    // The start goes first, and must not be the one to pay for a cold process.
    worker_run(t->judge.worker, t->start, (Request){0}, judge_time_limit(&t->judge));
    Duel duel = duel_with_start(t, kernel, seconds / CONFIRMATIONS);
    if (duel.run.result || duel.ratio > least_gain || duel.wins < share_of_wins * duel.rounds)
      return false;
    closest = duel.ratio > closest.ratio ? duel : closest;
  }
  t->report.start_seconds = closest.rival_seconds;
  t->report.best_seconds = closest.ratio * closest.rival_seconds;
  return true;
}

const char *choose_winner(Tuner *t, double seconds) {
  double heats = share_of_heats * seconds, heats_end = clock_seconds() + heats,
         best_ratio = INFINITY;
  const TuneTrial *trial = next_finalist(t, 0), *best = NULL;
  ft_kernel *best_kernel = NULL;
  for (int heat = 0; trial && heat < FINALISTS && (!best || clock_seconds() < heats_end); heat++) {
    ft_kernel *kernel = checked_finalist(t, trial);
    // With no time for a second heat, the first decides nothing.
    bool is_alone = !best && clock_seconds() + 6 * t->report.start_seconds > heats_end;
    Duel duel = kernel && !is_alone ? duel_with_start(t, kernel, heats / FINALISTS) : (Duel){0};
    if (kernel && !duel.run.result && duel.ratio < best_ratio) {
      best = trial;
      best_kernel = kernel;
      best_ratio = duel.ratio;
    }
    trial = kernel && is_alone ? NULL : next_finalist(t, trial->cost);
  }
  t->report.best_seconds = t->report.start_seconds;
  return best && is_confirmed(t, best_kernel, seconds - heats) ? best->script
                                                               : ft_kernel_log(t->start);
}

const char *share_winner(Tuner *t, const char *script) {
  ft_tune_report *report = &t->report;
  if (report->is_leader && report->start_seconds > 0) {
    TuneTrial winner = {.seconds = report->best_seconds,
                        .cost = report->best_seconds / report->start_seconds,
                        .script = script};
    peers_send(t->peers, record_line(t->arena, &t->key, &winner));
  }
  EACH (message, peers_receive(t->peers, true))
    EACH (winner, record_parse(t->arena, message.text, NULL, &t->key)) {
      script = winner.script;
      report->best_seconds = winner.seconds;
      report->start_seconds = winner.seconds / winner.cost;
    }
  return script;
}

#include "cost/threads.h"

#include <math.h>

static const int possible_teams[] = {2, 4, 8, 16, 32, 64};
static const double shortest_trip = 0.2; // of those that end a triangle, over the mean
// Plans for more threads than this are held to keep this part of them busy.
static const double few_threads = 4, least_busy = 0.92;

SharedLoop shared_loop(double cycles, const Traffic *traffic, double part, double trips) {
  return (SharedLoop){cycles * part, trips, 1, traffic ? traffic->bytes[CACHE_L2] * part : 0,
                      traffic ? traffic->bytes[CACHE_L3] * part : 0};
}

// A plan for more threads than the target has is for a machine with a core for each.
static double physical_cores(Target *t, int threads) {
  return threads > t->cores ? threads : ceil((double)t->cores / t->threads_per_core);
}

double threads_per_core(Target *t, int threads) {
  return fmax(threads / physical_cores(t, threads), 1);
}

double last_caches(Target *t, int threads) {
  if (t->l3_cores && threads <= t->cores)
    return ceil((double)threads / t->l3_cores);
  return fmax(threads * memory_costs.last_cache_per_core / (double)t->l3_bytes, 1);
}

double team_span(int threads, const SharedLoop *loop) {
  double chunk = fmax(loop->chunk, 1), pieces = fmax(ceil(loop->trips / chunk - 0.01), 1);
  double rounds = ceil(pieces / threads), excess = loop->peak - 1;
  if (!loop->is_dynamic && !loop->chunk) // one thread has all the longest trips
    return fmin(rounds / pieces * (1 + excess * (1 - 1.0 / threads)), 1);
  // Short trips fill the gaps that long ones leave, unless the long ones come last.
  double last = loop->is_rising ? loop->peak : fmax(1 - excess, shortest_trip);
  double uneven = fmax(pieces / threads + last / 2, loop->peak), weight = fmin(2 * excess, 1);
  return fmin(((1 - weight) * rounds + weight * uneven) / pieces, 1);
}

double team_cycles(Target *t, int threads, const SharedLoop *loop) {
  if (threads == 1)
    return loop->cycles;
  const ThreadCosts *c = &thread_costs;
  double siblings = threads_per_core(t, threads), width = sqrt(physical_cores(t, threads));
  double slowdown = siblings / (1 + c->sibling_gain * fmin(siblings - 1, 1));
  double work = loop->cycles * team_span(threads, loop) * slowdown;
  double transfer = fmax(loop->cache_bytes / memory_costs.shared_cache_bandwidth,
                         loop->memory_bytes / memory_costs.memory_bandwidth) /
                    width;
  double handing_out = loop->is_dynamic ? c->take_chunk * loop->trips / fmax(loop->chunk, 1) : 0;
  return c->start + c->start_per_thread * threads + fmax(fmax(work, transfer), handing_out) +
         memory_costs.exposed_fill * fmin(work, transfer) +
         loop->private_bytes / c->merged_bytes_per_cycle;
}

double planned_team_cycles(const Scenario *sc, const SharedLoop *loop) {
  if (!sc->threads_are_guessed)
    return team_cycles(sc->target, sc->threads, loop);
  double product = 1;
  for (int i = 0; i < COUNT_OF(possible_teams); i++)
    product *= team_cycles(sc->target, possible_teams[i], loop);
  return pow(product, 1.0 / COUNT_OF(possible_teams));
}

double idle_factor(const Scenario *sc, double busy) {
  return sc->threads > few_threads && busy < least_busy ? fmin(pow(least_busy / busy, 4), 2) : 1;
}

int most_threads(const Scenario *sc) {
  return sc->threads_are_guessed ? possible_teams[COUNT_OF(possible_teams) - 1] : sc->threads;
}

double break_even_cycles(const Scenario *sc) {
  SharedLoop empty = shared_loop(0, NULL, 1, 1);
  return planned_team_cycles(sc, &empty) * sc->threads / fmax(sc->threads - 1, 1);
}

double thread_speedup(const Scenario *sc, double trips, double cycles) {
  SharedLoop loop = shared_loop(cycles, NULL, 1, trips);
  return fmax(cycles / team_cycles(sc->target, sc->threads, &loop), 1);
}

// The time that a team of threads takes over a loop.
#pragma once

#include "cost/traffic.h"

// How many loops may be merged into a parallel one, to give it more trips.
enum { MOST_MERGES = 3 };

// One run of a loop whose trips threads could share.
typedef struct {
  double cycles; // on one thread
  double trips;
  double peak;                      // the work of the longest trip, over the mean
  double cache_bytes, memory_bytes; // that come from the last cache, and from behind it
  double private_bytes;             // of the sums of which each thread needs a copy
  double chunk;                     // 0 for the default
  bool is_dynamic;
  bool is_rising; // its longest trips come last
} SharedLoop;

// With even trips, and the given part of the cycles and the traffic, which may be null.
SharedLoop shared_loop(double cycles, const Traffic *traffic, double part, double trips);

// The part of the loop's work that falls to the busiest thread.
double team_span(int threads, const SharedLoop *loop);
// From the start of the team to its end.
double team_cycles(Target *t, int threads, const SharedLoop *loop);
// For the scenario's threads. If those are a guess, the geometric mean over small and large teams.
double planned_team_cycles(const Scenario *sc, const SharedLoop *loop);
// What a plan is marked down by if it gives work to only that part of many threads. The model may
// say that they would only wait for memory, but bandwidth is what it knows least about.
double idle_factor(const Scenario *sc, double busy);
// The largest team that a plan must suit.
int most_threads(const Scenario *sc);
// The least work, on one thread, that a team finishes sooner.
double break_even_cycles(const Scenario *sc);
// What they gain on so many even trips that need no memory. At least 1.
double thread_speedup(const Scenario *sc, double trips, double cycles);

// How many threads of such a team share a core, and how many last caches they have between them.
double threads_per_core(Target *t, int threads);
double last_caches(Target *t, int threads);

// The price of a scheduled program, or of one of its loops. docs/cost.md describes the model.
#pragma once

#include "cost/estimate.h"
#include "cost/threads.h"

// Over one call, with all that is inside the loop. Times are in cycles.
typedef struct {
  double cycles; // that pass, with the threads as marked
  double serial; // the work of all threads together
  double span;   // that of the busiest thread, without starts and without waiting for bandwidth
  double core;   // the part of `serial` that would remain with all data at hand
  Traffic traffic;
  // Bytes into and out of each cache in a first call, which finds them empty.
  double cold_bytes[CACHE_COUNT];
} Cost;

// Of a loop or the root. A loop is priced without the outermost loops beside its own. The result
// lasts as long as the scenario's arena.
const Cost *cost_of(const Scenario *sc, Stmt *s);
// The same as a part of the whole kernel, whose other loops share the caches.
const Cost *cost_in_kernel(const Scenario *sc, Stmt *s);
// Of the whole kernel, at the geometric mean of a few sizes of team if the threads are a guess.
double kernel_cycles(const Scenario *sc);
// What the tests at the entry of a scheduled kernel add to that.
double entry_cycles(const Scenario *sc);
// How long the loop would take in a call if threads shared it, in the way that `how` says. Its
// `trips` multiply the loop's own, as merging inner loops into it would, and `is_rising` reverses
// it. Only `cycles`, `serial` and `span` are set.
Cost cost_if_shared(const Scenario *sc, Stmt *loop, SharedLoop how);
// The part of the threads that have work, on average.
double busy_part(const Scenario *sc, const Cost *cost);
// The bytes of the sums that the trips of a loop share, of which each thread would need a copy.
double shared_sum_bytes(const Scenario *sc, Stmt *loop);

// These are of one run of a loop or the root.

// As it is marked now, on one thread, with its data at hand.
double estimate_cycles(const Scenario *sc, Stmt *s);
// The least that any schedule could take: with full vectors, and nothing to wait for.
double least_cycles(const Scenario *sc, Stmt *s);
// The bytes of a variable, or with null of all variables, that it touches, in whole cache lines.
double estimate_footprint(const Scenario *sc, Stmt *s, Var *var);

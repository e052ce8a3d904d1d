// The caches. For each, the model finds the innermost loop a run of which does not fit there. Data
// is then loaded once for each run of that loop, however often it is used within.
#pragma once

#include "cost/extent.h"
#include "cost/plan.h"

// The TLB is treated as one more cache, which holds whole pages.
typedef enum { CACHE_L1, CACHE_L2, CACHE_L3, CACHE_TLB, CACHE_COUNT } CacheLevel;

typedef struct {
  double cycles[CACHE_COUNT]; // for one core to fill each cache
  double bytes[CACHE_COUNT];  // into and out of each cache
} Traffic;

// A stream, as it looks from each level of the loops around it.
typedef struct {
  const Stream *stream;
  Coverage *at;     // in one run of each level, outermost first
  int tile;         // the level that is the register tile alone
  int kept_from;    // it stays in registers for a run of this level, and of those further in
  bool interleaves; // the tile moves along several of its rows
  // The threads that share level `team_level`. Each takes a part of a divided stream, and has a
  // private one to itself.
  int team_level;
  double team;
  bool is_divided, is_private;
  bool misses_overlap; // as they mostly do; a plan does not count on it
} StreamFlow;

void traffic_add(Traffic *sum, const Traffic *more);
// The time for which a core waits. The caches fill side by side, so the slowest counts most.
double traffic_cycles(const Traffic *traffic);
// The same if nothing overlaps.
double worst_traffic_cycles(const Traffic *traffic);

// Whether rows that are so many bytes apart use only a few sets of the caches.
bool rows_are_crowded(double stride);
// The bytes that the cache is sure to keep.
double cache_capacity(const Scenario *sc, CacheLevel cache);
// The room that it takes in one such cache during a run of the level.
double flow_held(const StreamFlow *flow, CacheLevel cache, int level);
// The innermost level in a run of which it pushes itself out of the cache, or -1.
int flow_conflict_level(const StreamFlow *flow, CacheLevel cache, double capacity);
// Adds the traffic of loading so many runs of the level, and of writing so many back.
void flow_move(const StreamFlow *flow, CacheLevel cache, int level, double loads, double stores,
               Traffic *traffic);

// Of all of the nest's work in a call, with its data left in the caches by the call before.
Traffic plan_traffic(const Scenario *sc, const Nest *nest, const Plan *plan);

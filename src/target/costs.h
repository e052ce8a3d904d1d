// What things cost, in cycles of one core. The sizes of vectors and caches and the number of cores
// are the target's; these rates are those of a recent core, and serve for all. costs.c says where
// each comes from.
#pragma once

#include "target/target.h"

typedef struct {
  double scalar, vector;
} OpCost;

typedef struct {
  double hertz;
  double loads_per_cycle, scalar_stores_per_cycle, vector_stores_per_cycle;
  // For each instruction, where many are in flight.
  OpCost simple, index, divide, divide_integers, divide_by_constant, square_root, math, call;
  double atomic_update;
  double sum_latency;
  double trip, loop_entry, fold_lanes;
  double wrong_branch; // as at the end of a loop whose length keeps changing
  // In plain loads or stores, for each lane.
  double gathered_lane, scattered_lane;
  double masked_lane;       // the slowdown of those under a mask, where each lane is a branch
  double straddling_access; // likewise, for a whole vector that may lie in two lines
  double spilled_register;
  double border_slowdown;     // of a tile that keeps its tests and masks
  double divergence_slowdown; // of a loop whose bounds differ between the lanes
  // Of two kinds of work that could overlap, this part of the shorter does not.
  double exposed_in_core, exposed_traffic;
  double call_entry, range_test, scanned_index, tested_row; // a kernel's entry, and its tests
} CoreCosts;

// Of filling one cache from the level behind it.
typedef struct {
  // The parts of its size that hold data worth keeping: surely, probably, and at best.
  double usable, likely, possible;
  double bytes_per_cycle; // for one core.
  double restart_bytes; // what the start of a contiguous run wastes, as bytes that could have come
  double shortest_run;  // shorter ones cost no more, since their misses overlap
} CacheCosts;

typedef struct {
  CacheCosts caches[4];  // the last is the TLB, which holds pages
  double exposed_fill;   // the part of the time of the faster caches that adds to the slowest
  double overlapped_run; // the `shortest_run` of every cache, where many misses are in flight
  double write_back;     // of a line, as a part of reading it
  double prefetched_streams;
  double page_bytes, mapped_pages;
  double page_fault, largest_kept_block; // a larger block of scratch is mapped anew each time
  // All cores together get this many bytes a cycle, times the root of their number.
  double shared_cache_bandwidth, memory_bandwidth;
  double last_cache_per_core; // in bytes, on a machine that is only supposed
} MemoryCosts;

typedef struct {
  double start, start_per_thread; // of a team, with the wait at its end
  double take_chunk;              // of a dynamic loop; threads take them one at a time
  double sibling_gain;            // what a core's further threads add to its speed
  double merged_bytes_per_cycle;  // for clearing a private copy and adding it in
} ThreadCosts;

extern const CoreCosts core_costs;
extern const MemoryCosts memory_costs;
extern const ThreadCosts thread_costs;

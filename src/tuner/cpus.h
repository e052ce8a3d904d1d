// The CPUs that a search times on. A launcher binds each MPI rank to a part of its machine, often
// one core, but the kernel is tuned for the machine. So ranks that need the same CPUs take turns.
#pragma once

#include "support/arena.h"

#include <sched.h>

typedef struct {
  cpu_set_t set;
  int threads;
  int turns; // a file that the machine's ranks lock, or -1 if this one need not wait
} Cpus;

// `threads` is what the user asked for, or 0.
Cpus cpus_choose(Arena *a, int threads, bool is_rank);
// Waits for the turn, but not past `deadline`. It lasts as long as the arena.
void cpus_take_turn(Arena *a, const Cpus *cpus, double deadline);

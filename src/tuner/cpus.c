#include "tuner/cpus.h"
#include "support/clock.h"
#include "support/openmp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 2000 };

// The kernel grants those that the job's control group has.
static cpu_set_t machine_cpus(cpu_set_t own) {
  cpu_set_t all;
  memset(&all, 0xff, sizeof all);
  if (sched_setaffinity(0, sizeof all, &all) != 0)
    return own;
  sched_getaffinity(0, sizeof all, &all);
  sched_setaffinity(0, sizeof own, &own);
  return all;
}

static void close_file(void *descriptor) {
  close(*(int *)descriptor);
}

Cpus cpus_choose(Arena *a, int threads, bool is_rank) {
  Cpus cpus = {.threads = threads ? threads : openmp_max_threads(), .turns = -1};
  if (sched_getaffinity(0, sizeof cpus.set, &cpus.set) != 0)
    return cpus;
  cpu_set_t all = is_rank ? machine_cpus(cpus.set) : cpus.set;
  openmp_add_places(&cpus.set);
  if (!is_rank)
    return cpus;
  if (!threads && !getenv("OMP_NUM_THREADS"))
    cpus.threads = CPU_COUNT(&all);
  if (cpus.threads > CPU_COUNT(&cpus.set))
    cpus.set = all;
  if (cpus.threads > 1 && CPU_EQUAL(&cpus.set, &all)) {
    // Any file would do that each machine has one of.
    cpus.turns = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    arena_defer(a, close_file, arena_copy(a, &cpus.turns, 1, sizeof cpus.turns));
  }
  return cpus;
}

// The pause lets a rank that is waiting come first.
static void end_turn(void *cpus) {
  flock(((Cpus *)cpus)->turns, LOCK_UN);
  usleep(2 * POLL_MICROSECONDS);
}

void cpus_take_turn(Arena *a, const Cpus *cpus, double deadline) {
  if (cpus->turns < 0)
    return;
  arena_defer(a, end_turn, (void *)cpus);
  while (flock(cpus->turns, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         clock_seconds() < deadline)
    usleep(POLL_MICROSECONDS);
}

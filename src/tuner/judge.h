// Whether a candidate is right, and how fast it is. Everything runs in the worker.
#pragma once

#include "measure/comparison.h"
#include "tuner/worker.h"

typedef struct {
  Arena *arena;
  Worker *worker;
  unsigned fp;
  const ft_kernel *oracle; // whose outputs are the expected ones
  double oracle_seconds;
  Outputs expected;
  void **accepted;      // the last of each output that passed; most candidates have the same bits
  Outputs up, down;     // the oracle's under other rounding, once they have been needed
  double usual_seconds; // of the starting point, from which time limits follow
  double hurry_at;      // if set, the time after which a duel ends as soon as it fairly can
} Judge;

// Runs the kernel and, if it returns, expects its outputs from then on.
Run judge_adopt(Judge *j, const ft_kernel *kernel, double limit);
// Runs the kernel once, and compares its outputs.
Run judge_check(Judge *j, const ft_kernel *kernel, double limit);

// The median of a kernel's times over its rival's, which take turns. `run` is the failure, if any.
typedef struct {
  Run run;
  double ratio, rival_seconds;
  int wins, rounds;
} Duel;

// After `least` rounds it goes on, up to `most`, only while the ratio may yet get below `to_beat`.
Duel judge_duel(Judge *j, const ft_kernel *kernel, const ft_kernel *rival, double rival_seconds,
                int least, int most, double to_beat);
double judge_time_limit(const Judge *j);

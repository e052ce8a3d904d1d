// The solvers. Each takes a problem whose lags have no positive cycle, and improves an Answer.
#pragma once

#include "opsched/problem.h"

typedef struct {
  const int64_t *times; // the best schedule so far, or null
  int64_t makespan;
  int64_t bound;     // no schedule is shorter
  const char *proof; // that there is no schedule, or null
  int64_t nodes;
} Answer;

// Seconds on a clock that only goes forward. A deadline is a value of it, or INFINITY.
double solver_clock(void);

// Places one point at a time, under several priority rules. Its effort is bounded, so without a
// deadline the result is the same on every run. Finding nothing proves nothing.
void solve_by_list(Arena *a, const Problem *p, double deadline, Answer *answer);
// Exact, if it ends by the deadline and the problem is within the limits in contention.h.
void solve_by_branching(Arena *a, const Problem *p, double deadline, Answer *answer);

// All of it, for any problem: refutes the lags, reduces, solves, and has the checker judge.
Answer solve_problem(Arena *a, const Problem *p, double deadline, bool list_only);
ft_verdict answer_verdict(const Answer *answer);

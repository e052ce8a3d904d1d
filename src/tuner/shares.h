// The part of a kernel's time that each statement is expected to take.
#pragma once

#include "cost/cost.h"
#include "tuner/space.h"

typedef struct {
  Scenario scenario;
  double cycles; // of the whole kernel
} Shares;

// Good until the schedule next changes.
Shares shares_of(Arena *a, const Space *space, ft_schedule *s);
// Of a loop.
double share_of(const Shares *shares, Stmt *s);

// The lines of the schedule's log whose loops take next to none of the time.
StringList cold_lines(Arena *a, const Space *space, ft_schedule *s);

// Steps that make a problem easier and keep its optimum. Each leaves its input's lists alone, and
// takes a problem whose lags have no positive cycle.
#pragma once

#include "opsched/problem.h"

typedef struct {
  Problem problem;
  LIST(Anchor) places; // where each point of the original problem now is
} Reduction;

Reduction reduction_start(Arena *a, const Problem *p);
// The times of the original points, given those of the reduced problem.
int64_t *reduction_restore(Arena *a, const Reduction *r, const int64_t *times);

// Turns lags around so that each has a minimum, and a maximum that is not negative.
void reduce_normalise(Arena *a, Reduction *r);
// Makes one point of those that are tied by lags with min == max.
void reduce_pack(Arena *a, Reduction *r);
// Drops the bounds that other paths imply.
void reduce_prune(Arena *a, Reduction *r);
// Takes each point's time at an earlier instant, so that a lag that is on no cycle has min >= 1.
void reduce_shift(Arena *a, Reduction *r);
// Adds a lag wherever two holds can be set apart in only one way. False if some cannot be at all.
bool reduce_predict_hazards(Arena *a, Reduction *r);

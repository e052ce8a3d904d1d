#include "cost/plan.h"

#include <math.h>

int plan_tile(const Plan *plan, int loop) {
  return loop == plan->vector     ? plan->lanes * plan->vectors
         : loop == plan->unrolled ? plan->rows
                                  : 1;
}

double level_trips(const Nest *nest, const Plan *plan, int level) {
  Level l = plan->levels[level];
  double trips = nest->loops[l.loop].trips;
  return ceil(trips / l.step) / ceil(trips / l.span);
}

int plan_levels_without(const Plan *plan, LoopSet varies) {
  int count = 0;
  while (count < plan->count && !has_loop(varies, plan->levels[plan->count - 1 - count].loop))
    count++;
  return count;
}

void plan_spans(const Nest *nest, const Plan *plan, int level, double *spans) {
  for (int l = 0; l < nest->count; l++)
    spans[l] = fmin(plan_tile(plan, l), nest->loops[l].trips);
  for (int inner = plan->count - 1; inner >= level; inner--) {
    int l = plan->levels[inner].loop;
    spans[l] = fmin(plan->levels[inner].span, nest->loops[l].trips);
  }
}

bool plan_packs(const Plan *plan, int stream) {
  for (int i = 0; i < plan->pack_count; i++)
    if (plan->packs[i].stream == stream)
      return true;
  return false;
}

Plan plan_as_is(const Nest *nest) {
  Plan plan = {nest->count, .vector = -1, .lanes = 1, .vectors = 1, .unrolled = -1, .rows = 1};
  for (int l = 0; l < nest->count; l++)
    plan.levels[plan.count++] = (Level){l, nest->loops[l].trips, 1};
  return plan;
}

bool plan_transposes(const Plan *plan, const Stream *stream) {
  return plan->rows == plan->lanes && plan->rows > 1 && has_loop(stream->unit, plan->unrolled) &&
         stream_stride(stream, plan->unrolled) == 1 && has_loop(stream->varies, plan->vector) &&
         fabs(stream_stride(stream, plan->vector)) > WIDEST_SHUFFLE;
}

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

static void add_level(const Nest *nest, Plan *plan, int l, double span, double step) {
  // A loop that always fits in its tile needs no cut.
  if (step == 1 || span < nest->loops[l].trips || nest->loops[l].most_trips > (int64_t)step)
    plan->levels[plan->count++] = (Level){l, fmax(span, step), step};
}

// Cache tiles go outside the movable loops, those of free loops first.
void plan_lay_out(const Nest *nest, Plan *plan) {
  plan->count = 0;
  for (int i = 0; i < nest->count; i++) {
    for (int pass = 0; i == plan->hoist && pass < 2; pass++)
      for (int k = i; k < nest->count; k++) {
        int l = plan->order[k];
        if (plan->blocks[l] && (nest->loops[l].kind == LOOP_FREE) == (pass == 0))
          plan->levels[plan->count++] = (Level){
              l, fmax(nest->loops[l].trips, (double)plan->blocks[l]), (double)plan->blocks[l]};
      }
    int l = plan->order[i];
    if (!plan->blocks[l] || plan->blocks[l] > plan_tile(plan, l))
      add_level(nest, plan, l, plan->blocks[l] ? (double)plan->blocks[l] : nest->loops[l].trips,
                plan_tile(plan, l));
  }
  plan->first = 0;
  while (plan->first < nest->count && plan->first < plan->count &&
         plan->levels[plan->first].loop == plan->first && plan->levels[plan->first].step == 1)
    plan->first++;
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

int plan_sharing_level(const Nest *nest, const Plan *plan, const Stream *stream) {
  enum { LEAST_SHARING_TILES = 3 };
  if (plan->vector < 0 || has_loop(stream->varies, plan->vector) ||
      !has_loop(stream->varies, plan->unrolled))
    return -1;
  int level = plan->count - 1;
  while (level >= plan->first && has_loop(stream->varies, plan->levels[level].loop))
    level--;
  return level >= plan->first && level < plan->count - 1 &&
                 level_trips(nest, plan, level) >= LEAST_SHARING_TILES
             ? level
             : -1;
}

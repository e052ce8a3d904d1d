// The search, with made-up costs in place of timings.
#include "tuner/search.h"

#include <criterion/criterion.h>
#include <math.h>

enum { KNOBS = 12, SETTINGS = 4, TRIALS = 60, SEEDS = 5 };

// Setting 2 of every third knob helps, and all else hurts.
static double made_up_cost(Point point) {
  double cost = 1;
  for (int k = 0; k < point.count; k++)
    if (point.at[k].index)
      cost *= k % 3 == 0 && point.at[k].index == 2 ? 0.85 : 1.1;
  return cost;
}

static Point all_knobs;

static Search search_of(Arena *a, int knobs, uint64_t seed, bool at_random) {
  Point start = {0};
  for (int k = 0; k < knobs; k++)
    PUSH(a, start, (Decision){format(a, "knob %d", k), 0, SETTINGS});
  all_knobs = start;
  Search s = {a, seed << 32, at_random, .sharers = 1};
  search_observe(&s, start, 1);
  return s;
}

// As building a schedule does, this fills in the decisions that the point leaves out.
static double observe(Search *s, Point changes) {
  Point point = all_knobs;
  EACH (d, changes)
    point = point_with(s->arena, point, d);
  search_observe(s, point, made_up_cost(point));
  return made_up_cost(point);
}

static double best_found(Arena *a, uint64_t seed, bool at_random) {
  Search s = search_of(a, KNOBS, seed, at_random);
  double best = 1;
  Point point;
  for (int trial = 0; trial < TRIALS && search_propose(&s, a, &point); trial++)
    best = fmin(best, observe(&s, point));
  return best;
}

Test(search, it_beats_chance_and_a_small_space_is_exhausted) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  double learned = 0, random = 0;
  for (int seed = 0; seed < SEEDS; seed++) {
    learned += best_found(a, seed, false) / SEEDS;
    random += best_found(a, seed, true) / SEEDS;
  }
  cr_expect_lt(learned, 0.85 * random, "%g against %g", learned, random);
  int proposed = 0;
  for (int share = 0; share < 2; share++) {
    Search s = search_of(a, 2, 0, false);
    s.share = share;
    s.sharers = 2;
    for (Point point; search_propose(&s, a, &point); proposed++)
      observe(&s, point);
  }
  cr_expect_eq(proposed, SETTINGS * SETTINGS - 1, "each point once, between two ranks");
  ft_context_free(ctx);
}

Test(search, the_model_orders_what_is_tried_and_the_clock_overrules_it) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Search s = search_of(a, KNOBS, 0, false);
  Point parent, point;
  int priced = 0;
  // It likes what helps, and best of all one change that hurts.
  for (Decision change; search_find_unpriced(&s, &parent, &change); priced++) {
    bool is_mistake = priced == 1;
    search_note_price(&s, change, is_mistake ? 0.5 : made_up_cost(point_with(a, parent, change)));
  }
  cr_expect_eq(priced, KNOBS * (SETTINGS - 1));
  cr_assert(search_propose(&s, a, &point));
  cr_expect_gt(observe(&s, point), 1);
  for (int gains = 1; gains <= KNOBS / 3; gains++) {
    cr_assert(search_propose(&s, a, &point));
    cr_expect_float_eq(observe(&s, point), pow(0.85, gains), 1e-9);
  }
  ft_context_free(ctx);
}

// The search and the edits, with made-up costs in place of timings.
#include "tuner/search.h"
#include "tuner/space.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

enum { KNOBS = 12, SETTINGS = 4, TRIALS = 60, SEEDS = 5 };

// Setting 2 of every third knob helps, and all else hurts.
static double made_up_cost(Point point) {
  double cost = 1;
  for (int k = 0; k < point.count; k++)
    if (point.at[k].index)
      cost *= k % 3 == 0 && point.at[k].index == 2 ? 0.85 : 1.1;
  return cost;
}

static Search search_of(Arena *a, int knobs, uint64_t seed, bool at_random) {
  Point start = {0};
  for (int k = 0; k < knobs; k++)
    PUSH(a, start, (Decision){format(a, "knob %d", k), 0, SETTINGS});
  Search s = {a, seed << 32, at_random, .sharers = 1};
  search_observe(&s, start, 1);
  return s;
}

// As building a schedule does, this fills in the decisions that the point leaves out.
static double observe(Search *s, Point changes) {
  Point point = s->observations.at[0].point;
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

Test(search, the_model_beats_chance_and_a_small_space_is_exhausted) {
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

Test(search, edits_keep_a_packed_copy_in_step_with_its_split) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Decider d = {a};
  PUSH(a, d.wanted, (Decision){"factor jo, ji = split(Lj, 64)", 2});
  PUSH(a, d.wanted, (Decision){"order reorder(jo, Li, ji)", 1});
  PUSH(a, d.wanted, (Decision){"drop-unroll unroll(ji)", 1});
  PUSH(a, d.wanted, (Decision){"add-pipeline Li", 1});
  PUSH(a, d.wanted, (Decision){"move 0 add-pipeline Li", 4});
  EditedScript script = edit_script(
      &d, ft_target_named(ctx, "x86_64", "x86-64-v3"),
      "jo, ji = split(Lj, 64)\nreorder(jo, Li, ji)\nvar_split(b_c, 1, 64)\nunroll(ji)\n",
      (StringList){0});
  Addition pipeline = {"add-pipeline Li", {(const char *[]){"pipeline(Li, 2"}, 1}, true};
  PUSH(a, script, (EditedLine){NULL, choose_addition(&d, pipeline)});
  StringList lines = {0};
  EACH (line, script)
    PUSH(a, lines, line.after ? line.after : "-");
  cr_expect_str_eq(join(a, lines, "; "), "jo, ji = split(Lj, 32); reorder(Li, jo, ji); "
                                         "var_split(b_c, 1, 32); -; pipeline(Li, 2, moves=[3, 2])");
  ft_context_free(ctx);
}

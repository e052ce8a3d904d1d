// A best-first search. Each candidate is a timed point with one decision changed, and is expected
// to take that point's time multiplied by the effect of the change. Until a change has been timed
// its effect comes from the cost model, and from then on from the clock. So the changes that the
// model likes are tried first, and one that has helped is tried again on each new best.
//
// Random search, which is there to compare with, changes a few decisions of the start.
#include "tuner/search.h"

#include <math.h>

enum { PARENTS = 4, ATTEMPTS = 2000, MOST_RANDOM_CHANGES = 5 };
// The model is often out by a third, so its ratios are damped, and an untimed change has the
// benefit of the doubt. A timed one must have gained more than noise to be worth another trial.
static const double trust_in_model = 0.25, hope = 0.95, noise = 1.04;
static const double unpriced_ratio = 1.25;
// Points that fail or change nothing come last, since a second change may yet make them count.
static const double failure_cost = 100, twin_penalty = 2;

static int random_below(Search *s, int count) {
  s->random++;
  return (int)((hash_mix(s->random, hash_bytes(&s->random, sizeof s->random)) >> 16) % count);
}

static double *known_effect(const Search *s, Decision change) {
  return map_get(&s->effects, hash_as_key(decision_hash(change)));
}

static void set_effect(Search *s, Decision change, double factor) {
  map_put(s->arena, &s->effects, hash_as_key(decision_hash(change)),
          MAKE(s->arena, double, factor));
}

static double effect_of_price(double ratio) {
  return hope * pow(ratio, trust_in_model);
}

void search_note_price(Search *s, Decision change, double ratio) {
  set_effect(s, change, effect_of_price(ratio));
}

// Of going from one alternative of a decision to another.
static double expected_effect(const Search *s, Decision from, Decision to) {
  const double *undone = from.index ? known_effect(s, from) : NULL, *done = known_effect(s, to);
  double factor = !to.index ? noise * noise : done ? *done : effect_of_price(unpriced_ratio);
  return undone ? factor / *undone * noise : factor;
}

void search_observe(Search *s, Point point, double cost) {
  Observation *o = MAKE(s->arena, Observation, point, fmin(cost, failure_cost));
  uint64_t hash = point_hash(point);
  if (map_get(&s->observed, hash_as_key(hash)))
    return;
  map_put(s->arena, &s->observed, hash_as_key(hash), o);
  EACH (d, point) {
    const Observation *without = map_get(&s->observed, hash_as_key(hash - decision_hash(d)));
    if (d.index && without && without->cost < failure_cost)
      set_effect(s, d, noise * o->cost / without->cost);
  }
  PUSH(s->arena, s->ranking, o);
  for (int i = s->ranking.count - 1; i > 0 && s->ranking.at[i - 1]->cost > o->cost; i--) {
    s->ranking.at[i] = s->ranking.at[i - 1];
    s->ranking.at[i - 1] = o;
  }
}

void search_observe_twin(Search *s, Point point, double cost) {
  search_observe(s, point, twin_penalty * cost);
}

static Point decisions_of(Search *s, Observation *o) {
  if (o->point.count && !o->point.at[0].count)
    o->point = s->explore(s->data, o->point);
  return o->point;
}

// Rules list their alternatives from the likeliest down, so every decision's first comes first.
bool search_find_unpriced(Search *s, Point *parent, Decision *change) {
  *parent = decisions_of(s, s->ranking.at[0]);
  change->index = 0;
  EACH (d, *parent) {
    for (d.index = 1; d.index < d.count && known_effect(s, d);)
      d.index++;
    if (d.index < d.count && (!change->index || d.index < change->index))
      *change = d;
  }
  return change->index > 0;
}

static bool owns(const Search *s, uint64_t hash) {
  return (int)((hash_mix(0, hash) >> 1) % s->sharers) == s->share;
}

bool search_owns(const Search *s, Point point) {
  return owns(s, point_hash(point));
}

static bool is_open(const Search *s, uint64_t hash) {
  return owns(s, hash) && !map_get(&s->observed, hash_as_key(hash)) &&
         !map_get_int(&s->proposed, hash_as_key(hash));
}

typedef struct {
  Point parent;
  Decision change;
  double expected;
} Prospect;

// The jitter breaks ties, so that the seed matters.
static Prospect best_change_of(Search *s, Observation *o) {
  Prospect best = {decisions_of(s, o), .expected = INFINITY};
  uint64_t hash = point_hash(best.parent);
  EACH (from, best.parent)
    for (Decision to = {from.name, 0, from.count}; to.index < to.count; to.index++) {
      if (to.index == from.index || !is_open(s, hash - decision_hash(from) + decision_hash(to)))
        continue;
      double expected = o->cost * expected_effect(s, from, to) * (1 + 1e-4 * random_below(s, 100));
      if (expected < best.expected)
        best = (Prospect){best.parent, to, expected};
    }
  return best;
}

static bool propose_best(Search *s, Arena *a, Point *point) {
  Prospect best = {.expected = INFINITY};
  for (int i = 0, parents = 0; i < s->ranking.count && parents < PARENTS; i++) {
    Prospect own = best_change_of(s, s->ranking.at[i]);
    parents += !isinf(own.expected);
    best = own.expected < best.expected ? own : best;
  }
  if (!isinf(best.expected))
    *point = point_with(a, point_changes(a, best.parent), best.change);
  return !isinf(best.expected);
}

// The decisions come from any point that has been built, so those that depend on others turn up.
static bool propose_at_random(Search *s, Arena *a, Point *point) {
  for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
    Point known = decisions_of(s, s->ranking.at[random_below(s, s->ranking.count)]);
    *point = (Point){0};
    for (int n = random_below(s, MOST_RANDOM_CHANGES); n >= 0 && known.count; n--) {
      Decision d = known.at[random_below(s, known.count)];
      d.index = 1 + random_below(s, d.count - 1);
      *point = point_with(a, *point, d);
    }
    if (is_open(s, point_hash(*point)))
      return true;
  }
  return false;
}

bool search_propose(Search *s, Arena *a, Point *point) {
  bool found = (s->at_random ? propose_at_random : propose_best)(s, a, point);
  if (found)
    map_put_int(s->arena, &s->proposed, hash_as_key(point_hash(*point)), 1);
  return found;
}

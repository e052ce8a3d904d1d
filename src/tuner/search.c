// Breeds a pool of points from the fastest so far, and proposes the one of which the model is most
// hopeful. Random search, which is there to compare with, changes a few decisions of the start.
#include "tuner/search.h"

#include <math.h>

enum { PARENTS = 4, POOL = 64, ATTEMPTS = 2000, RANDOM_CHANGES = 3, DRAW_EVERY = 6, PATIENCE = 20 };
static const double optimism = 1;      // in standard deviations
static const double least_gain = 0.05; // anything less may be noise

static int random_below(Search *s, int count) {
  s->random++;
  return (int)((hash_mix(s->random, hash_bytes(&s->random, sizeof s->random)) >> 16) % count);
}

static double random_fraction(Search *s) {
  return random_below(s, 1 << 30) / (double)(1 << 30);
}

static const void *seen_key(Point point) {
  return hash_as_key(point_hash(point));
}

void search_observe(Search *s, Point point, double cost) {
  PUSH(s->arena, s->observations, (Observation){point, cost});
  map_put_int(s->arena, &s->seen, seen_key(point), 1);
}

static bool is_explored(Point point) {
  return !point.count || point.at[0].count;
}

static bool is_open(const Search *s, Point point) {
  return (int)((point_hash(point) >> 1) % s->sharers) == s->share &&
         !map_get_int(&s->seen, seen_key(point));
}

// A parent, with the odds of changing each of its decisions: higher for one with many alternatives,
// and lower for one of a common kind.
typedef struct {
  Point point;
  double *odds; // running totals
} Parent;
typedef LIST(Parent) ParentList;

static Parent parent_of(Arena *a, Point point) {
  Parent parent = {point, NEW_ARRAY(a, double, point.count + 1)};
  Map kinds = {0};
  EACH (d, point) {
    const void *kind = hash_as_key(decision_kind(d));
    map_put_int(a, &kinds, kind, map_get_int(&kinds, kind) + 1);
  }
  for (int i = 0; i < point.count; i++) {
    double siblings = (double)map_get_int(&kinds, hash_as_key(decision_kind(point.at[i])));
    parent.odds[i + 1] = parent.odds[i] + sqrt(fmax(point.at[i].count - 1, 0) / siblings);
  }
  return parent;
}

// Changes one of the parent's decisions in the child.
static Point mutate(Search *s, Arena *a, Parent parent, Point child) {
  double drawn = random_fraction(s) * parent.odds[parent.point.count];
  for (int i = 0; i < parent.point.count; i++) {
    Decision d = parent.point.at[i];
    if (drawn < parent.odds[i + 1]) {
      d.index = (point_index(child, d.name) + 1 + random_below(s, d.count - 1)) % d.count;
      return point_with(a, child, d);
    }
  }
  return child;
}

// The fastest observations, best first.
static ParentList choose_parents(Search *s, Arena *a) {
  ParentList parents = {0};
  for (double previous = 0; parents.count < PARENTS;) {
    Observation *best = NULL;
    for (Observation *o = s->observations.at; o <= &LAST(s->observations); o++)
      if (o->cost > previous && o->cost < (best ? best->cost : INFINITY))
        best = o;
    if (!best)
      break;
    if (!is_explored(best->point))
      best->point = s->explore(s->data, best->point);
    PUSH(a, parents, parent_of(a, best->point));
    previous = best->cost;
  }
  return parents;
}

// A change of a parent, or a cross of it with another point that beat the start.
static Point breed(Search *s, Arena *a, ParentList parents) {
  Parent parent = parents.at[random_below(s, 2) ? 0 : random_below(s, parents.count)];
  Point child = point_changes(a, parent.point);
  if (random_below(s, 4))
    return mutate(s, a, parent, child);
  Observation other = s->observations.at[random_below(s, s->observations.count)];
  if (other.cost >= 1)
    other.point = parents.at[random_below(s, parents.count)].point;
  EACH (d, other.point)
    if (d.index && random_below(s, 3))
      child = point_with(a, child, d);
  return child;
}

// The decisions come from any point that has been built, so those that depend on others turn up.
static Point draw(Search *s, Arena *a) {
  Point known = s->observations.at[random_below(s, s->observations.count)].point, point = {0};
  Parent parent = parent_of(a, is_explored(known) ? known : s->observations.at[0].point);
  for (int changes = 1 + random_below(s, 2 * RANDOM_CHANGES - 1); changes > 0; changes--)
    point = mutate(s, a, parent, point);
  return point;
}

static bool propose_by_model(Search *s, Arena *a, Point *best) {
  ParentList parents = choose_parents(s, a);
  Predictor *predictor = predictor_fit(a, s->observations);
  int pool = POOL;
  double best_score = INFINITY;
  for (int attempt = 0; attempt < 8 * POOL && pool > 0; attempt++) {
    Point child = breed(s, a, parents);
    if (!is_open(s, child))
      continue;
    pool--;
    Prediction p = predictor_ask(predictor, child);
    // Untried changes look alike to the model; the jitter breaks their ties.
    double score = p.mean - optimism * p.deviation * (0.5 + random_fraction(s));
    if (score < best_score) {
      best_score = score;
      *best = child;
    }
  }
  return isfinite(best_score);
}

static bool has_stalled(const Search *s) {
  double best = INFINITY;
  int idle = 0;
  EACH (o, s->observations) {
    bool gains = o.cost < best * (1 - least_gain);
    best = gains ? o.cost : best;
    idle = gains ? 0 : idle + 1;
  }
  return idle >= PATIENCE;
}

// Draws at random reach what the present best stands in the way of. Once breeding gains nothing,
// the parents are merely the luckiest timings, and draws get most of the trials.
static bool is_time_to_draw(const Search *s) {
  int trial = s->observations.count;
  return s->at_random || (has_stalled(s) ? trial % 4 != 0 : trial % DRAW_EVERY == 0);
}

bool search_propose(Search *s, Arena *a, Point *point) {
  bool found = !is_time_to_draw(s) && propose_by_model(s, a, point);
  for (int attempt = 0; !found && attempt < ATTEMPTS; attempt++)
    found = is_open(s, *point = draw(s, a));
  if (found)
    map_put_int(s->arena, &s->seen, seen_key(*point), 1);
  return found;
}

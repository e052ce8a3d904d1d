// Breeds a pool of points from the fastest so far, and proposes the one of which the model is most
// hopeful. Random search, which is there to compare with, changes a few decisions of the start.
#include "tuner/search.h"

#include <math.h>

enum { PARENTS = 4, POOL = 48, ATTEMPTS = 2000, RANDOM_CHANGES = 3, EXPLORE_EVERY = 8 };
static const double optimism = 0.7; // in standard deviations

static int random_below(Search *s, int count) {
  s->random++;
  return (int)((hash_mix(s->random, hash_bytes(&s->random, sizeof s->random)) >> 16) % count);
}

static double random_fraction(Search *s) {
  return random_below(s, 1 << 30) / (double)(1 << 30);
}

static const void *seen_key(Point point) {
  return (const void *)(uintptr_t)(point_hash(point) | 1);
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

// The positions of the fastest observations, best first.
static IntList choose_parents(Search *s, Arena *a) {
  IntList parents = {0};
  Observation *all = s->observations.at;
  while (parents.count < PARENTS) {
    int best = -1;
    for (int i = 0; i < s->observations.count; i++)
      if (isfinite(all[i].cost) && (best < 0 || all[i].cost < all[best].cost) &&
          (!parents.count || all[i].cost > all[LAST(parents)].cost))
        best = i;
    if (best < 0)
      break;
    if (!is_explored(all[best].point))
      all[best].point = s->explore(s->data, all[best].point);
    PUSH(a, parents, best);
  }
  return parents;
}

// Decisions with many alternatives are changed more often, and those of a common kind less.
static Point mutate(Search *s, Arena *a, Point point) {
  double total = 0;
  Decision chosen = {0};
  Map kinds = {0};
  EACH (d, point) {
    const void *kind = (const void *)(uintptr_t)(decision_kind(d) | 1);
    map_put_int(a, &kinds, kind, map_get_int(&kinds, kind) + 1);
  }
  EACH (d, point) {
    const void *kind = (const void *)(uintptr_t)(decision_kind(d) | 1);
    double weight = fmax(d.count - 1, 0) / sqrt((double)map_get_int(&kinds, kind));
    total += weight;
    if (random_fraction(s) * total < weight)
      chosen = d;
  }
  if (!chosen.name)
    return point;
  chosen.index = (chosen.index + 1 + random_below(s, chosen.count - 1)) % chosen.count;
  return point_with(a, point, chosen);
}

static Point breed(Search *s, Arena *a, IntList parents) {
  int rank = random_below(s, 2) ? 0 : random_below(s, parents.count);
  Point child = s->observations.at[parents.at[rank]].point;
  if (random_below(s, 4))
    return mutate(s, a, child);
  Observation other = s->observations.at[random_below(s, s->observations.count)];
  if (other.cost >= 1)
    other = s->observations.at[parents.at[random_below(s, parents.count)]];
  EACH (d, other.point)
    if (d.index && random_below(s, 3))
      child = point_with(a, child, d);
  return child;
}

// The decisions come from any point that has been built, so those that depend on others turn up.
static Point draw(Search *s, Arena *a) {
  Point known = s->observations.at[random_below(s, s->observations.count)].point;
  Point point = LIST_COPY(a, is_explored(known) ? known : s->observations.at[0].point);
  for (int i = 0; i < point.count; i++)
    point.at[i].index = 0;
  for (int changes = 1 + random_below(s, 2 * RANDOM_CHANGES - 1); changes > 0; changes--)
    point = mutate(s, a, point);
  return point;
}

static bool propose_by_model(Search *s, Arena *a, Point *best) {
  IntList parents = choose_parents(s, a);
  Predictor *predictor = predictor_fit(a, s->observations);
  int pool = s->observations.count % EXPLORE_EVERY ? POOL : 1;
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

bool search_propose(Search *s, Arena *a, Point *point) {
  bool found = !s->at_random && propose_by_model(s, a, point);
  for (int attempt = 0; !found && attempt < ATTEMPTS; attempt++)
    found = is_open(s, *point = draw(s, a));
  if (found)
    map_put_int(s->arena, &s->seen, seen_key(*point), 1);
  return found;
}

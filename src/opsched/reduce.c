#include "opsched/reduce.h"
#include "opsched/contention.h"
#include "support/number.h"

// Pruning is optional, so it stops after looking at this many arcs.
enum { PRUNING_EFFORT = 20000000 };

Reduction reduction_start(Arena *a, const Problem *p) {
  Reduction r = {*p};
  for (int i = 0; i < p->points.count; i++)
    PUSH(a, r.places, (Anchor){i});
  return r;
}

int64_t *reduction_restore(Arena *a, const Reduction *r, const int64_t *times) {
  int64_t *original = NEW_ARRAY(a, int64_t, r->places.count);
  for (int i = 0; i < r->places.count; i++)
    original[i] = times[r->places.at[i].point] + r->places.at[i].offset;
  return original;
}

void reduce_normalise(Arena *a, Reduction *r) {
  Problem old = r->problem;
  r->problem.lags = SLICE(old.lags, 0, 0);
  EACH (lag, old.lags) {
    if (lag.min == FT_NO_MIN && lag.max == FT_NO_MAX)
      continue;
    if (lag.min == FT_NO_MIN || lag.max < 0)
      lag = (Lag){lag.to, lag.from, -lag.max, lag.min == FT_NO_MIN ? FT_NO_MAX : -lag.min};
    PUSH(a, r->problem.lags, lag);
  }
}

static int64_t move_bound(int64_t bound, int64_t by) {
  return bound == FT_NO_MIN || bound == FT_NO_MAX ? bound : bound + by;
}

static Anchor move_anchor(const Anchor *places, Anchor anchor) {
  return (Anchor){places[anchor.point].point, places[anchor.point].offset + anchor.offset};
}

static void absorb_point(Point *group, Point member, int64_t offset) {
  group->name = group->name ? group->name : member.name;
  group->earliest = max64(group->earliest, member.earliest - offset);
  group->latest = min64(group->latest, move_bound(member.latest, -offset));
  if (member.uncounted)
    return;
  int64_t duration = member.duration + offset;
  group->duration = group->uncounted ? duration : max64(group->duration, duration);
  group->uncounted = false;
}

// Restates the problem over `count` new points, with each old point at its place among them. A lag
// within one new point is dropped: it holds, since there is no positive cycle.
static void move_points(Arena *a, Reduction *r, const Anchor *places, int count) {
  Problem old = r->problem, *p = &r->problem;
  *p = (Problem){.resources = old.resources};
  for (int i = 0; i < count; i++)
    PUSH(a, p->points, (Point){NULL, FT_NO_MIN, FT_NO_MAX, .uncounted = true});
  for (int i = 0; i < old.points.count; i++)
    absorb_point(&p->points.at[places[i].point], old.points.at[i], places[i].offset);
  EACH (lag, old.lags) {
    Anchor from = places[lag.from], to = places[lag.to];
    int64_t by = from.offset - to.offset;
    if (from.point != to.point)
      PUSH(a, p->lags,
           (Lag){from.point, to.point, move_bound(lag.min, by), move_bound(lag.max, by)});
  }
  EACH (hold, old.holds)
    PUSH(a, p->holds,
         (Hold){hold.resource, hold.amount, move_anchor(places, hold.begin),
                move_anchor(places, hold.end)});
  for (int i = 0; i < r->places.count; i++)
    r->places.at[i] = move_anchor(places, r->places.at[i]);
}

void reduce_pack(Arena *a, Reduction *r) {
  int size = r->problem.points.count, groups = 0;
  ArcList links = {0};
  EACH (lag, r->problem.lags) {
    if (lag.min == lag.max) {
      PUSH(a, links, (Arc){lag.from, lag.to, lag.min});
      PUSH(a, links, (Arc){lag.to, lag.from, -lag.min});
    }
  }
  // Relaxing from zero leaves each group's earliest member at 0, and the others at their offsets.
  ArcGraph *g = arc_graph_new(a, size, links);
  int64_t *offsets = NEW_ARRAY(a, int64_t, size);
  arc_graph_relax(a, g, offsets);
  Anchor *places = NEW_ARRAY(a, Anchor, size);
  for (int i = 0; i < size; i++) {
    places[i] = (Anchor){g->component[i] - 1, offsets[i]};
    groups = (int)max64(groups, g->component[i]);
  }
  move_points(a, r, places, groups);
}

typedef struct {
  const ArcGraph *graph;
  const Distances *distances;
  bool *dropped;
  int *seen; // the arc, plus 1, on whose behalf each node was last visited
  int64_t effort;
} Pruner;

// Whether a longest path from the arc's tail goes on from `node` to its head without the arc.
static bool has_detour(Pruner *p, int number, int node) {
  Arc arc = p->graph->arcs.at[number];
  int64_t *const *rows = p->distances->rows;
  if (node == arc.to)
    return true;
  p->seen[node] = number + 1;
  p->effort += p->graph->out[node].count;
  EACH (i, p->graph->out[node]) {
    Arc next = p->graph->arcs.at[i];
    if (i != number && !p->dropped[i] && p->seen[next.to] != number + 1 &&
        rows[arc.from][node] + next.weight + rows[next.to][arc.to] == arc.weight &&
        has_detour(p, number, next.to))
      return true;
  }
  return false;
}

// Arcs go one at a time, since two may imply each other.
static bool drop_if_implied(Pruner *p, int number) {
  Arc arc = p->graph->arcs.at[number];
  return p->dropped[number] = p->distances->rows[arc.from][arc.to] > arc.weight ||
                              (p->effort < PRUNING_EFFORT && has_detour(p, number, arc.from));
}

void reduce_prune(Arena *a, Reduction *r) {
  Problem old = r->problem;
  if (old.points.count > MAX_EXACT_POINTS)
    return;
  SCRATCH(scratch, arena_context(a));
  ArcGraph *g = problem_graph(scratch, &old);
  Pruner p = {g, distances_new(scratch, g), NEW_ARRAY(scratch, bool, g->arcs.count),
              NEW_ARRAY(scratch, int, g->size)};
  int number = 0;
  r->problem.lags = SLICE(old.lags, 0, 0);
  EACH (lag, old.lags) {
    if (lag.min != FT_NO_MIN && drop_if_implied(&p, number++))
      lag.min = FT_NO_MIN;
    if (lag.max != FT_NO_MAX && drop_if_implied(&p, number++))
      lag.max = FT_NO_MAX;
    PUSH(a, r->problem.lags, lag);
  }
  reduce_normalise(a, r);
}

// The points of a cycle move together, because no shift changes the sum of its lags.
void reduce_shift(Arena *a, Reduction *r) {
  int size = r->problem.points.count;
  ArcList arcs = {0};
  EACH (lag, r->problem.lags)
    if (lag.min != FT_NO_MIN)
      PUSH(a, arcs, (Arc){lag.to, lag.from, 1 - lag.min});
  ArcGraph *g = arc_graph_new(a, size, arcs);
  for (int i = 0; i < arcs.count; i++)
    if (g->component[arcs.at[i].from] == g->component[arcs.at[i].to])
      arcs.at[i].weight = 0;
  int64_t *shifts = NEW_ARRAY(a, int64_t, size);
  arc_graph_relax(a, g, shifts);
  Anchor *places = NEW_ARRAY(a, Anchor, size);
  for (int i = 0; i < size; i++)
    places[i] = (Anchor){i, shifts[i]};
  move_points(a, r, places, size);
}

bool reduce_predict_hazards(Arena *a, Reduction *r) {
  SCRATCH(scratch, arena_context(a));
  Problem *p = &r->problem;
  Contention *c = contention_new(scratch, p);
  ArcList forced = {0};
  if (c && !contention_order_rivals(c, distances_new(scratch, problem_graph(scratch, p)), &forced))
    return false;
  p->lags = SLICE(p->lags, 0, p->lags.count);
  EACH (arc, forced)
    PUSH(a, p->lags, (Lag){arc.from, arc.to, arc.weight, FT_NO_MAX});
  return true;
}

// List scheduling. Points are taken in order of priority, each after those that it must follow,
// and put at the first time at which their resources are free. A LOCK takes its resource for ever,
// until its KEY is placed. When a point lands too late for a maximum lag, the point at the lag's
// other end is delayed, and everything from that one on is placed again.
#include "opsched/graph.h"
#include "opsched/profile.h"
#include "opsched/solver.h"
#include "support/number.h"

#include <stdlib.h>
#include <string.h>

enum { ATTEMPTS = 32, RETREATS_PER_POINT = 8, TOTAL_EFFORT = 20000000 };

typedef struct {
  int point;
  double priority;
} Entry;

typedef struct {
  Arena *arena;
  const Problem *problem;
  const ArcGraph *graph;
  IntList *holds; // those with an anchor on each point
  int64_t effort;
  double deadline;
  // Of one attempt:
  Entry *list; // the first `count` are placed
  int count;
  bool *placed;
  int64_t *times; // for a point that is not placed, the earliest that it may be
  int64_t *release;
  Profile *profiles;
} Lister;

static int by_priority(const void *left, const void *right) {
  const Entry *x = left, *y = right;
  return x->priority != y->priority ? (x->priority < y->priority ? 1 : -1) : x->point - y->point;
}

static int64_t instant(const Lister *l, Anchor anchor) {
  return l->placed[anchor.point] ? l->times[anchor.point] + anchor.offset : FOREVER;
}

static void account(Lister *l, int point, int sign) {
  EACH (i, l->holds[point]) {
    Hold hold = l->problem->holds.at[i];
    profile_add(l->arena, &l->profiles[hold.resource], instant(l, hold.begin), instant(l, hold.end),
                sign * hold.amount);
  }
}

static void set_placed(Lister *l, int point, bool placed) {
  account(l, point, -1);
  l->placed[point] = placed;
  account(l, point, 1);
  l->effort += 1 + l->holds[point].count;
}

// How much later a point that has just been placed should try again; 0 if it fits.
static int64_t delay_needed(const Lister *l, int point) {
  EACH (i, l->holds[point]) {
    Hold hold = l->problem->holds.at[i];
    int64_t begin = instant(l, hold.begin), until;
    if (hold.begin.point == point &&
        profile_exceeds(&l->profiles[hold.resource], begin, instant(l, hold.end),
                        l->problem->resources.at[hold.resource].capacity, &until))
      return until == FOREVER ? FOREVER : until - begin;
  }
  return 0;
}

// The first time from `time` on at which each table entry, taken alone, has room.
static int64_t first_room(Lister *l, int point, int64_t time) {
  for (int64_t before = NO_PATH; time != before && time != FOREVER;) {
    before = time;
    EACH (i, l->holds[point]) {
      Hold hold = l->problem->holds.at[i];
      int64_t room = l->problem->resources.at[hold.resource].capacity - hold.amount, until;
      l->effort++;
      if (hold.begin.point == hold.end.point && time != FOREVER &&
          profile_exceeds(&l->profiles[hold.resource], time + hold.begin.offset,
                          time + hold.end.offset, room, &until))
        time = until == FOREVER ? FOREVER : until - hold.begin.offset;
    }
  }
  return time;
}

// The arcs that order the list. They form no cycle.
static bool leads(const ArcGraph *g, Arc arc) {
  return arc.weight > 0 || (arc.weight == 0 && arc.from < arc.to) ||
         g->component[arc.from] != g->component[arc.to];
}

// Fails if the point is not ready, or waits for a resource that is locked.
static bool try_place(Lister *l, int point) {
  int64_t time = l->release[point];
  EACH (i, l->graph->in[point]) {
    Arc arc = l->graph->arcs.at[i];
    l->effort++;
    if (l->placed[arc.from])
      time = max64(time, l->times[arc.from] + arc.weight);
    else if (leads(l->graph, arc))
      return false;
  }
  // Past the last step of every profile, only a point that overloads itself fails to fit.
  for (int tries = 0; tries <= 2 * l->problem->holds.count; tries++) {
    l->times[point] = time = first_room(l, point, time);
    if (time > -NO_PATH / 2)
      return false;
    set_placed(l, point, true);
    int64_t delay = delay_needed(l, point);
    if (!delay)
      return true;
    set_placed(l, point, false);
    time = delay == FOREVER ? FOREVER : time + delay;
  }
  return false;
}

static bool place_next(Lister *l) {
  for (int i = l->count; i < l->problem->points.count; i++) {
    Entry entry = l->list[i];
    if (try_place(l, entry.point)) {
      memmove(l->list + l->count + 1, l->list + l->count, (i - l->count) * sizeof entry);
      l->list[l->count++] = entry;
      return true;
    }
  }
  return false;
}

// Takes back the points that the latest one needs to be later. Returns how many there were, or -1
// if one is the origin.
static int retreat(Lister *l) {
  int point = l->list[l->count - 1].point, late = 0;
  int64_t time = l->times[point];
  EACH (i, l->graph->out[point]) {
    Arc arc = l->graph->arcs.at[i];
    if (!l->placed[arc.to] || time + arc.weight <= l->times[arc.to])
      continue;
    if (arc.to == origin_node(l->problem))
      return -1;
    late++;
    l->release[arc.to] = time + arc.weight;
    while (l->placed[arc.to])
      set_placed(l, l->list[--l->count].point, false);
  }
  return late;
}

static bool attempt(Lister *l) {
  int size = l->problem->points.count, retreats = 0;
  l->placed[origin_node(l->problem)] = true;
  qsort(l->list, size, sizeof *l->list, by_priority);
  while (l->count < size) {
    int late = place_next(l) ? retreat(l) : -1;
    retreats += late;
    if (late < 0 || retreats > RETREATS_PER_POINT * size || solver_clock() > l->deadline)
      return false;
  }
  return true;
}

static void keep_if_better(Arena *a, const Lister *l, Answer *answer) {
  int64_t makespan = 0;
  EACH (i, l->graph->in[finish_node(l->problem)])
    makespan = max64(makespan, l->times[l->graph->arcs.at[i].from] + l->graph->arcs.at[i].weight);
  if (answer->times && makespan >= answer->makespan)
    return;
  answer->times = arena_copy(a, l->times, l->graph->size, sizeof *l->times);
  answer->makespan = makespan;
}

// Longest way to the finish first; then soonest first; then as listed; then the first, with noise.
static double priority(int rule, int64_t head, int64_t tail, Random *random) {
  switch (rule) {
  case 0: return (double)tail;
  case 1: return -(double)head;
  case 2: return 0;
  default: return (double)tail * (1 + random_unit(random) * rule / ATTEMPTS);
  }
}

// The critical path, or the work of the busiest resource between the least head and tail.
static int64_t simple_bound(Arena *a, const Problem *p, const int64_t *heads,
                            const int64_t *tails) {
  struct {
    __int128 work;
    int64_t head, tail;
  } *totals = arena_alloc(a, p->resources.count, sizeof *totals), *total;
  int64_t bound = heads[finish_node(p)];
  EACH (hold, p->holds) {
    int point = hold.begin.point;
    int64_t capacity = p->resources.at[hold.resource].capacity;
    if (point != hold.end.point || tails[point] == NO_PATH || !capacity)
      continue;
    total = &totals[hold.resource];
    total->head = min64(total->work ? total->head : FOREVER, heads[point] + hold.begin.offset);
    total->tail = min64(total->work ? total->tail : FOREVER, tails[point] - hold.end.offset);
    total->work += (__int128)min64(hold.amount, capacity) * (hold.end.offset - hold.begin.offset);
    int64_t busy = (int64_t)((total->work + capacity - 1) / capacity);
    if (busy)
      bound = max64(bound, total->head + busy + total->tail);
  }
  return bound;
}

void solve_by_list(Arena *a, const Problem *p, double deadline, Answer *answer) {
  SCRATCH(scratch, arena_context(a));
  ArcGraph *g = problem_graph(scratch, p);
  const int64_t *heads = arc_graph_paths(scratch, g, origin_node(p));
  const int64_t *tails = arc_graph_paths(scratch, arc_graph_reversed(scratch, g), finish_node(p));
  answer->bound = max64(answer->bound, simple_bound(scratch, p, heads, tails));
  IntList *holds = NEW_ARRAY(scratch, IntList, g->size);
  for (int i = 0; i < p->holds.count; i++) {
    Hold hold = p->holds.at[i];
    PUSH(scratch, holds[hold.begin.point], i);
    if (hold.end.point != hold.begin.point)
      PUSH(scratch, holds[hold.end.point], i);
  }

  Random random = {0};
  int64_t effort = 0;
  for (int rule = 0; rule < ATTEMPTS && effort < TOTAL_EFFORT; rule++) {
    SCRATCH(trial, arena_context(a));
    Lister l = {trial, p, g, holds, .deadline = deadline};
    l.list = NEW_ARRAY(trial, Entry, g->size);
    l.placed = NEW_ARRAY(trial, bool, g->size);
    l.times = NEW_ARRAY(trial, int64_t, g->size);
    l.release = arena_copy(trial, heads, g->size, sizeof *heads);
    l.profiles = NEW_ARRAY(trial, Profile, p->resources.count);
    for (int i = 0; i < p->points.count; i++)
      l.list[i] = (Entry){i, priority(rule, heads[i], tails[i], &random)};
    if (attempt(&l))
      keep_if_better(a, &l, answer);
    if (answer_verdict(answer) == FT_VERDICT_OPTIMAL || solver_clock() > deadline)
      break;
    effort += l.effort;
  }
}

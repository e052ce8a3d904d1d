// Exact search, by ordering spans. A node puts every point at its earliest time. If that overloads
// no resource, nothing below the node is shorter. Otherwise it takes a set of spans that overload
// one, and tries each way to set them apart; once a way has been tried, its negation holds.
//
// Each way is rated by how much of the room between its two instants it leaves. The search
// branches on the set whose ways leave the least in all, and tries the roomiest way first.
#include "opsched/contention.h"
#include "opsched/solver.h"
#include "support/number.h"

#include <math.h>

// The search gives up rather than remember more changes than this.
enum { MAX_TRAIL = 1 << 22 };

// A way that is being tried, and the state to go back to.
typedef struct {
  Arc arc;
  int trail_length;
} Decision;

typedef struct {
  Arena *result;
  const Contention *contention;
  Distances *distances;
  int origin, finish;
  LIST(Decision) decisions;
  Answer *answer;
} Search;

typedef struct {
  double room; // summed over the ways
  Arc roomiest;
} Conflict;

static int64_t earliest(const Search *s, Anchor anchor) {
  return s->distances->rows[s->origin][anchor.point] + anchor.offset;
}

// The share of the range of time(to) - time(from) in which the arc holds, weighting its middle.
static double room_left(const Search *s, Arc arc) {
  int64_t *const *rows = s->distances->rows;
  if (!distances_allow(s->distances, arc))
    return 0;
  int64_t far = 2 * rows[s->origin][s->finish] + 1;
  int64_t now = rows[s->origin][arc.to] - rows[s->origin][arc.from];
  int64_t low = rows[arc.from][arc.to], high = -rows[arc.to][arc.from];
  low = low == NO_PATH ? now - far : low;
  high = high == -NO_PATH ? max64(now + far, arc.weight) : high;
  double share = (double)(high - arc.weight + 1) / (double)(high - low + 1);
  return share < 0.5 ? 2 * share * share : 1 - 2 * (1 - share) * (1 - share);
}

static SharedTime span_of(const Search *s, Demand demand) {
  return s->contention->spans.at[demand.span];
}

static double room_between(const Search *s, Demand x, Demand y) {
  return room_left(s, span_before(span_of(s, x), span_of(s, y))) +
         room_left(s, span_before(span_of(s, y), span_of(s, x)));
}

// Drops the members with the most room for their size while the rest still overload.
static int shrink_conflict(const Search *s, Demand *set, int count, int64_t excess) {
  double rooms[MAX_EXACT_SPANS];
  for (int i = 0; i < count; i++) {
    rooms[i] = 1e-9;
    for (int j = 0; j < i; j++) {
      double room = room_between(s, set[i], set[j]);
      rooms[i] += room;
      rooms[j] += room;
    }
  }
  for (;;) {
    int worst = -1;
    for (int i = 0; i < count; i++)
      if (set[i].amount < excess &&
          (worst < 0 || rooms[i] * set[worst].amount > rooms[worst] * set[i].amount))
        worst = i;
    if (worst < 0)
      return count;
    Demand dropped = set[worst];
    excess -= dropped.amount;
    set[worst] = set[--count];
    rooms[worst] = rooms[count];
    for (int i = 0; i < count; i++)
      rooms[i] -= room_between(s, set[i], dropped);
  }
}

static Conflict rate_conflict(const Search *s, const Demand *set, int count) {
  Conflict conflict = {0};
  double most = 0;
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < count; j++) {
      Arc way = span_before(span_of(s, set[i]), span_of(s, set[j]));
      double room = room_left(s, way);
      conflict.room += room;
      if (room > most) {
        most = room;
        conflict.roomiest = way;
      }
    }
  }
  return conflict;
}

static void find_conflicts(const Search *s, Load load, Conflict *tightest) {
  int64_t begins[MAX_EXACT_SPANS], ends[MAX_EXACT_SPANS];
  for (int i = 0; i < load.demands.count; i++) {
    begins[i] = earliest(s, span_of(s, load.demands.at[i]).begin);
    ends[i] = earliest(s, span_of(s, load.demands.at[i]).end);
  }
  for (int at = 0; at < load.demands.count; at++) {
    Demand set[MAX_EXACT_SPANS];
    int count = 0;
    int64_t excess = -load.capacity;
    bool is_repeat = false;
    for (int i = 0; i < load.demands.count && !is_repeat; i++) {
      is_repeat = i < at && begins[i] == begins[at];
      if (begins[i] <= begins[at] && begins[at] < ends[i]) {
        set[count++] = load.demands.at[i];
        excess += load.demands.at[i].amount;
      }
    }
    if (is_repeat || excess <= 0)
      continue;
    Conflict conflict = rate_conflict(s, set, shrink_conflict(s, set, count, excess));
    if (conflict.room < tightest->room)
      *tightest = conflict;
  }
}

// Draws the consequences of the decisions so far, and of having to beat the best schedule.
static bool propagate(Search *s) {
  Distances *d = s->distances;
  if (s->answer->times && !distances_add(d, (Arc){s->finish, s->origin, 1 - s->answer->makespan}))
    return false;
  for (int64_t before = -1; before != d->additions;) {
    if (!contention_order_rivals(s->contention, d, NULL))
      return false;
    before = d->additions;
    if (!contention_fit_timetable(s->contention, d, s->origin))
      return false;
  }
  return !s->answer->times ||
         contention_work_bound(s->contention, d, s->origin, s->finish) < s->answer->makespan;
}

// Goes one decision deeper. False at a leaf.
static bool descend(Search *s) {
  Distances *d = s->distances;
  s->answer->nodes++;
  if (!propagate(s))
    return false;
  Conflict tightest = {INFINITY};
  EACH (load, s->contention->loads)
    find_conflicts(s, load, &tightest);
  if (tightest.room == INFINITY) {
    s->answer->times = arena_copy(s->result, d->rows[s->origin], d->size, sizeof(int64_t));
    s->answer->makespan = d->rows[s->origin][s->finish];
    return false;
  }
  if (tightest.room == 0)
    return false;
  PUSH(d->arena, s->decisions, (Decision){tightest.roomiest, d->trail.count});
  return distances_add(d, tightest.roomiest);
}

// Replaces the latest decision by its negation. False when there is none left.
static bool backtrack(Search *s) {
  while (s->decisions.count) {
    Decision last = s->decisions.at[--s->decisions.count];
    distances_undo(s->distances, last.trail_length);
    if (distances_add(s->distances, (Arc){last.arc.to, last.arc.from, 1 - last.arc.weight}))
      return true;
  }
  return false;
}

void solve_by_branching(Arena *a, const Problem *p, double deadline, Answer *answer) {
  SCRATCH(scratch, arena_context(a));
  Contention *c = contention_new(scratch, p);
  if (!c)
    return;
  Distances *d = distances_new(scratch, problem_graph(scratch, p));
  Search s = {a, c, d, origin_node(p), finish_node(p), .answer = answer};
  answer->bound = max64(answer->bound, contention_work_bound(c, d, s.origin, s.finish));
  d->undoable = true;
  do {
    if (answer_verdict(answer) == FT_VERDICT_OPTIMAL || d->trail.count > MAX_TRAIL ||
        solver_clock() > deadline)
      return;
  } while (descend(&s) || backtrack(&s));
  if (answer->times)
    answer->bound = answer->makespan;
  else
    answer->proof = "every order that keeps the resources within capacity breaks a lag";
}

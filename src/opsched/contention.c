#include "opsched/contention.h"
#include "support/number.h"

#include <stdlib.h>

enum { MAX_CLIQUES = 8 };

static bool same_anchor(Anchor x, Anchor y) {
  return x.point == y.point && x.offset == y.offset;
}

static int span_number(Arena *a, Contention *c, Hold hold) {
  for (int i = c->spans.count - 1; i >= 0; i--)
    if (same_anchor(c->spans.at[i].begin, hold.begin) && same_anchor(c->spans.at[i].end, hold.end))
      return i;
  PUSH(a, c->spans, (SharedTime){hold.begin, hold.end});
  return c->spans.count - 1;
}

static void add_demand(Arena *a, DemandList *demands, Demand demand) {
  for (int i = 0; i < demands->count; i++) {
    if (demands->at[i].span == demand.span) {
      demands->at[i].amount += demand.amount;
      return;
    }
  }
  PUSH(a, *demands, demand);
}

static bool find_loads(Arena *a, Contention *c, const Problem *p) {
  DemandList *demands = NEW_ARRAY(a, DemandList, p->resources.count);
  int64_t *totals = NEW_ARRAY(a, int64_t, p->resources.count);
  EACH (hold, p->holds)
    totals[hold.resource] += hold.amount;
  EACH (hold, p->holds) {
    if (hold.amount && totals[hold.resource] > p->resources.at[hold.resource].capacity)
      add_demand(a, &demands[hold.resource], (Demand){span_number(a, c, hold), hold.amount});
    if (c->spans.count > MAX_EXACT_SPANS)
      return false;
  }
  for (int r = 0; r < p->resources.count; r++)
    if (demands[r].count)
      PUSH(a, c->loads, (Load){p->resources.at[r].capacity, demands[r]});
  return true;
}

// Returns the table of who is whose rival. A span that is too much on its own is its own rival.
static bool *find_rivals(Arena *a, Contention *c) {
  int size = c->spans.count;
  bool *table = NEW_ARRAY(a, bool, size *size);
  EACH (load, c->loads)
    EACH (x, load.demands)
      EACH (y, load.demands)
        table[x.span * size + y.span] |=
            x.amount + (x.span == y.span ? 0 : y.amount) > load.capacity;
  for (int x = 0; x < size; x++)
    for (int y = x; y < size; y++)
      if (table[x * size + y])
        PUSH(a, c->rivals, (Rivals){x, y});
  return table;
}

typedef struct {
  int span;
  int64_t length;
} Ranked;

static int longer_first(const void *left, const void *right) {
  const Ranked *x = left, *y = right;
  return x->length != y->length ? (x->length < y->length ? 1 : -1) : x->span - y->span;
}

// Grows a clique from each long span that is in none yet, taking longer spans first.
static void find_cliques(Arena *a, Contention *c, const bool *rivalry) {
  int size = c->spans.count;
  Ranked *ranked = NEW_ARRAY(a, Ranked, size);
  bool *covered = NEW_ARRAY(a, bool, size);
  for (int i = 0; i < size; i++)
    ranked[i] = (Ranked){i, c->spans.at[i].end.offset - c->spans.at[i].begin.offset};
  qsort(ranked, size, sizeof *ranked, longer_first);
  for (int seed = 0; seed < size && c->cliques.count < MAX_CLIQUES; seed++) {
    if (covered[ranked[seed].span])
      continue;
    DemandList members = {0};
    PUSH(a, members, (Demand){ranked[seed].span, 1});
    for (int i = 0; i < size; i++) {
      bool joins = i != seed;
      for (int m = 0; joins && m < members.count; m++)
        joins = rivalry[members.at[m].span * size + ranked[i].span];
      if (joins)
        PUSH(a, members, (Demand){ranked[i].span, 1});
    }
    EACH (member, members)
      covered[member.span] = true;
    if (members.count > 2)
      PUSH(a, c->cliques, (Load){1, members});
  }
}

Contention *contention_new(Arena *a, const Problem *p) {
  Contention *c = NEW(a, Contention);
  if (p->points.count > MAX_EXACT_POINTS || !find_loads(a, c, p))
    return NULL;
  find_cliques(a, c, find_rivals(a, c));
  return c;
}

static bool order_pair(const Contention *c, Rivals pair, Distances *d, ArcList *forced) {
  SharedTime x = c->spans.at[pair.first], y = c->spans.at[pair.second];
  Arc ways[] = {span_before(x, y), span_before(y, x), span_before(x, x), span_before(y, y)};
  const Arc *only = NULL;
  for (int i = 0; i < (pair.first == pair.second ? 1 : COUNT_OF(ways)); i++) {
    if (!distances_allow(d, ways[i]))
      continue;
    if (only || distances_imply(d, ways[i]))
      return true;
    only = &ways[i];
  }
  if (only && forced)
    PUSH(d->arena, *forced, *only);
  return only && distances_add(d, *only);
}

bool contention_order_rivals(const Contention *c, Distances *d, ArcList *forced) {
  for (int64_t before = -1; before != d->additions;) {
    before = d->additions;
    EACH (pair, c->rivals)
      if (!order_pair(c, pair, d, forced))
        return false;
  }
  return true;
}

// The interval that a span covers wherever it is placed. It is empty if begin >= end.
typedef struct {
  int64_t begin, end, amount;
  int span;
} CertainPart;

static int64_t level_at(const CertainPart *parts, int count, int64_t time, int except_span) {
  int64_t level = 0;
  for (int i = 0; i < count; i++)
    if (parts[i].span != except_span && parts[i].begin <= time && time < parts[i].end)
      level += parts[i].amount;
  return level;
}

// Around the instant `time` the other parts leave the span no room, until the first of them ends.
static bool avoid_instant(SharedTime span, int number, const CertainPart *parts, int count,
                          int64_t time, Distances *d, Anchor zero) {
  int64_t free_at = INT64_MAX;
  for (int i = 0; i < count; i++)
    if (parts[i].span != number && parts[i].begin <= time && time < parts[i].end)
      free_at = min64(free_at, parts[i].end);
  if (free_at == INT64_MAX)
    return true;
  Arc before = arc_between(span.end, (Anchor){zero.point, time});
  Arc after = arc_between((Anchor){zero.point, free_at}, span.begin);
  if (!distances_allow(d, before))
    return distances_add(d, after);
  return distances_allow(d, after) || distances_add(d, before);
}

static bool fit_load(const Contention *c, Load load, Distances *d, Anchor zero) {
  CertainPart parts[MAX_EXACT_SPANS];
  int count = 0;
  EACH (demand, load.demands) {
    SharedTime span = c->spans.at[demand.span];
    CertainPart part = {-distances_gap(d, span.begin, zero), distances_gap(d, zero, span.end),
                        demand.amount, demand.span};
    if (part.begin < part.end)
      parts[count++] = part;
  }
  for (int i = 0; i < count; i++) {
    int64_t time = parts[i].begin, level = level_at(parts, count, time, -1);
    if (level > load.capacity)
      return false;
    EACH (demand, load.demands) {
      SharedTime span = c->spans.at[demand.span];
      if (level + demand.amount > load.capacity && distances_gap(d, span.begin, span.end) > 0 &&
          level_at(parts, count, time, demand.span) + demand.amount > load.capacity &&
          !avoid_instant(span, demand.span, parts, count, time, d, zero))
        return false;
    }
  }
  return true;
}

bool contention_fit_timetable(const Contention *c, Distances *d, int origin) {
  EACH (load, c->loads)
    if (!fit_load(c, load, d, (Anchor){origin}))
      return false;
  return true;
}

typedef struct {
  int64_t head, tail; // the least time before and after it
  __int128 work;
} Job;

// The jobs with at least some head and some tail do all their work in between.
static int64_t load_bound(const Contention *c, Load load, const Distances *d, Anchor zero,
                          Anchor finish) {
  Job jobs[MAX_EXACT_SPANS]; // by falling tail
  int count = 0;
  EACH (demand, load.demands) {
    SharedTime span = c->spans.at[demand.span];
    int64_t length = distances_gap(d, span.begin, span.end);
    if (length <= 0 || d->rows[span.end.point][finish.point] == NO_PATH)
      continue;
    Job job = {distances_gap(d, zero, span.begin), distances_gap(d, span.end, finish),
               (__int128)length * min64(demand.amount, load.capacity)};
    int place = count++;
    for (; place > 0 && jobs[place - 1].tail < job.tail; place--)
      jobs[place] = jobs[place - 1];
    jobs[place] = job;
  }
  int64_t bound = 0;
  for (int first = 0; first < count && load.capacity; first++) {
    __int128 work = 0;
    for (int i = 0; i < count; i++) {
      if (jobs[i].head < jobs[first].head)
        continue;
      work += jobs[i].work;
      int64_t idle = jobs[first].head + jobs[i].tail;
      if (work > (__int128)(bound - idle) * load.capacity)
        bound = idle + (int64_t)((work + load.capacity - 1) / load.capacity);
    }
  }
  return bound;
}

int64_t contention_work_bound(const Contention *c, const Distances *d, int origin, int finish) {
  int64_t bound = d->rows[origin][finish];
  EACH (load, c->loads)
    bound = max64(bound, load_bound(c, load, d, (Anchor){origin}, (Anchor){finish}));
  EACH (clique, c->cliques)
    bound = max64(bound, load_bound(c, clique, d, (Anchor){origin}, (Anchor){finish}));
  return bound;
}

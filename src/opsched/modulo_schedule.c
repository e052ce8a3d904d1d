// Modulo scheduling after Lam. At a given II a dependence is an arc of weight delay - II *
// distance. The strongly connected components are placed in topological order. Within one, each
// operation goes in the first free slot of the window that longest paths to those already placed
// leave it.
#include "opsched/distances.h"
#include "opsched/modulo.h"
#include "support/number.h"

#include <stdlib.h>

// A component may take back this many placements, beyond one pass for each start, before the
// scheduler goes on to a larger II. The first EXACT_STEPS of those steps are by 1.
enum { RETRIES = 2000, EXACT_STEPS = 32 };

typedef struct {
  Modulo *modulo;
  int *taken; // as from modulo_reservations
} Table;

// Adds or removes an operation's uses, and says whether all are then within capacity.
static bool reserve(Table *t, int operation, int64_t cycle, int change) {
  Machine *machine = t->modulo->machine;
  bool fits = true;
  EACH (use, t->modulo->operations.at[operation].class->uses) {
    int64_t slot = floor_mod(cycle + use.offset, t->modulo->ii);
    int *taken = &t->taken[slot * machine->units.count + use.unit];
    *taken += change;
    fits &= *taken <= machine->units.at[use.unit].capacity;
  }
  return fits;
}

static bool try_reserve(Table *t, int operation, int64_t cycle) {
  if (reserve(t, operation, cycle, 1))
    return true;
  reserve(t, operation, cycle, -1);
  return false;
}

static ArcGraph *graph_at(Arena *a, const Modulo *m, int64_t ii) {
  ArcList arcs = {0};
  EACH (edge, m->edges)
    PUSH(a, arcs, (Arc){edge.from, edge.to, edge.delay - ii * edge.distance});
  return arc_graph_new(a, m->operations.count, arcs);
}

int modulo_resource_bound(const Modulo *m) {
  int uses[MAX_MACHINE_PARTS] = {0};
  int64_t bound = 1;
  EACH (operation, m->operations)
    EACH (use, operation.class->uses)
      bound = max64(bound, ceil_div(++uses[use.unit], m->machine->units.at[use.unit].capacity));
  return (int)bound;
}

// An operation on a cycle of dependences that is too long for this II, or -1.
static int find_long_recurrence(const Modulo *m, int64_t ii) {
  SCRATCH(a, arena_context(m->arena));
  ArcList cycle =
      arc_graph_relax(a, graph_at(a, m, ii), NEW_ARRAY(a, int64_t, m->operations.count));
  return cycle.count ? cycle.at[0].from : -1;
}

int modulo_recurrence_bound(const Modulo *m) {
  int low = 1, high = MAX_MODULO_OPERATIONS * MAX_DELAY;
  int culprit = find_long_recurrence(m, high);
  if (culprit >= 0)
    fail_at(arena_context(m->arena), FT_ILLEGAL, m->operations.at[culprit].place,
            "illegal graph: `%s` depends on itself within one iteration",
            m->operations.at[culprit].name);
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (find_long_recurrence(m, middle) >= 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

typedef struct {
  int operation;
  int node;      // in the component's own graph
  int64_t cycle; // at first, the earliest that the components before allow
} Member;

typedef struct {
  Table *table;
  Member *members;
  int count;
  int64_t *const *paths;
  int retries;
} Component;

static bool place_members(Component *c, int next) {
  if (next == c->count)
    return true;
  Member *member = &c->members[next];
  int64_t earliest = member->cycle, low = earliest, high = MAX_CYCLE;
  for (const Member *other = c->members; other < member; other++) {
    low = max64(low, other->cycle + c->paths[other->node][member->node]);
    high = min64(high, other->cycle - c->paths[member->node][other->node]);
  }
  high = min64(high, low + c->table->modulo->ii - 1);
  for (member->cycle = low; member->cycle <= high; member->cycle++) {
    if (!try_reserve(c->table, member->operation, member->cycle))
      continue;
    if (place_members(c, next + 1))
      return true;
    reserve(c->table, member->operation, member->cycle, -1);
    if ((c->retries -= 1) < (next ? 0 : -RETRIES * EXACT_STEPS))
      break;
  }
  member->cycle = earliest;
  return false;
}

static int by_cycle(const void *left, const void *right) {
  const Member *x = left, *y = right;
  return x->cycle != y->cycle ? (x->cycle < y->cycle ? -1 : 1) : x->operation - y->operation;
}

static bool place_component(Table *t, const ArcGraph *g, IntList operations, int64_t *cycles) {
  SCRATCH(a, arena_context(t->modulo->arena));
  int64_t *earliest = NEW_ARRAY(a, int64_t, operations.count);
  ArcList inner = {0};
  for (int i = 0; i < operations.count; i++) {
    EACH (number, g->in[operations.at[i]]) {
      Arc arc = g->arcs.at[number];
      if (g->component[arc.from] == g->component[arc.to])
        PUSH(a, inner, (Arc){INDEX_OF(operations, arc.from), i, arc.weight});
      else
        earliest[i] = max64(earliest[i], cycles[arc.from] + arc.weight);
    }
  }
  ArcGraph *own = arc_graph_new(a, operations.count, inner);
  arc_graph_relax(a, own, earliest);
  Component c = {t, NEW_ARRAY(a, Member, own->size), own->size, distances_new(a, own)->rows,
                 RETRIES};
  for (int i = 0; i < c.count; i++)
    c.members[i] = (Member){operations.at[i], i, earliest[i]};
  qsort(c.members, c.count, sizeof *c.members, by_cycle);
  if (!place_members(&c, 0))
    return false;
  for (int i = 0; i < c.count; i++)
    cycles[c.members[i].operation] = c.members[i].cycle;
  return true;
}

// The units repeat every II cycles, so what has been placed can move by any multiple of II. The
// second try uses that: the recurrences, which are hardest to fit, choose their slots first.
static bool place_all(Modulo *m, bool recurrences_first) {
  SCRATCH(a, arena_context(m->arena));
  ArcGraph *g = graph_at(a, m, m->ii);
  Table t = {m, NEW_ARRAY(a, int, m->ii * m->machine->units.count)};
  int64_t *cycles = NEW_ARRAY(a, int64_t, g->size);
  for (int pass = !recurrences_first; pass < 2; pass++) {
    for (int first = 0, end; first < g->size; first = end) {
      end = arc_graph_component_end(g, first);
      IntList members = {g->order + first, end - first};
      bool is_early = recurrences_first && members.count > 1;
      if (is_early == (pass == 0) && !place_component(&t, g, members, cycles))
        return false;
      int64_t late = 0;
      EACH (member, members)
        EACH (i, g->in[member])
          late = max64(late, cycles[g->arcs.at[i].from] + g->arcs.at[i].weight - cycles[member]);
      EACH (member, members)
        cycles[member] += pass == 1 ? ceil_div(late, m->ii) * m->ii : 0;
    }
  }
  for (int i = 0; i < g->size; i++) {
    if (cycles[i] > MAX_CYCLE)
      return false;
    m->operations.at[i].cycle = (int)cycles[i];
  }
  return true;
}

void modulo_schedule(Modulo *m, int least_ii) {
  SCRATCH(a, arena_context(m->arena));
  Modulo trial = *m;
  trial.operations = LIST_COPY(a, m->operations);
  trial.claims.count = 0;
  int first = (int)max64(least_ii, max64(modulo_resource_bound(m), modulo_recurrence_bound(m)));
  for (trial.ii = first; trial.ii <= MAX_II; trial.ii += 1 + (trial.ii - first) / EXACT_STEPS) {
    if (!place_all(&trial, false) && !place_all(&trial, true))
      continue;
    modulo_check(&trial);
    for (int i = 0; i < m->operations.count; i++)
      m->operations.at[i].cycle = trial.operations.at[i].cycle;
    m->ii = trial.ii;
    m->claims.count = 0;
    return;
  }
  fail(arena_context(a), FT_LIMIT, "no schedule was found with an II up to the limit of %d",
       MAX_II);
}

// Puts an operation that holds no units in the first free slot from `cycle` on, going one way.
static bool settle(Table *t, int operation, int cycle, int direction) {
  for (int tries = 0; tries < t->modulo->ii; tries++, cycle += direction) {
    if (cycle >= 0 && cycle <= MAX_CYCLE && try_reserve(t, operation, cycle)) {
      t->modulo->operations.at[operation].cycle = cycle;
      return true;
    }
  }
  return false;
}

// Gives the moved operation its slot, and then each of the others the nearest that is free.
static bool make_room(Arena *a, Table *t, int moved, int cycle, int direction) {
  Modulo *m = t->modulo;
  m->operations.at[moved].cycle = cycle;
  if (!try_reserve(t, moved, cycle))
    return false;
  IntList evicted = {0};
  for (int i = 0; i < m->operations.count; i++)
    if (i != moved && !try_reserve(t, i, m->operations.at[i].cycle))
      PUSH(a, evicted, i);
  EACH (i, evicted)
    if (!settle(t, i, m->operations.at[i].cycle, direction))
      return false;
  return true;
}

// A move to later pushes successors, and one to earlier pulls predecessors.
bool modulo_repair(Modulo *m, int operation, int cycle) {
  SCRATCH(a, arena_context(m->arena));
  ModuloOperation *all = m->operations.at;
  int direction = cycle < all[operation].cycle ? -1 : 1;
  Table t = {m, NEW_ARRAY(a, int, m->ii * m->machine->units.count)};
  if (!make_room(a, &t, operation, cycle, direction))
    return false;
  for (int sweep = 0; sweep <= m->operations.count; sweep++) {
    bool settled = true;
    EACH (edge, m->edges) {
      int lack = all[edge.from].cycle + edge.delay - m->ii * edge.distance - all[edge.to].cycle;
      int displaced = direction > 0 ? edge.to : edge.from;
      if (lack <= 0)
        continue;
      settled = false;
      reserve(&t, displaced, all[displaced].cycle, -1);
      if (displaced == operation ||
          !settle(&t, displaced, all[displaced].cycle + direction * lack, direction))
        return false;
    }
    if (settled)
      return true;
  }
  return false;
}

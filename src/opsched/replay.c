// Plays a plan forward in time. Each context and engine serves its operations in the planned order,
// and each operation starts as soon as it can, so there is always something that it waited for.
//
// This is also where contexts slow each other, which a plan of fixed lengths cannot show. If two
// running operations send shares p and q of their accesses to a bank, they collide there p * q of
// the time, and the context that is listed later in the model loses those cycles.
#include "opsched/timeline.h"
#include "support/number.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  IntList queue; // for a context or an engine, the operations that have yet to start
  int64_t level;
  int last_user; // the latest to finish
} Server;

typedef struct {
  int operation;
  double left, rate; // cycles of work, and how many it does in a cycle
} Running;

typedef struct {
  Timeline *timeline;
  Arena *arena;
  Server *servers;
  int queued_servers;
  LIST(Running) running;
  int64_t now;
} Replay;

typedef struct {
  int64_t time;
  int operation;
} Planned;

static int by_time(const void *left, const void *right) {
  const Planned *x = left, *y = right;
  return x->time != y->time ? (x->time < y->time ? -1 : 1) : x->operation - y->operation;
}

static Operation *operation_at(const Replay *r, int number) {
  return r->timeline->operations.at[number];
}

static bool can_start(const Replay *r, int number) {
  EACH (take, operation_at(r, number)->takes) {
    const Server *server = &r->servers[take.resource];
    if (server->level + take.amount > r->timeline->problem.resources.at[take.resource].capacity ||
        (take.resource < r->queued_servers && server->queue.at[0] != number))
      return false;
  }
  EACH (hazard, operation_at(r, number)->hazards)
    if (!operation_at(r, hazard.earlier)->shown.end)
      return false;
  return true;
}

// Data comes first: with it late, a free resource would have been no help.
static void note_wait(const Replay *r, Operation *o) {
  ft_operation *shown = &o->shown;
  shown->waited_for = -1;
  shown->cause = "";
  EACH (hazard, o->hazards) {
    if (operation_at(r, hazard.earlier)->shown.end == r->now &&
        (!shown->wait || hazard.kind < shown->wait)) {
      shown->wait = hazard.kind;
      shown->waited_for = hazard.earlier;
      shown->cause = hazard.storage->var->name;
    }
  }
  EACH (take, o->takes) {
    int user = r->servers[take.resource].last_user;
    if (!shown->wait && user >= 0 && operation_at(r, user)->shown.end == r->now) {
      shown->wait = FT_WAIT_RESOURCE;
      shown->waited_for = user;
      shown->cause = r->timeline->problem.resources.at[take.resource].name;
    }
  }
}

static void start(Replay *r, int number) {
  Operation *o = operation_at(r, number);
  o->shown.begin = r->now;
  note_wait(r, o);
  EACH (take, o->takes) {
    Server *server = &r->servers[take.resource];
    server->level += take.amount;
    if (take.resource < r->queued_servers)
      server->queue = SLICE(server->queue, 1, server->queue.count);
  }
  PUSH(r->arena, r->running, (Running){number, (double)o->cycles});
  PUSH(r->timeline->arena, r->timeline->by_start, number);
}

static void finish(Replay *r, int number) {
  Operation *o = operation_at(r, number);
  o->shown.end = r->now;
  o->shown.stall = r->now - o->shown.begin - o->cycles;
  EACH (take, o->takes) {
    r->servers[take.resource].level -= take.amount;
    r->servers[take.resource].last_user = number;
  }
}

// The context that a bank would starve is kept safe by the limit, and is not slowed.
static double collisions(Machine *m, const Operation *winner, const Operation *loser) {
  double share = 0;
  for (int tier = 0; tier < m->tiers.count && winner->context < loser->context; tier++) {
    MachineBanks banks = m->tiers.at[tier].banks;
    const BankUse *x = winner->banks[tier], *y = loser->banks[tier];
    if (!x || !y || winner->context == banks.starves || loser->context == banks.starves)
      continue;
    double both = 0, all_x = 0, all_y = 0;
    for (int bank = 0; bank < banks.count; bank++) {
      both += x[bank].accesses * y[bank].accesses;
      all_x += x[bank].accesses;
      all_y += y[bank].accesses;
    }
    share += both / (all_x * all_y);
  }
  return share;
}

// Goes on to the next cycle at which something ends. The first context always runs at full rate.
static void advance(Replay *r) {
  double wait = INFINITY;
  for (Running *run = r->running.at; run < r->running.at + r->running.count; run++) {
    run->rate = 1;
    EACH (other, r->running)
      run->rate -= collisions(r->timeline->machine, operation_at(r, other.operation),
                              operation_at(r, run->operation));
    run->rate = fmax(run->rate, 0);
    wait = fmin(wait, ceil(run->left / run->rate));
  }
  r->now += (int64_t)wait;
  int count = 0;
  EACH (run, r->running) {
    run.left -= run.rate * wait;
    if (run.left < 1e-6)
      finish(r, run.operation);
    else
      r->running.at[count++] = run;
  }
  r->running.count = count;
}

void timeline_replay(Timeline *t, const int64_t *planned) {
  SCRATCH(a, arena_context(t->arena));
  int count = t->operations.count, contexts = t->machine->contexts.count;
  Replay r = {t, a, NEW_ARRAY(a, Server, t->problem.resources.count),
              contexts + t->machine->engines.count};
  for (int i = 0; i < t->problem.resources.count; i++)
    r.servers[i].last_user = -1;
  Planned *plan = NEW_ARRAY(a, Planned, count);
  for (int i = 0; i < count; i++)
    plan[i] = (Planned){planned[i], i};
  qsort(plan, count, sizeof *plan, by_time);
  for (int i = 0; i < count; i++)
    EACH (take, operation_at(&r, plan[i].operation)->takes)
      if (take.resource < r.queued_servers)
        PUSH(a, r.servers[take.resource].queue, plan[i].operation);

  for (;; advance(&r)) {
    for (Server *context = r.servers; context < r.servers + contexts; context++)
      if (context->queue.count && can_start(&r, context->queue.at[0]))
        start(&r, context->queue.at[0]);
    if (!r.running.count)
      break;
  }
}

// Gives each operation its context, its length in cycles and the resources that it holds.
#include "opsched/timeline.h"
#include "program/print.h"
#include "support/number.h"

#include <math.h>

static _Noreturn void refuse_operation(const Timeline *t, const Operation *o, const char *reason) {
  fail_at(arena_context(t->arena), FT_INVALID, o->stmt->tag->place, "%s", reason);
}

static const char *tier_name(const Timeline *t, const Storage *s) {
  return t->machine->tiers.at[s->tier].name;
}

static void take(Timeline *t, Operation *o, int resource, int64_t amount) {
  EACH (taken, o->takes)
    if (taken.resource == resource)
      return;
  PUSH(t->arena, o->takes, (Take){resource, amount});
}

// What moving one side of a transfer costs, in bytes.
static double traffic(const Timeline *t, const Operation *o, const Storage *s, bool is_write) {
  MachineTier tier = t->machine->tiers.at[s->tier];
  int64_t penalty = is_write ? tier.partial_write : tier.partial_read;
  double units = 0;
  EACH (range, o->ranges) {
    if (range.storage != s || range.is_write != is_write)
      continue;
    int64_t begin = s->address + range.begin, end = s->address + range.end;
    int64_t whole = max64(0, floor_div(end, tier.unit) - ceil_div(begin, tier.unit));
    int64_t touched = ceil_div(end, tier.unit) - floor_div(begin, tier.unit);
    units += (double)(whole + (touched - whole) * penalty);
  }
  // A range may be far larger than what a gather takes from it.
  int64_t each = ceil_div((int64_t)ft_type_size(s->var->type), tier.unit) * penalty;
  return fmin(units, (double)o->writes * (double)each) * (double)tier.unit;
}

// Reading and writing overlap. A context named further out applies only if it can drive the path.
static void price_transfer(Timeline *t, Operation *o, int named) {
  Arena *a = t->arena;
  const char *from = tier_name(t, o->source), *to = tier_name(t, o->target);
  const MachinePath *path = machine_path(t->machine, o->source->tier, o->target->tier);
  if (!path)
    refuse_operation(t, o,
                     format(a, "`%s` is copied to `%s`, but the machine has no path from %s to %s",
                            o->source->var->name, o->target->var->name, from, to));
  bool can_drive = CONTAINS(path->contexts, named);
  if (o->stmt->context && !can_drive)
    refuse_operation(
        t, o,
        format(a, "the context `%s` cannot move data from %s to %s", o->stmt->context, from, to));
  o->context = can_drive ? named : path->contexts.at[0];
  take(t, o, o->context, 1);
  double bytes = fmax(traffic(t, o, o->source, false), traffic(t, o, o->target, true));
  o->cycles = path->startup + (int64_t)fmin(ceil(bytes / (double)path->bytes_per_cycle), 0x1p60);
  o->shown.is_transfer = true;
  o->shown.name = format(a, "%s -> %s%s", o->source->var->name, o->target->var->name, o->trip);
}

// The context's first engine for this kind of work. One for elementwise work can do any. Or -1.
static int engine_for(Machine *m, int context, WorkKind kind) {
  EACH (engine, m->contexts.at[context].engines)
    if (m->engines.at[engine].runs == kind)
      return engine;
  return kind == WORK_ELEMENTWISE ? -1 : engine_for(m, context, WORK_ELEMENTWISE);
}

static bool can_compute(Machine *m, int context, const Operation *o) {
  for (int kind = 0; kind < WORK_KINDS; kind++)
    if (o->work[kind] && engine_for(m, context, kind) < 0)
      return false;
  return true;
}

// The source statement that a derived one came from has the name that its author knows.
static const char *source_name(Arena *a, Tag *tag) {
  while (!tag->labels.count && tag->sources.count)
    tag = tag->sources.at[0];
  return print_tag(a, tag);
}

static void price_computation(Timeline *t, Operation *o, int named) {
  Machine *m = t->machine;
  Arena *a = t->arena;
  EACH (range, o->ranges)
    if (!m->tiers.at[range.storage->tier].compute)
      refuse_operation(t, o,
                       format(a,
                              "this computes straight from `%s` in %s, which no engine can reach\n"
                              "copy it first, as with cache(S, %s, tier=%s)",
                              range.storage->var->name, tier_name(t, range.storage),
                              range.storage->var->name, m->tiers.at[m->local_tier].name));
  o->context = (int)max64(named, 0);
  while (named < 0 && o->context + 1 < m->contexts.count && !can_compute(m, o->context, o))
    o->context++;
  if (!can_compute(m, o->context, o))
    refuse_operation(t, o,
                     format(a, "the context `%s` has no engine to compute this on",
                            m->contexts.at[o->context].name));
  take(t, o, o->context, 1);
  for (int kind = 0; kind < WORK_KINDS; kind++) {
    if (!o->work[kind])
      continue;
    int engine = engine_for(m, o->context, kind);
    take(t, o, m->contexts.count + engine, 1);
    o->cycles += ceil_div(o->work[kind], m->engines.at[engine].operations_per_cycle);
  }
  o->shown.name = format(a, "%s%s", source_name(a, o->stmt->tag), o->trip);
}

// The runs of concurrent operations on one bank add up, and must stay under the limit. One that
// reaches it alone takes the whole bank, and the context that it would starve.
static void take_banks(Timeline *t, Operation *o) {
  int resource = t->machine->contexts.count + t->machine->engines.count;
  for (int tier = 0; tier < t->machine->tiers.count; tier++) {
    MachineBanks banks = t->machine->tiers.at[tier].banks;
    for (int bank = 0; o->banks[tier] && bank < banks.count; bank++) {
      int64_t run = o->banks[tier][bank].longest_run;
      run = o->context == banks.starves ? min64(run, 1) : run;
      if (run >= banks.limit) {
        take(t, o, banks.starves, 1);
        o->starves = true;
      }
      if (run)
        take(t, o, resource + bank, min64(run, banks.limit - 1));
    }
    resource += banks.count;
  }
}

static void list_resources(Timeline *t) {
  Arena *a = t->arena;
  EACH (context, t->machine->contexts)
    PUSH(a, t->problem.resources, (Resource){format(a, "context %s", context.name), 1});
  EACH (engine, t->machine->engines)
    PUSH(a, t->problem.resources, (Resource){format(a, "engine %s", engine.name), 1});
  EACH (tier, t->machine->tiers)
    for (int bank = 0; bank < tier.banks.count; bank++)
      PUSH(a, t->problem.resources,
           (Resource){format(a, "bank %d of %s", bank, tier.name), tier.banks.limit - 1});
}

static bool is_transfer(Machine *m, const Operation *o, int named) {
  return o->source &&
         (o->source->tier != o->target->tier || !m->tiers.at[o->source->tier].compute ||
          (named >= 0 && !m->contexts.at[named].engines.count));
}

void timeline_price(Timeline *t) {
  list_resources(t);
  StringList contexts = machine_context_names(t->arena, t->machine);
  EACH (o, t->operations) {
    Stmt *namer = o->named_context;
    int named = namer ? timeline_resolve(t, namer, namer->context, contexts, "context") : -1;
    if (is_transfer(t->machine, o, named))
      price_transfer(t, o, named);
    else
      price_computation(t, o, named);
    take_banks(t, o);
    o->cycles = max64(o->cycles, 1);
    if (o->cycles > MAX_QUANTITY)
      fail_at(arena_context(t->arena), FT_LIMIT, o->stmt->tag->place,
              "this operation takes more than the limit of 10^12 cycles");
    o->shown.context = contexts.at[o->context];
  }
}

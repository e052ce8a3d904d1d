// Judges a modulo schedule. It shares no code with the scheduler.
#include "opsched/modulo.h"

enum { MOST_SHOWN = 16 };

typedef struct {
  Arena *arena;
  const Modulo *modulo;
  int count;
  Place first;
  Text reasons;
} Verdict;

static void report(Verdict *v, Place place, const char *reason) {
  if (++v->count == 1)
    v->first = place;
  else if (v->count <= MOST_SHOWN && place.file)
    text_printf(&v->reasons, "\n%s:%d:%d: error: ", place.file, place.line, place.column);
  else if (v->count <= MOST_SHOWN)
    text_add(&v->reasons, "\nerror: ");
  if (v->count <= MOST_SHOWN)
    text_add(&v->reasons, reason);
}

static void check_edge(Verdict *v, ModuloEdge edge) {
  const Modulo *m = v->modulo;
  ModuloOperation from = m->operations.at[edge.from], to = m->operations.at[edge.to];
  int ready = from.cycle + edge.delay - m->ii * edge.distance;
  if (to.cycle >= ready)
    return;
  const char *line = from.place.line ? format(v->arena, " on line %d", from.place.line) : "";
  report(v, to.place,
         format(v->arena,
                "illegal schedule: `%s` %s is at cycle %d, but its dependence on `%s` %s%s puts it "
                "at %d or later (cycle %d, delay %d, distance %d)",
                to.name, to.key, to.cycle, from.name, from.key, line, ready, from.cycle, edge.delay,
                edge.distance));
}

// Blames the operation with the latest cycle among those that share the slot.
static void check_unit(Verdict *v, int unit) {
  const Modulo *m = v->modulo;
  SCRATCH(a, arena_context(v->arena));
  IntList *takers = NEW_ARRAY(a, IntList, m->ii);
  for (int i = 0; i < m->operations.count; i++)
    EACH (use, m->operations.at[i].class->uses)
      if (use.unit == unit)
        PUSH(a, takers[(m->operations.at[i].cycle + use.offset) % m->ii], i);
  MachineUnit limit = m->machine->units.at[unit];
  for (int slot = 0; slot < m->ii; slot++) {
    if (takers[slot].count <= limit.capacity)
      continue;
    ModuloOperation blamed = m->operations.at[takers[slot].at[0]];
    StringList keys = {0};
    EACH (i, takers[slot]) {
      blamed = m->operations.at[i].cycle >= blamed.cycle ? m->operations.at[i] : blamed;
      PUSH(a, keys, m->operations.at[i].key);
    }
    report(v, blamed.place,
           format(a, "illegal schedule: %s is overfull in relative cycle %d: it has %d, for %d: %s",
                  limit.name, slot, limit.capacity, keys.count, join(a, keys, " ")));
  }
}

static void check_number(Verdict *v, ModuloClaim claim, const char *what, int right) {
  if (claim.value != right)
    report(v, claim.place,
           format(v->arena, "wrong %s: it is %d, not %d", what, right, claim.value));
}

// The table is a summary that Wave itself discards, so one that an edit has left behind is no
// error.
static void check_claims(Verdict *v) {
  const Modulo *m = v->modulo;
  const int *table = modulo_reservations(v->arena, m);
  int stages = modulo_stages(m);
  bool warned = false;
  EACH (claim, m->claims) {
    if (claim.kind == CLAIM_STAGES) {
      check_number(v, claim, "number of stages", stages);
    } else if (claim.kind == CLAIM_STAGE) {
      check_number(v, claim, "stage", m->operations.at[claim.subject].cycle / m->ii);
    } else if (claim.kind == CLAIM_RELATIVE_CYCLE) {
      check_number(v, claim, "relative cycle", m->operations.at[claim.subject].cycle % m->ii);
    } else {
      MachineUnit unit = m->machine->units.at[claim.subject];
      int taken = table[claim.slot * m->machine->units.count + claim.subject];
      if (claim.value > unit.capacity && claim.value != taken) {
        report(v, claim.place,
               format(v->arena, "the table shows %s overfull: it has %d, not %d", unit.name,
                      unit.capacity, claim.value));
      } else if (claim.value != taken && !warned && !v->count) {
        warn_at(arena_context(v->arena), claim.place,
                "the reservation table is out of date: the operations take %d here", taken);
        warned = true;
      }
    }
  }
}

void modulo_check(const Modulo *m) {
  SCRATCH(a, arena_context(m->arena));
  Verdict v = {a, m, .reasons = {a}};
  EACH (edge, m->edges)
    check_edge(&v, edge);
  for (int unit = 0; unit < m->machine->units.count; unit++)
    check_unit(&v, unit);
  check_claims(&v);
  if (v.count > MOST_SHOWN)
    text_printf(&v.reasons, "\nand %d more", v.count - MOST_SHOWN);
  if (v.count)
    fail_at(arena_context(a), FT_ILLEGAL, v.first, "%s", text_string(&v.reasons));
}

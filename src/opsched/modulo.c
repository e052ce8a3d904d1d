// Building a loop's graph, and the public face of modulo scheduling.
#include "opsched/modulo.h"
#include "support/number.h"

#include <string.h>
#include <strings.h>

static ft_context *context_of(const Modulo *m) {
  return arena_context(m->arena);
}

Modulo *modulo_new(Arena *a, Machine *machine) {
  if (!machine->classes.count)
    fail(arena_context(a), FT_INVALID,
         "the machine `%s` describes no `operations`, which modulo scheduling needs",
         machine->name);
  if (machine->arena != a)
    arena_hold(a, machine->arena);
  return MAKE(a, Modulo, a, machine);
}

static const OperationClass *class_of(const Modulo *m, ModuloOperation operation) {
  const OperationClass *class = machine_class(m->machine, operation.type);
  if (class)
    return class;
  class = machine_class(m->machine, "*");
  if (!class)
    fail_at(context_of(m), FT_INVALID, operation.place,
            "the machine `%s` has no operation of type `%s`", m->machine->name, operation.type);
  warn_at(context_of(m), operation.place,
          "the machine `%s` does not list the type `%s`, so it counts as `%s`", m->machine->name,
          operation.type, class->types.at[0]);
  return class;
}

int modulo_add_operation(Modulo *m, ModuloOperation operation) {
  int number = m->operations.count;
  if (number == MAX_MODULO_OPERATIONS)
    fail_at(context_of(m), FT_LIMIT, operation.place, "more than the limit of %d operations",
            MAX_MODULO_OPERATIONS);
  if (operation.key && map_get_string(&m->keys, operation.key))
    fail_at(context_of(m), FT_INVALID, operation.place, "the key %s is used twice", operation.key);
  for (int i = number; !operation.key || map_get_string(&m->keys, operation.key); i++)
    operation.key = format(m->arena, "(%d,)", i);
  operation.class = class_of(m, operation);
  map_put_string(m->arena, &m->keys, operation.key,
                 arena_copy(m->arena, &number, 1, sizeof number));
  PUSH(m->arena, m->operations, operation);
  return number;
}

static void require_operation(const Modulo *m, int operation) {
  if (operation < 0 || operation >= m->operations.count)
    fail(context_of(m), FT_INVALID, "there is no operation %d among the %d", operation,
         m->operations.count);
}

void modulo_add_edge(Modulo *m, ModuloEdge edge, Place place) {
  require_operation(m, edge.from);
  require_operation(m, edge.to);
  if (edge.delay < 0 || edge.delay > MAX_DELAY || edge.distance < 0 || edge.distance > MAX_DELAY)
    fail_at(context_of(m), FT_INVALID, place, "a delay or distance is from 0 to %d", MAX_DELAY);
  if (m->edges.count == MAX_MODULO_EDGES)
    fail_at(context_of(m), FT_LIMIT, place, "more than the limit of %d dependences",
            MAX_MODULO_EDGES);
  PUSH(m->arena, m->edges, edge);
}

void modulo_add_user(Modulo *m, int operation, int user, Place place) {
  require_operation(m, operation);
  const OperationClass *class = m->operations.at[operation].class;
  modulo_add_edge(m, (ModuloEdge){operation, user, class->delay, class->distance, true}, place);
}

int modulo_stages(const Modulo *m) {
  int last = -1;
  EACH (operation, m->operations)
    last = (int)max64(last, operation.cycle);
  return m->ii ? (int)ceil_div(last + 1, m->ii) : 0;
}

int *modulo_reservations(Arena *a, const Modulo *m) {
  int units = m->machine->units.count, *table = NEW_ARRAY(a, int, m->ii *units);
  EACH (operation, m->operations)
    EACH (use, operation.class->uses)
      table[(operation.cycle + use.offset) % m->ii * units + use.unit]++;
  return table;
}

void modulo_require_schedule(const Modulo *m) {
  if (!m->ii)
    fail(context_of(m), FT_INVALID, "the operations have not been scheduled");
}

void modulo_move(Modulo *m, int operation, int cycle, bool repair) {
  require_operation(m, operation);
  modulo_require_schedule(m);
  if (cycle < 0 || cycle > MAX_CYCLE)
    fail(context_of(m), FT_INVALID, "a cycle is from 0 to %d", MAX_CYCLE);
  SCRATCH(a, context_of(m));
  Modulo moved = *m;
  moved.operations = LIST_COPY(a, m->operations);
  moved.claims.count = 0;
  if (repair && !modulo_repair(&moved, operation, cycle))
    fail(context_of(m), FT_ILLEGAL,
         "illegal move: with `%s` at cycle %d, no way was found to fit the others at II %d",
         m->operations.at[operation].name, cycle, m->ii);
  moved.operations.at[operation].cycle = cycle;
  modulo_check(&moved);
  memcpy(m->operations.at, moved.operations.at, m->operations.count * sizeof *m->operations.at);
  m->claims.count = 0;
}

ft_modulo *ft_modulo_new(ft_machine *machine) {
  if (!machine)
    return NULL;
  GUARD(arena_context(machine->arena), NULL);
  return modulo_new(arena_new(arena_context(machine->arena)), machine);
}

void ft_modulo_free(ft_modulo *modulo) {
  if (modulo)
    arena_release(modulo->arena);
}

// A cell of a schedule file has no way to escape anything.
static const char *cell_text(Modulo *m, const char *text) {
  REQUIRE(context_of(m), text);
  if (!*text || strchr("#- \t", *text) || strpbrk(text, "|\r\n"))
    fail(context_of(m), FT_INVALID, "`%s` cannot be a cell of a schedule file", text);
  return arena_string(m->arena, text);
}

int ft_modulo_add_operation(ft_modulo *modulo, const char *name, const char *type) {
  if (!modulo)
    return -1;
  GUARD(context_of(modulo), -1);
  return modulo_add_operation(modulo,
                              (ModuloOperation){cell_text(modulo, name), cell_text(modulo, type)});
}

ft_status ft_modulo_add_user(ft_modulo *modulo, int operation, int user) {
  if (!modulo)
    return FT_INVALID;
  GUARD(context_of(modulo), ft_error_status(context_of(modulo)));
  modulo_add_user(modulo, operation, user, (Place){0});
  return FT_OK;
}

ft_status ft_modulo_add_dependence(ft_modulo *modulo, int from, int to, int delay, int distance) {
  if (!modulo)
    return FT_INVALID;
  GUARD(context_of(modulo), ft_error_status(context_of(modulo)));
  modulo_add_edge(modulo, (ModuloEdge){from, to, delay, distance}, (Place){0});
  return FT_OK;
}

int ft_modulo_resource_bound(const ft_modulo *modulo) {
  return modulo ? modulo_resource_bound(modulo) : -1;
}

int ft_modulo_recurrence_bound(const ft_modulo *modulo) {
  if (!modulo)
    return -1;
  GUARD(context_of(modulo), -1);
  return modulo_recurrence_bound(modulo);
}

ft_status ft_modulo_schedule(ft_modulo *modulo, int least_ii) {
  if (!modulo)
    return FT_INVALID;
  GUARD(context_of(modulo), ft_error_status(context_of(modulo)));
  modulo_schedule(modulo, least_ii);
  return FT_OK;
}

ft_status ft_modulo_check(const ft_modulo *modulo) {
  if (!modulo)
    return FT_INVALID;
  GUARD(context_of(modulo), ft_error_status(context_of(modulo)));
  modulo_require_schedule(modulo);
  modulo_check(modulo);
  return FT_OK;
}

ft_status ft_modulo_move(ft_modulo *modulo, int operation, int cycle, bool repair) {
  if (!modulo)
    return FT_INVALID;
  GUARD(context_of(modulo), ft_error_status(context_of(modulo)));
  modulo_move(modulo, operation, cycle, repair);
  return FT_OK;
}

int ft_modulo_ii(const ft_modulo *modulo) {
  return modulo ? modulo->ii : 0;
}

int ft_modulo_stages(const ft_modulo *modulo) {
  return modulo ? modulo_stages(modulo) : 0;
}

int ft_modulo_operation_count(const ft_modulo *modulo) {
  return modulo ? modulo->operations.count : 0;
}

static bool has_operation(const ft_modulo *modulo, int operation) {
  return operation >= 0 && operation < ft_modulo_operation_count(modulo);
}

const char *ft_modulo_operation_name(const ft_modulo *modulo, int operation) {
  return has_operation(modulo, operation) ? modulo->operations.at[operation].name : NULL;
}

int ft_modulo_cycle(const ft_modulo *modulo, int operation) {
  return has_operation(modulo, operation) ? modulo->operations.at[operation].cycle : -1;
}

int ft_modulo_find(const ft_modulo *modulo, const char *name_or_key) {
  if (!modulo)
    return -1;
  GUARD(context_of(modulo), -1);
  REQUIRE(context_of(modulo), name_or_key);
  SCRATCH(a, context_of(modulo));
  const char *key = *name_or_key == '(' ? name_or_key : format(a, "(%s,)", name_or_key);
  for (int i = 0; i < modulo->operations.count; i++)
    if (!strcmp(modulo->operations.at[i].key, key) ||
        !strcmp(modulo->operations.at[i].name, name_or_key))
      return i;
  fail(context_of(modulo), FT_INVALID, "no operation has the name or key `%s`", name_or_key);
}

int ft_modulo_reserved(const ft_modulo *modulo, const char *unit, int cycle) {
  if (!modulo)
    return -1;
  GUARD(context_of(modulo), -1);
  REQUIRE(context_of(modulo), unit);
  modulo_require_schedule(modulo);
  SCRATCH(a, context_of(modulo));
  int units = modulo->machine->units.count;
  for (int i = 0; i < units; i++)
    if (!strcasecmp(modulo->machine->units.at[i].name, unit))
      return modulo_reservations(a, modulo)[floor_mod(cycle, modulo->ii) * units + i];
  fail(context_of(modulo), FT_INVALID, "the machine has no unit `%s`", unit);
}

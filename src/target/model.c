// Reads machine models.
#include "target/model.h"
#include "support/file.h"
#include "support/json.h"

#include <string.h>
#include <strings.h>

enum { FORMAT_VERSION = 1, MAX_TYPES = 256, MAX_FACTOR = 1000, MAX_RATE = 1 << 30 };
#define MAX_TIER_BYTES (INT64_C(1) << 50)

// The names given so far, for references to be looked up in.
typedef struct {
  ft_machine *machine;
  Arena *arena;
  StringList units, engines, contexts, tiers;
} Reader;

static const char *declare(Reader *r, StringList *names, Json *object) {
  Json *node = json_member(object, "name");
  const char *name = json_text(node);
  if (!is_identifier(name))
    json_fail(node, "a name is made of letters, digits and underscores");
  EACH (other, *names)
    if (!strcasecmp(other, name))
      json_fail(node, "this name is used twice");
  PUSH(r->arena, *names, arena_string(r->arena, name));
  return LAST(*names);
}

static JsonList parts(Json *object, const char *key) {
  return json_items(json_member(object, key), MAX_MACHINE_PARTS);
}

static int64_t positive(Json *object, const char *key, int64_t limit) {
  return json_int(json_member(object, key), 1, limit);
}

static IntList references(Reader *r, JsonList items, StringList names, const char *what) {
  IntList numbers = {0};
  EACH (item, items)
    PUSH(r->arena, numbers, json_choice(item, names, what));
  return numbers;
}

static void read_unit(Reader *r, Json *object) {
  json_require_keys(object, "name capacity");
  const char *name = declare(r, &r->units, object);
  PUSH(r->arena, r->machine->units, (MachineUnit){name, (int)positive(object, "capacity", 4096)});
}

static void read_class(Reader *r, Json *object) {
  json_require_keys(object, "types delay distance uses");
  OperationClass c = {.delay = (int)json_int(json_member(object, "delay"), 0, MAX_DELAY)};
  c.distance = (int)json_int_or(json_member(object, "distance"), 0, MAX_DELAY, 0);
  EACH (type, json_items(json_member(object, "types"), MAX_TYPES)) {
    if (machine_class(r->machine, json_text(type)))
      json_fail(type, "this type is described twice");
    PUSH(r->arena, c.types, arena_string(r->arena, json_text(type)));
  }
  EACH (use, parts(object, "uses")) {
    json_require_keys(use, "unit offset cycles");
    int unit = json_choice(json_member(use, "unit"), r->units, "unit");
    int offset = (int)json_int_or(json_member(use, "offset"), 0, MAX_DELAY, 0);
    int cycles = (int)json_int_or(json_member(use, "cycles"), 1, MAX_MACHINE_PARTS, 1);
    for (int i = 0; i < cycles; i++)
      PUSH(r->arena, c.uses, (UnitUse){unit, offset + i});
  }
  PUSH(r->arena, r->machine->classes, c);
}

static void read_engine(Reader *r, Json *object) {
  const char *kinds[] = {[WORK_ELEMENTWISE] = "elementwise", [WORK_CONTRACTION] = "contraction"};
  json_require_keys(object, "name runs operations_per_cycle");
  MachineEngine engine = {declare(r, &r->engines, object)};
  engine.runs =
      json_choice(json_member(object, "runs"), (StringList){kinds, WORK_KINDS}, "kind of work");
  engine.operations_per_cycle = positive(object, "operations_per_cycle", MAX_RATE);
  PUSH(r->arena, r->machine->engines, engine);
}

static void read_context(Reader *r, Json *object) {
  json_require_keys(object, "name engines");
  const char *name = declare(r, &r->contexts, object);
  IntList engines = references(r, parts(object, "engines"), r->engines, "engine");
  PUSH(r->arena, r->machine->contexts, (MachineContext){name, engines});
}

static MachineBanks read_banks(Reader *r, Json *object) {
  if (!object->value)
    return (MachineBanks){0};
  json_require_keys(object, "count word limit starves");
  MachineBanks banks = {(int)positive(object, "count", MAX_BANKS)};
  banks.word = (int)positive(object, "word", 4096);
  banks.limit = (int)json_int(json_member(object, "limit"), 2, MAX_RATE);
  banks.starves = json_choice(json_member(object, "starves"), r->contexts, "context");
  return banks;
}

static void read_tier(Reader *r, Json *object) {
  json_require_keys(object, "name bytes compute unit partial_read partial_write banks");
  MachineTier tier = {declare(r, &r->tiers, object)};
  tier.bytes = positive(object, "bytes", MAX_TIER_BYTES);
  tier.compute = json_bool_or(json_member(object, "compute"), true);
  tier.unit = json_int_or(json_member(object, "unit"), 1, 1 << 20, 1);
  tier.partial_read = json_int_or(json_member(object, "partial_read"), 1, MAX_FACTOR, 1);
  tier.partial_write = json_int_or(json_member(object, "partial_write"), 1, MAX_FACTOR, 1);
  tier.banks = read_banks(r, json_member(object, "banks"));
  PUSH(r->arena, r->machine->tiers, tier);
}

static void read_path(Reader *r, Json *object) {
  json_require_keys(object, "from to contexts startup bytes_per_cycle");
  MachinePath path = {json_choice(json_member(object, "from"), r->tiers, "tier")};
  path.to = json_choice(json_member(object, "to"), r->tiers, "tier");
  if (machine_path(r->machine, path.from, path.to))
    json_fail(object, "this path is described twice");
  path.contexts = references(r, parts(object, "contexts"), r->contexts, "context");
  if (!path.contexts.count)
    json_fail(json_member(object, "contexts"), "a path needs a context to drive it");
  path.startup = json_int_or(json_member(object, "startup"), 0, MAX_RATE, 0);
  path.bytes_per_cycle = positive(object, "bytes_per_cycle", MAX_RATE);
  PUSH(r->arena, r->machine->paths, path);
}

static int default_tier(Reader *r, Json *node) {
  return node->value ? json_choice(node, r->tiers, "tier") : 0;
}

ft_machine *machine_parse(Arena *a, const char *json, const char *file) {
  static const struct {
    const char *key;
    void (*read)(Reader *r, Json *object);
  } sections[] = {{"units", read_unit},       {"operations", read_class}, {"engines", read_engine},
                  {"contexts", read_context}, {"tiers", read_tier},       {"paths", read_path}};
  if (strnlen(json, MAX_MACHINE_BYTES + 1) > MAX_MACHINE_BYTES)
    fail_at(arena_context(a), FT_LIMIT, (Place){file}, "larger than the limit of %d bytes",
            MAX_MACHINE_BYTES);
  SCRATCH(scratch, arena_context(a));
  Json *root = json_parse(scratch, json, file);
  json_require_format(root, "finetile-machine", FORMAT_VERSION);
  json_require_keys(root, "format version name description units operations engines contexts "
                          "tiers paths arguments locals");
  ft_machine *m = MAKE(a, ft_machine, a, arena_string(a, json_text(json_member(root, "name"))),
                       arena_string(a, json));
  Reader r = {m, a};
  for (int i = 0; i < COUNT_OF(sections); i++)
    EACH (object, parts(root, sections[i].key))
      sections[i].read(&r, object);
  m->argument_tier = default_tier(&r, json_member(root, "arguments"));
  m->local_tier = default_tier(&r, json_member(root, "locals"));
  return m;
}

StringList machine_context_names(Arena *a, Machine *m) {
  StringList names = {0};
  EACH (context, m->contexts)
    PUSH(a, names, context.name);
  return names;
}

StringList machine_tier_names(Arena *a, Machine *m) {
  StringList names = {0};
  EACH (tier, m->tiers)
    PUSH(a, names, tier.name);
  return names;
}

const OperationClass *machine_class(Machine *m, const char *type) {
  for (int i = 0; i < m->classes.count; i++)
    EACH (name, m->classes.at[i].types)
      if (!strcasecmp(name, type))
        return &m->classes.at[i];
  return NULL;
}

const MachinePath *machine_path(Machine *m, int from, int to) {
  for (int i = 0; i < m->paths.count; i++)
    if (m->paths.at[i].from == from && m->paths.at[i].to == to)
      return &m->paths.at[i];
  return NULL;
}

ft_machine *ft_machine_load(ft_context *ctx, const char *name_or_path) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, name_or_path);
  Arena *a = arena_new(ctx);
  ft_machine *m = machine_shipped(a, name_or_path);
  if (m)
    return m;
  if (is_identifier(name_or_path))
    fail(ctx, FT_INVALID,
         "there is no machine `%s`; give host, wave, accelerator, or a path such as ./%s.json",
         name_or_path, name_or_path);
  return machine_parse(a, file_read_text(a, name_or_path, MAX_MACHINE_BYTES), name_or_path);
}

ft_machine *ft_machine_parse(ft_context *ctx, const char *json, const char *file) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, json);
  return machine_parse(arena_new(ctx), json, file ? file : "<machine>");
}

void ft_machine_free(ft_machine *machine) {
  if (machine)
    arena_release(machine->arena);
}

const char *ft_machine_name(const ft_machine *machine) {
  return machine ? machine->name : NULL;
}

const char *ft_machine_json(const ft_machine *machine) {
  return machine ? machine->json : NULL;
}

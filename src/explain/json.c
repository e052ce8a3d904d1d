// An explanation for programs. docs/explain.md lists the members.
#include "explain/explain.h"

#include <jansson.h>
#include <math.h>

// Jansson's functions take null for a value that it had no memory for, and pass the failure on.
static json_t *appended(json_t *array, json_t *item) {
  if (!json_array_append_new(array, item))
    return array;
  json_decref(array);
  return NULL;
}

static json_t *with(json_t *object, const char *key, json_t *value) {
  if (!json_object_set_new(object, key, value))
    return object;
  json_decref(object);
  return NULL;
}

static json_t *number(double value) {
  return isfinite(value) ? json_real(value) : json_null();
}

// Null for a null string, and for a file's name that is not UTF-8.
static json_t *string(const char *text) {
  json_t *value = text ? json_string(text) : NULL;
  return value ? value : json_null();
}

static json_t *by_level(const double *values, int count) {
  json_t *object = json_object();
  for (int level = 0; level < count; level++)
    object = with(object, level_names[level], number(values[level]));
  return object;
}

static json_t *memlets_json(const ft_memlet *const *memlets, int count) {
  json_t *list = json_array();
  for (int n = 0; n < count; n++)
    list =
        appended(list, json_pack("{so so so}", "array", string(memlets[n]->data->name), "subset",
                                 string(memlets[n]->text), "volume", string(memlets[n]->volume)));
  return list;
}

static json_t *loop_json(const ft_explanation *e, const ft_loop_report *loop) {
  static const char *const limits[] = {NULL, "arithmetic", "memory"};
  const ft_traffic *t = loop->traffic;
  json_t *o = json_pack("{so so si si si sb sb}", "name", string(loop->name), "file",
                        string(loop->place.file), "line", loop->place.line, "depth", t->depth,
                        "threads", roof_over(e, loop)->threads, "vectorized", loop->is_vectorized,
                        "rough", t->is_rough);
  o = with(o, "entries", number(t->entries));
  o = with(o, "reads", memlets_json(t->reads, t->read_count));
  o = with(o, "writes", memlets_json(t->writes, t->write_count));
  o = with(o, "float_ops", number(t->float_ops));
  o = with(o, "integer_ops", number(t->integer_ops));
  o = with(o, "accessed_bytes", number(t->accessed_bytes));
  o = with(o, "footprint_bytes", number(t->footprint_bytes));
  o = with(o, "fits_in", string(level_names[loop->fits_in]));
  o = with(o, "moved_bytes", by_level(loop->moved_bytes, FT_CACHE_LEVELS));
  o = with(o, "ops_per_byte", number(loop->ops_per_byte));
  o = with(o, "limit", string(limits[loop->bottleneck]));
  o = with(o, "busiest_level", string(level_names[loop->busiest]));
  o = with(o, "arithmetic_seconds", number(loop->arithmetic_seconds));
  o = with(o, "memory_seconds", number(loop->memory_seconds));
  o = with(o, "modelled_seconds", number(loop->modelled_seconds));
  return with(o, "seconds", number(loop->seconds));
}

static json_t *nests_json(const ft_explanation *e) {
  json_t *nests = json_array();
  for (int position = 1; position < e->loops.count; position += nest_at(e, position).count) {
    Reports nest = nest_at(e, position);
    json_t *inner = json_array();
    for (int n = 1; n < nest.count; n++)
      inner = appended(inner, loop_json(e, &nest.at[n]));
    nests = appended(nests, with(loop_json(e, nest.at), "loops", inner));
  }
  return nests;
}

static json_t *roof_json(ft_roof roof) {
  return json_pack("{si so so}", "threads", roof.threads, "ops_per_second",
                   number(roof.ops_per_second), "bytes_per_second",
                   by_level(roof.bytes_per_second, LEVELS));
}

static json_t *machine_json(const ft_explanation *e) {
  json_t *caches = json_object();
  for (int cache = 0; cache < FT_CACHE_LEVELS; cache++)
    caches = with(caches, level_names[cache], json_integer(cache_bytes(e, cache)));
  return json_pack("{so so so}", "cache_bytes", caches, "serial", roof_json(e->roofline.serial),
                   "parallel", roof_json(e->roofline.parallel));
}

static json_t *schedule_json(const ft_explanation *e) {
  json_t *groups = json_array();
  EACH (group, e->steps) {
    json_t *steps = json_array();
    EACH (step, group.steps)
      steps = appended(steps, string(step));
    groups = appended(groups, json_pack("{so so}", "reason", string(group.reason), "steps", steps));
  }
  return groups;
}

static void free_json(void *value) {
  json_decref(value);
}

const char *explain_json(Arena *a, const ft_explanation *e) {
  json_t *sizes = json_object(), *guessed = json_array();
  EACH (size, e->sizes) {
    sizes = with(sizes, size.name, json_integer(size.value));
    guessed = size.is_guess ? appended(guessed, string(size.name)) : guessed;
  }
  json_t *root = json_pack("{so so so sb so so so so}", "function", string(e->loops.at[0].name),
                           "sizes", sizes, "guessed", guessed, "used_fallback", e->used_fallback,
                           "kernel", loop_json(e, e->loops.at), "nests", nests_json(e), "machine",
                           machine_json(e), "schedule", schedule_json(e));
  arena_defer(a, free_json, root);
  size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(15), size = json_dumpb(root, NULL, 0, flags);
  char *text = arena_alloc(a, size + 2, 1);
  if (!size || json_dumpb(root, text, size, flags) != size)
    fail(arena_context(a), FT_NO_MEMORY, "out of memory");
  text[size] = '\n';
  return text;
}

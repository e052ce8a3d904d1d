// Our own format for problems, in and out. docs/solve.md describes it.
#include "opsched/problem.h"
#include "support/json.h"

#include <inttypes.h>

static const char format_name[] = "finetile-problem";
enum { FORMAT_VERSION = 1 };

static int64_t quantity(Json *object, const char *key, int64_t absent) {
  return json_int_or(json_member(object, key), 0, MAX_QUANTITY, absent);
}

static int64_t signed_quantity(Json *object, const char *key, int64_t absent) {
  return json_int_or(json_member(object, key), -MAX_QUANTITY, MAX_QUANTITY, absent);
}

static const char *fresh_name(Json *object, const Map *numbers) {
  Json *name = json_member(object, "name");
  if (map_get_string(numbers, json_text(name)))
    json_fail(name, format(name->arena, "the name `%s` is used twice", json_text(name)));
  return json_text(name);
}

static int number_of(Json *name, const Map *numbers, const char *what) {
  const int *number = map_get_string(numbers, json_text(name));
  if (!number)
    json_fail(name, format(name->arena, "there is no %s `%s`", what, json_text(name)));
  return *number;
}

static int point_at(ft_problem *p, Json *object, const char *key) {
  return number_of(json_member(object, key), &p->point_numbers, "point");
}

static void add_hold(ft_problem *p, Json *object, Anchor begin, Anchor end) {
  int resource = number_of(json_member(object, "resource"), &p->resource_numbers, "resource");
  Hold hold = {resource, quantity(object, "amount", 1), begin, end};
  problem_add_hold(p, hold, (Place){object->file});
}

static void read_point(ft_problem *p, Json *object) {
  json_require_keys(object, "name duration earliest latest counted uses");
  Point point = {.name = fresh_name(object, &p->point_numbers)};
  point.earliest = quantity(object, "earliest", 0);
  point.latest = quantity(object, "latest", FT_NO_MAX);
  point.duration = quantity(object, "duration", 0);
  point.uncounted = !json_bool_or(json_member(object, "counted"), true);
  int number = problem_add_point(p, point, (Place){object->file});
  EACH (use, json_items(json_member(object, "uses"), MAX_HOLDS)) {
    json_require_keys(use, "resource amount offset length");
    int64_t offset = signed_quantity(use, "offset", 0);
    int64_t length = quantity(use, "length", point.duration ? point.duration : 1);
    add_hold(p, use, (Anchor){number, offset}, (Anchor){number, offset + length});
  }
}

static void read_lag(ft_problem *p, Json *object) {
  json_require_keys(object, "from to min max");
  Lag lag = {.from = point_at(p, object, "from")};
  lag.to = point_at(p, object, "to");
  lag.min = signed_quantity(object, "min", FT_NO_MIN);
  lag.max = signed_quantity(object, "max", FT_NO_MAX);
  if (lag.min == FT_NO_MIN && lag.max == FT_NO_MAX)
    json_fail(object, "a lag needs a `min`, a `max` or both");
  problem_add_lag(p, lag, (Place){object->file});
}

void problem_read_json(ft_problem *p, const char *text, const char *file) {
  SCRATCH(a, arena_context(p->arena));
  Json *root = json_parse(a, text, file);
  json_require_format(root, format_name, FORMAT_VERSION);
  json_require_keys(root, "format version resources points lags holds");
  EACH (object, json_items(json_member(root, "resources"), MAX_RESOURCES)) {
    json_require_keys(object, "name capacity");
    const char *name = fresh_name(object, &p->resource_numbers);
    problem_add_resource(p, (Resource){name, quantity(object, "capacity", 1)}, (Place){file});
  }
  EACH (object, json_items(json_member(root, "points"), MAX_POINTS))
    read_point(p, object);
  EACH (object, json_items(json_member(root, "lags"), MAX_LAGS))
    read_lag(p, object);
  EACH (object, json_items(json_member(root, "holds"), MAX_HOLDS)) {
    json_require_keys(object, "resource amount lock key");
    Anchor lock = {point_at(p, object, "lock")};
    add_hold(p, object, lock, (Anchor){point_at(p, object, "key")});
  }
}

// A member that is left out when it has its default.
static const char *optional(Arena *a, const char *key, int64_t value, int64_t absent) {
  return value == absent ? "" : format(a, ", \"%s\": %" PRId64, key, value);
}

static const char *point_name(Arena *a, const Problem *p, int point) {
  return json_quote(a, p->points.at[point].name);
}

static const char *write_point(Arena *a, Point point, StringList uses) {
  return format(
      a, "{\"name\": %s%s%s%s%s%s}", json_quote(a, point.name),
      optional(a, "duration", point.duration, 0), optional(a, "earliest", point.earliest, 0),
      optional(a, "latest", point.latest, FT_NO_MAX), point.uncounted ? ", \"counted\": false" : "",
      uses.count ? format(a, ", \"uses\": [%s]", join(a, uses, ", ")) : "");
}

static void write_array(Text *t, const char *key, StringList items) {
  if (items.count)
    text_printf(t, ",\n  \"%s\": [\n    %s\n  ]", key, join(t->arena, items, ",\n    "));
}

static const char *write_problem(Arena *a, const Problem *p) {
  StringList resources = {0}, points = {0}, lags = {0}, holds = {0};
  StringList *uses = NEW_ARRAY(a, StringList, p->points.count);
  EACH (r, p->resources)
    PUSH(a, resources,
         format(a, "{\"name\": %s, \"capacity\": %" PRId64 "}", json_quote(a, r.name), r.capacity));
  EACH (h, p->holds) {
    const char *what =
        format(a, "\"resource\": %s%s", json_quote(a, p->resources.at[h.resource].name),
               optional(a, "amount", h.amount, 1));
    if (h.begin.point == h.end.point)
      PUSH(a, uses[h.begin.point],
           format(a, "{%s%s, \"length\": %" PRId64 "}", what,
                  optional(a, "offset", h.begin.offset, 0), h.end.offset - h.begin.offset));
    else
      PUSH(a, holds,
           format(a, "{%s, \"lock\": %s, \"key\": %s}", what, point_name(a, p, h.begin.point),
                  point_name(a, p, h.end.point)));
  }
  for (int i = 0; i < p->points.count; i++)
    PUSH(a, points, write_point(a, p->points.at[i], uses[i]));
  EACH (lag, p->lags)
    if (lag.min != FT_NO_MIN || lag.max != FT_NO_MAX)
      PUSH(a, lags,
           format(a, "{\"from\": %s, \"to\": %s%s%s}", point_name(a, p, lag.from),
                  point_name(a, p, lag.to), optional(a, "min", lag.min, FT_NO_MIN),
                  optional(a, "max", lag.max, FT_NO_MAX)));

  Text t = {a};
  text_printf(&t, "{\n  \"format\": \"%s\",\n  \"version\": %d", format_name, FORMAT_VERSION);
  write_array(&t, "resources", resources);
  write_array(&t, "points", points);
  write_array(&t, "lags", lags);
  write_array(&t, "holds", holds);
  text_add(&t, "\n}\n");
  return text_string(&t);
}

const char *ft_problem_json(ft_problem *problem) {
  if (!problem)
    return NULL;
  GUARD(arena_context(problem->arena), NULL);
  SCRATCH(a, arena_context(problem->arena));
  return arena_string(problem->arena, write_problem(a, &problem->data));
}

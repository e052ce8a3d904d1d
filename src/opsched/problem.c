// Building problems, with every argument checked.
#include "opsched/problem.h"
#include "support/file.h"

#include <inttypes.h>
#include <string.h>

static ft_context *context_of(const ft_problem *p) {
  return arena_context(p->arena);
}

static void require_range(ft_problem *p, Place place, const char *what, int64_t value, int64_t low,
                          int64_t high) {
  if (value < low || value > high)
    fail_at(context_of(p), FT_INVALID, place,
            "the %s is %" PRId64 ", outside %" PRId64 " to %" PRId64, what, value, low, high);
}

static void require_room(ft_problem *p, Place place, const char *what, int count, int limit) {
  if (count >= limit)
    fail_at(context_of(p), FT_LIMIT, place, "more than the limit of %d %s", limit, what);
}

static void require_point(ft_problem *p, Place place, int point) {
  require_range(p, place, "point's number", point, 0, p->data.points.count - 1);
}

static void require_window(ft_problem *p, Place place, int64_t earliest, int64_t latest) {
  require_range(p, place, "earliest time", earliest, 0, MAX_QUANTITY);
  if (latest != FT_NO_MAX)
    require_range(p, place, "latest time", latest, 0, MAX_QUANTITY);
}

static const char *claim_name(ft_problem *p, Place place, Map *numbers, const char *name,
                              int number) {
  REQUIRE(context_of(p), name);
  if (map_get_string(numbers, name))
    fail_at(context_of(p), FT_INVALID, place, "the name `%s` is used twice", name);
  name = arena_string(p->arena, name);
  map_put_string(p->arena, numbers, name, arena_copy(p->arena, &number, 1, sizeof number));
  return name;
}

ft_problem *problem_new(ft_context *ctx) {
  Arena *a = arena_new(ctx);
  return MAKE(a, ft_problem, a);
}

int problem_add_resource(ft_problem *p, Resource resource, Place place) {
  int number = p->data.resources.count;
  require_room(p, place, "resources", number, MAX_RESOURCES);
  require_range(p, place, "capacity", resource.capacity, 0, MAX_QUANTITY);
  resource.name = claim_name(p, place, &p->resource_numbers, resource.name, number);
  PUSH(p->arena, p->data.resources, resource);
  return number;
}

int problem_add_point(ft_problem *p, Point point, Place place) {
  int number = p->data.points.count;
  require_room(p, place, "points", number, MAX_POINTS);
  require_range(p, place, "duration", point.duration, 0, MAX_QUANTITY);
  require_window(p, place, point.earliest, point.latest);
  point.name = claim_name(p, place, &p->point_numbers, point.name, number);
  PUSH(p->arena, p->data.points, point);
  return number;
}

void problem_add_lag(ft_problem *p, Lag lag, Place place) {
  require_room(p, place, "lags", p->data.lags.count, MAX_LAGS);
  require_point(p, place, lag.from);
  require_point(p, place, lag.to);
  if (lag.min != FT_NO_MIN)
    require_range(p, place, "minimum lag", lag.min, -MAX_QUANTITY, MAX_QUANTITY);
  if (lag.max != FT_NO_MAX)
    require_range(p, place, "maximum lag", lag.max, -MAX_QUANTITY, MAX_QUANTITY);
  PUSH(p->arena, p->data.lags, lag);
}

void problem_add_hold(ft_problem *p, Hold hold, Place place) {
  require_room(p, place, "uses and holds", p->data.holds.count, MAX_HOLDS);
  require_point(p, place, hold.begin.point);
  require_point(p, place, hold.end.point);
  require_range(p, place, "resource's number", hold.resource, 0, p->data.resources.count - 1);
  require_range(p, place, "amount", hold.amount, 0, MAX_QUANTITY);
  PUSH(p->arena, p->data.holds, hold);
}

ft_problem *ft_problem_new(ft_context *ctx) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  return problem_new(ctx);
}

ft_problem *ft_problem_parse(ft_context *ctx, const char *text, const char *file) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, text);
  file = file ? file : "<problem>";
  if (strnlen(text, MAX_PROBLEM_BYTES + 1) > MAX_PROBLEM_BYTES)
    fail_at(ctx, FT_LIMIT, (Place){file}, "larger than the limit of %d bytes", MAX_PROBLEM_BYTES);
  text = skip_byte_order_mark(text);
  ft_problem *p = problem_new(ctx);
  if (text[strspn(text, " \t\r\n")] == '{')
    problem_read_json(p, text, file);
  else
    problem_read_progen(p, text, file);
  return p;
}

ft_problem *ft_problem_read(ft_context *ctx, const char *path) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, path);
  SCRATCH(a, ctx);
  return ft_problem_parse(ctx, file_read_text(a, path, MAX_PROBLEM_BYTES), path);
}

void ft_problem_free(ft_problem *problem) {
  if (problem)
    arena_release(problem->arena);
}

int ft_problem_add_resource(ft_problem *problem, const char *name, int64_t capacity) {
  if (!problem)
    return -1;
  GUARD(context_of(problem), -1);
  return problem_add_resource(problem, (Resource){name, capacity}, (Place){0});
}

int ft_problem_add_point(ft_problem *problem, const char *name, int64_t duration) {
  if (!problem)
    return -1;
  GUARD(context_of(problem), -1);
  return problem_add_point(problem, (Point){name, 0, FT_NO_MAX, duration}, (Place){0});
}

ft_status ft_problem_set_window(ft_problem *problem, int point, int64_t earliest, int64_t latest) {
  if (!problem)
    return FT_INVALID;
  GUARD(context_of(problem), ft_error_status(context_of(problem)));
  earliest = earliest == FT_NO_MIN ? 0 : earliest;
  require_point(problem, (Place){0}, point);
  require_window(problem, (Place){0}, earliest, latest);
  problem->data.points.at[point].earliest = earliest;
  problem->data.points.at[point].latest = latest;
  return FT_OK;
}

ft_status ft_problem_add_lag(ft_problem *problem, int from, int to, int64_t min, int64_t max) {
  if (!problem)
    return FT_INVALID;
  GUARD(context_of(problem), ft_error_status(context_of(problem)));
  problem_add_lag(problem, (Lag){from, to, min, max}, (Place){0});
  return FT_OK;
}

ft_status ft_problem_add_use(ft_problem *problem, int point, int resource, int64_t amount,
                             int64_t offset, int64_t length) {
  if (!problem)
    return FT_INVALID;
  GUARD(context_of(problem), ft_error_status(context_of(problem)));
  require_range(problem, (Place){0}, "offset", offset, -MAX_QUANTITY, MAX_QUANTITY);
  require_range(problem, (Place){0}, "length", length, 0, MAX_QUANTITY);
  Hold use = {resource, amount, {point, offset}, {point, offset + length}};
  problem_add_hold(problem, use, (Place){0});
  return FT_OK;
}

ft_status ft_problem_add_hold(ft_problem *problem, int lock, int key, int resource,
                              int64_t amount) {
  if (!problem)
    return FT_INVALID;
  GUARD(context_of(problem), ft_error_status(context_of(problem)));
  problem_add_hold(problem, (Hold){resource, amount, {lock}, {key}}, (Place){0});
  return FT_OK;
}

int ft_problem_point_count(const ft_problem *problem) {
  return problem ? problem->data.points.count : 0;
}

const char *ft_problem_point_name(const ft_problem *problem, int point) {
  bool exists = point >= 0 && point < ft_problem_point_count(problem);
  return exists ? problem->data.points.at[point].name : NULL;
}

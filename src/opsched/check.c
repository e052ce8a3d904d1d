// Judges a schedule against the problem as it was stated. It shares no code with the solvers, so
// that a fault in them cannot hide itself.
#include "opsched/problem.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  int resource;
  int64_t time, change;
} Event;

// At one instant, what is given back comes before what is taken.
static int compare_events(const void *left, const void *right) {
  const Event *x = left, *y = right;
  if (x->resource != y->resource)
    return x->resource - y->resource;
  if (x->time != y->time)
    return x->time < y->time ? -1 : 1;
  return (x->change > y->change) - (x->change < y->change);
}

static const char *check_windows(Arena *a, const Problem *p, const int64_t *times) {
  for (int i = 0; i < p->points.count; i++) {
    Point point = p->points.at[i];
    if (times[i] < point.earliest || times[i] > point.latest || times[i] > INT64_MAX / 4)
      return format(a, "`%s` is at %" PRId64 ", outside its window", point.name, times[i]);
  }
  return NULL;
}

static const char *check_lags(Arena *a, const Problem *p, const int64_t *times) {
  EACH (lag, p->lags) {
    int64_t gap = times[lag.to] - times[lag.from];
    if (gap < lag.min || gap > lag.max)
      return format(a, "`%s` is %" PRId64 " after `%s`, but must be at %s %" PRId64,
                    p->points.at[lag.to].name, gap, p->points.at[lag.from].name,
                    gap < lag.min ? "least" : "most", gap < lag.min ? lag.min : lag.max);
  }
  return NULL;
}

static const char *check_resources(Arena *a, const Problem *p, const int64_t *times) {
  Event *events = NEW_ARRAY(a, Event, 2 * p->holds.count);
  int count = 0;
  EACH (hold, p->holds) {
    int64_t begin = times[hold.begin.point] + hold.begin.offset;
    int64_t end = times[hold.end.point] + hold.end.offset;
    if (end < begin)
      return format(a, "the key `%s` comes before its lock `%s`", p->points.at[hold.end.point].name,
                    p->points.at[hold.begin.point].name);
    events[count++] = (Event){hold.resource, begin, hold.amount};
    events[count++] = (Event){hold.resource, end, -hold.amount};
  }
  qsort(events, count, sizeof *events, compare_events);
  int64_t level = 0;
  for (int i = 0; i < count; i++) {
    Resource resource = p->resources.at[events[i].resource];
    level += events[i].change;
    if (level > resource.capacity)
      return format(a, "`%s` is over its capacity of %" PRId64 " at time %" PRId64, resource.name,
                    resource.capacity, events[i].time);
  }
  return NULL;
}

const char *problem_violation(Arena *a, const Problem *p, const int64_t *times, int64_t *makespan) {
  const char *violation = check_windows(a, p, times);
  violation = violation ? violation : check_lags(a, p, times);
  violation = violation ? violation : check_resources(a, p, times);
  *makespan = 0;
  for (int i = 0; i < p->points.count && !violation; i++)
    if (!p->points.at[i].uncounted && times[i] + p->points.at[i].duration > *makespan)
      *makespan = times[i] + p->points.at[i].duration;
  return violation;
}

ft_status ft_problem_check(ft_problem *problem, const int64_t *times, int64_t *makespan) {
  if (!problem)
    return FT_INVALID;
  ft_context *ctx = arena_context(problem->arena);
  GUARD(ctx, ft_error_status(ctx));
  REQUIRE(ctx, times);
  SCRATCH(a, ctx);
  int64_t length;
  const char *violation = problem_violation(a, &problem->data, times, &length);
  if (violation)
    fail(ctx, FT_ILLEGAL, "%s", violation);
  if (makespan)
    *makespan = length;
  return FT_OK;
}

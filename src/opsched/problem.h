// A scheduling problem as plain data. Each point gets an integer time.
#pragma once

#include "support/map.h"
#include "support/text.h"

#include <ft/solve.h>

enum { MAX_POINTS = 50000, MAX_LAGS = 500000, MAX_HOLDS = 500000, MAX_RESOURCES = 4096 };
enum { MAX_PROBLEM_BYTES = 32 << 20 };
// With these limits no sum along a path can overflow.
#define MAX_QUANTITY INT64_C(1000000000000)

typedef struct {
  const char *name;
  int64_t capacity;
} Resource;

typedef struct {
  const char *name;
  int64_t earliest, latest;
  int64_t duration; // the makespan is at least time + duration,
  bool uncounted;   // unless this is set
} Point;

// min <= time(to) - time(from) <= max
typedef struct {
  int from, to;
  int64_t min, max;
} Lag;

// The instant time(point) + offset.
typedef struct {
  int point;
  int64_t offset;
} Anchor;

// Takes part of a resource over [begin, end), and demands begin <= end. With both anchors on one
// point it is an entry of that point's resource table; on two, it is a LOCK and its KEY.
typedef struct {
  int resource;
  int64_t amount;
  Anchor begin, end;
} Hold;

typedef struct {
  LIST(Resource) resources;
  LIST(Point) points;
  LIST(Lag) lags;
  LIST(Hold) holds;
} Problem;

struct ft_problem {
  Arena *arena;
  Problem data;
  Map resource_numbers, point_numbers; // from a name to an int
};

// These check their arguments, and blame `place`.
ft_problem *problem_new(ft_context *ctx);
int problem_add_resource(ft_problem *p, Resource resource, Place place);
int problem_add_point(ft_problem *p, Point point, Place place);
void problem_add_lag(ft_problem *p, Lag lag, Place place);
void problem_add_hold(ft_problem *p, Hold hold, Place place);

void problem_read_json(ft_problem *p, const char *text, const char *file);
void problem_read_progen(ft_problem *p, const char *text, const char *file);

// The checker. Returns null, or the first thing that the times break.
const char *problem_violation(Arena *a, const Problem *p, const int64_t *times, int64_t *makespan);

// Who competes with whom for resources, and what follows from that alone.
//
// Intervals that overlap in pairs share an instant. So spans that together overload a resource are
// set apart exactly when one ends before another begins, or one is empty. Both are the same arc:
// span_before(x, y), with y another span or x itself.
#pragma once

#include "opsched/distances.h"

// An interval of time that one or more holds share.
typedef struct {
  Anchor begin, end;
} SharedTime;

typedef struct {
  int span;
  int64_t amount;
} Demand;
typedef LIST(Demand) DemandList;

typedef struct {
  int64_t capacity;
  DemandList demands;
} Load;

// Two spans that can never overlap.
typedef struct {
  int first, second;
} Rivals;

typedef struct {
  LIST(SharedTime) spans;
  LIST(Load) loads; // of the resources that could be overloaded
  LIST(Rivals) rivals;
  LIST(Load) cliques; // spans that are all rivals of each other, as a resource of capacity 1
} Contention;

// The tables of all pairs, of points and of spans, are made only for problems within these.
enum { MAX_EXACT_POINTS = 512, MAX_EXACT_SPANS = 1024 };

static inline Arc span_before(SharedTime x, SharedTime y) {
  return arc_between(x.end, y.begin);
}

// Null for a problem that is too large.
Contention *contention_new(Arena *a, const Problem *p);
// Where rivals have one way left to be set apart, adds its arc, until nothing more follows. The
// arcs also go on `forced`, unless that is null. False if some rivals have no way left.
bool contention_order_rivals(const Contention *c, Distances *d, ArcList *forced);
// Raises the start and lowers the end of each span that the parts of others which are certain to
// be held leave no room for. False on an overload.
bool contention_fit_timetable(const Contention *c, Distances *d, int origin);
// A lower bound on the time from `origin` to `finish`, by the work that each resource must do.
int64_t contention_work_bound(const Contention *c, const Distances *d, int origin, int finish);

// Difference constraints as a weighted graph: the core that every scheduler here stands on.
// The times that satisfy the arcs soonest are longest paths, and a positive cycle refutes them.
#pragma once

#include "opsched/problem.h"

// time(to) >= time(from) + weight
typedef struct {
  int from, to;
  int64_t weight;
} Arc;
typedef LIST(Arc) ArcList;

// Any weight can be added to this without overflow.
#define NO_PATH (INT64_MIN / 4)

typedef struct {
  int size;
  ArcList arcs;
  IntList *out, *in; // for each node, positions in `arcs`
  // The nodes, with each strongly connected component together and before those that it reaches.
  int *order;
  int *component;
} ArcGraph;

ArcGraph *arc_graph_new(Arena *a, int size, ArcList arcs);
ArcGraph *arc_graph_reversed(Arena *a, const ArcGraph *g);
// The position in `order` after the component that starts at `first`.
int arc_graph_component_end(const ArcGraph *g, int first);
// Raises `times` until every arc holds. Returns a positive cycle if there is one, else no arcs.
ArcList arc_graph_relax(Arena *a, const ArcGraph *g, int64_t *times);
// Longest paths from one node, in a graph with no positive cycle.
int64_t *arc_graph_paths(Arena *a, const ArcGraph *g, int source);

// A problem's graph has two more nodes than it has points: time 0, and the makespan.
static inline int origin_node(const Problem *p) {
  return p->points.count;
}

static inline int finish_node(const Problem *p) {
  return p->points.count + 1;
}

// The arc that says `first` is no later than `second`.
static inline Arc arc_between(Anchor first, Anchor second) {
  return (Arc){first.point, second.point, first.offset - second.offset};
}

// The arcs of the lags come first, in order, each minimum before its maximum.
ArcGraph *problem_graph(Arena *a, const Problem *p);

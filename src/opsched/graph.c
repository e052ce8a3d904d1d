#include "opsched/graph.h"

// Appends the nodes that are not yet marked and can be reached from `start`, each after all that
// it leads to, and gives them `mark`. Iterative, since a chain may be long.
static void search(Arena *a, const ArcGraph *g, bool backward, int start, int mark, int *marks,
                   int *cursors, IntList *finished) {
  IntList stack = {0};
  PUSH(a, stack, start);
  marks[start] = mark;
  while (stack.count) {
    int node = LAST(stack);
    IntList arcs = backward ? g->in[node] : g->out[node];
    if (cursors[node] == arcs.count) {
      PUSH(a, *finished, stack.at[--stack.count]);
      continue;
    }
    Arc arc = g->arcs.at[arcs.at[cursors[node]++]];
    int next = backward ? arc.from : arc.to;
    if (!marks[next]) {
      marks[next] = mark;
      PUSH(a, stack, next);
    }
  }
}

// Kosaraju's method. Unrelated components keep the order of their nodes, and within a component
// the order is reverse postorder, along which most arcs run forward.
static void find_components(Arena *result, ArcGraph *g) {
  SCRATCH(a, arena_context(result));
  int *seen = NEW_ARRAY(a, int, g->size), *cursors = NEW_ARRAY(a, int, g->size);
  IntList postorder = {0};
  for (int node = g->size - 1; node >= 0; node--)
    if (!seen[node])
      search(a, g, false, node, 1, seen, cursors, &postorder);

  g->component = NEW_ARRAY(result, int, g->size);
  cursors = NEW_ARRAY(a, int, g->size);
  int *next_place = NEW_ARRAY(a, int, g->size + 1), count = 0;
  IntList gathered = {0};
  for (int i = g->size - 1; i >= 0; i--) {
    if (!g->component[postorder.at[i]]) {
      next_place[++count] = gathered.count;
      search(a, g, true, postorder.at[i], count, g->component, cursors, &gathered);
    }
  }
  g->order = NEW_ARRAY(result, int, g->size);
  for (int i = g->size - 1; i >= 0; i--)
    g->order[next_place[g->component[postorder.at[i]]]++] = postorder.at[i];
}

ArcGraph *arc_graph_new(Arena *a, int size, ArcList arcs) {
  ArcGraph *g =
      MAKE(a, ArcGraph, size, arcs, NEW_ARRAY(a, IntList, size), NEW_ARRAY(a, IntList, size));
  for (int i = 0; i < arcs.count; i++) {
    PUSH(a, g->out[arcs.at[i].from], i);
    PUSH(a, g->in[arcs.at[i].to], i);
  }
  find_components(a, g);
  return g;
}

ArcGraph *arc_graph_reversed(Arena *a, const ArcGraph *g) {
  ArcList arcs = {0};
  EACH (arc, g->arcs)
    PUSH(a, arcs, (Arc){arc.to, arc.from, arc.weight});
  return arc_graph_new(a, g->size, arcs);
}

int arc_graph_component_end(const ArcGraph *g, int first) {
  int end = first + 1;
  while (end < g->size && g->component[g->order[end]] == g->component[g->order[first]])
    end++;
  return end;
}

typedef struct {
  const ArcGraph *graph;
  int64_t *times;
  const Arc **cause; // the arc inside its component that last raised each node
  int64_t *walk, walks;
} Relaxation;

static bool raise_node(Relaxation *r, int node) {
  const ArcGraph *g = r->graph;
  bool raised = false;
  EACH (i, g->in[node]) {
    const Arc *arc = &g->arcs.at[i];
    if (r->times[arc->from] != NO_PATH && r->times[arc->from] + arc->weight > r->times[node]) {
      r->times[node] = r->times[arc->from] + arc->weight;
      r->cause[node] = g->component[arc->from] == g->component[node] ? arc : NULL;
      raised = true;
    }
  }
  return raised;
}

// A cycle of causes is positive, and a positive cycle in the graph leads to one. Returns a node on
// such a cycle, or -1.
static int find_cycle_of_causes(Relaxation *r, int first, int end) {
  int64_t earlier = r->walks;
  for (int i = first; i < end; i++) {
    int node = r->graph->order[i];
    for (r->walks++; r->cause[node] && r->walk[node] <= earlier; node = r->cause[node]->from)
      r->walk[node] = r->walks;
    if (r->walk[node] == r->walks)
      return node;
  }
  return -1;
}

static ArcList trace_cycle(Arena *a, const Relaxation *r, int start) {
  ArcList backward = {0}, cycle = {0};
  for (int node = start; !backward.count || node != start; node = r->cause[node]->from)
    PUSH(a, backward, *r->cause[node]);
  while (backward.count)
    PUSH(a, cycle, backward.at[--backward.count]);
  return cycle;
}

// Bellman and Ford's method, a component at a time, sweeping forward and backward by turns.
ArcList arc_graph_relax(Arena *a, const ArcGraph *g, int64_t *times) {
  SCRATCH(scratch, arena_context(a));
  Relaxation r = {g, times, NEW_ARRAY(scratch, const Arc *, g->size),
                  NEW_ARRAY(scratch, int64_t, g->size)};
  for (int first = 0, end; first < g->size; first = end) {
    end = arc_graph_component_end(g, first);
    for (bool forward = true, raised = true; raised; forward = !forward) {
      raised = false;
      for (int i = first; i < end; i++)
        raised |= raise_node(&r, g->order[forward ? i : first + end - 1 - i]);
      int node = raised ? find_cycle_of_causes(&r, first, end) : -1;
      if (node >= 0)
        return trace_cycle(a, &r, node);
    }
  }
  return (ArcList){0};
}

int64_t *arc_graph_paths(Arena *a, const ArcGraph *g, int source) {
  int64_t *lengths = NEW_ARRAY(a, int64_t, g->size);
  for (int node = 0; node < g->size; node++)
    lengths[node] = node == source ? 0 : NO_PATH;
  arc_graph_relax(a, g, lengths);
  return lengths;
}

ArcGraph *problem_graph(Arena *a, const Problem *p) {
  int origin = origin_node(p), finish = finish_node(p);
  ArcList arcs = {0};
  EACH (lag, p->lags) {
    if (lag.min != FT_NO_MIN)
      PUSH(a, arcs, (Arc){lag.from, lag.to, lag.min});
    if (lag.max != FT_NO_MAX)
      PUSH(a, arcs, (Arc){lag.to, lag.from, -lag.max});
  }
  EACH (hold, p->holds)
    if (hold.begin.point != hold.end.point || hold.begin.offset > hold.end.offset)
      PUSH(a, arcs, arc_between(hold.begin, hold.end));
  for (int i = 0; i < p->points.count; i++) {
    Point point = p->points.at[i];
    PUSH(a, arcs, (Arc){origin, i, point.earliest});
    if (point.latest != FT_NO_MAX)
      PUSH(a, arcs, (Arc){i, origin, -point.latest});
    if (!point.uncounted)
      PUSH(a, arcs, (Arc){i, finish, point.duration});
  }
  PUSH(a, arcs, (Arc){origin, finish, 0});
  return arc_graph_new(a, finish + 1, arcs);
}

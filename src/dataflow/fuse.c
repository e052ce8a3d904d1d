// Step 5, for states. Two states in a row become one, with an edge wherever a node of the second
// overwrites what a node of the first accessed. A map whose body is left with one state then needs
// no nested graph. States that do nothing are bypassed.
#include "dataflow/graph.h"

// Whether fusing the boundary at this position takes an edge that only orders.
static bool takes_order(Arena *a, ItemList list, int at) {
  for (int i = at - 1; i >= 0 && (item_is_node(list.at[i]) || list.at[i]->is_fused); i--)
    for (int k = at + 1; k < list.count && item_is_node(list.at[k]); k++)
      if (item_needs_order(a, list.at[k], list.at[i]))
        return true;
  return false;
}

// An assignment on the transition out of a state sees what that state wrote.
static void fuse_in(const Tree *t, ItemList list) {
  for (int i = 0; i < list.count; i++) {
    Item *item = list.at[i];
    fuse_in(t, item->body);
    fuse_in(t, item->orelse);
    if (item->boundary == FT_BOUNDARY_HAZARD || item->boundary == FT_BOUNDARY_NESTING)
      item->is_fused = !t->is_structured || !takes_order(t->arena, list, i);
  }
}

void tree_fuse_states(Tree *t) {
  fuse_in(t, t->items);
}

static bool only_passes_on(const State *state) {
  return !state->nodes.count && state->out.count == 1 && !state->out.at[0]->condition &&
         !state->out.at[0]->assignments.count;
}

// The count ends a walk around an empty loop.
static State *first_useful(const Graph *g, State *state) {
  for (int steps = 0; steps < g->states.count && only_passes_on(state); steps++)
    state = state->out.at[0]->to;
  return state;
}

static bool leads_to(const State *from, const State *to) {
  EACH (transition, from->out)
    if (transition->to == to)
      return true;
  return false;
}

// A state that has only a plain transition to an empty one, which nothing else enters, takes over
// the transitions of that one.
static void absorb_guards(Arena *a, Graph *g) {
  Map entries = {0};
  EACH (state, g->states)
    EACH (transition, state->out)
      map_put_int(a, &entries, transition->to, map_get_int(&entries, transition->to) + 1);
  EACH (state, g->states) {
    Transition *only = state->out.count == 1 ? state->out.at[0] : NULL;
    if (!only || only->condition || only->assignments.count || only->to->nodes.count ||
        only->to == state || map_get_int(&entries, only->to) != 1)
      continue;
    state->out = only->to->out;
    only->to->out = (TransitionList){0};
    EACH (transition, state->out)
      transition->from = state;
  }
}

static void bypass_empty_states(Arena *a, Graph *g) {
  EACH (state, g->states) {
    EACH (transition, state->out) {
      State *to = first_useful(g, transition->to);
      if (to != state && !leads_to(state, to))
        transition->to = to;
    }
    EACH (node, state->nodes)
      if (node->graph)
        graph_drop_states(a, node->graph, true);
  }
  graph_drop_states(a, g, false);
  absorb_guards(a, g);
}

void graph_drop_states(Arena *a, Graph *g, bool also_empty) {
  if (also_empty)
    bypass_empty_states(a, g);
  Map reached = {0};
  LIST(State *) queue = {0};
  PUSH(a, queue, g->states.at[0]);
  map_put(a, &reached, queue.at[0], g);
  for (int i = 0; i < queue.count; i++)
    EACH (transition, queue.at[i]->out)
      if (!map_get(&reached, transition->to)) {
        map_put(a, &reached, transition->to, g);
        PUSH(a, queue, transition->to);
      }
  int kept = 0;
  EACH (state, g->states)
    if (map_get(&reached, state)) {
      state->id = kept;
      g->states.at[kept++] = state;
    }
  g->states.count = kept;
}

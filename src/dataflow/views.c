// The graph in the structs of ft/dataflow.h.
#include "dataflow/graph.h"

static const char *const *view_exprs(const ft_dataflow *flow, ExprList list) {
  const char **texts = NEW_ARRAY(flow->arena, const char *, list.count);
  for (int i = 0; i < list.count; i++)
    texts[i] = label_expr(flow->tree, list.at[i]);
  return texts;
}

static const ft_descriptor *view_data(ft_dataflow *flow, const Data *data) {
  if (!map_get(&flow->views, data))
    map_put(flow->arena, &flow->views, data,
            MAKE(flow->arena, ft_descriptor, data->name, data->kind, data->var->type,
                 data->transient, data->shape.count, view_exprs(flow, data->shape),
                 view_exprs(flow, data->strides)));
  return map_get(&flow->views, data);
}

static ft_range view_range(const ft_dataflow *flow, Range range) {
  return (ft_range){label_expr(flow->tree, range.first), label_expr(flow->tree, range.last),
                    range.step};
}

const ft_memlet *view_memlet(ft_dataflow *flow, Memlet *m) {
  if (!m)
    return NULL;
  ft_range *subset = NEW_ARRAY(flow->arena, ft_range, m->data->shape.count);
  for (int d = 0; d < m->data->shape.count; d++)
    subset[d] = view_range(flow, m->subset[d]);
  return MAKE(flow->arena, ft_memlet, view_data(flow, m->data), subset,
              label_expr(flow->tree, m->volume), m->dynamic, m->reduction,
              label_memlet(flow->tree, m));
}

static const ft_graph *view_graph(ft_dataflow *flow, const Graph *g);

static const ft_node *view_node(ft_dataflow *flow, const Node *node) {
  ft_node *view =
      MAKE(flow->arena, ft_node, node->kind, label_node(flow->tree, node),
           node->item ? node->item->stmt->tag->id : -1, node->scope ? node->scope->id : -1);
  if (node->data)
    view->data = view_data(flow, node->data);
  if (node->partner) {
    view->data = view_data(flow, node->item->symbol);
    view->range = view_range(flow, node->item->range);
  }
  if (node->graph)
    view->graph = view_graph(flow, node->graph);
  return view;
}

static const ft_state *view_state(ft_dataflow *flow, const State *state) {
  Arena *a = flow->arena;
  LIST(const ft_node *) nodes = {0};
  LIST(const ft_edge *) edges = {0};
  EACH (node, state->nodes)
    PUSH(a, nodes, view_node(flow, node));
  EACH (edge, state->edges)
    PUSH(a, edges, MAKE(a, ft_edge, edge->from->id, edge->to->id, view_memlet(flow, edge->memlet)));
  return MAKE(a, ft_state, state->boundary, nodes.count, edges.count, nodes.at, edges.at);
}

static const ft_transition *view_transition(ft_dataflow *flow, const Transition *transition) {
  LIST(ft_assignment) assignments = {0};
  EACH (assignment, transition->assignments)
    PUSH(flow->arena, assignments,
         (ft_assignment){view_data(flow, assignment.symbol),
                         label_expr(flow->tree, assignment.value)});
  return MAKE(flow->arena, ft_transition, transition->from->id, transition->to->id,
              label_expr(flow->tree, transition->condition), assignments.count, assignments.at);
}

static const ft_graph *view_graph(ft_dataflow *flow, const Graph *g) {
  Arena *a = flow->arena;
  LIST(const ft_descriptor *) descriptors = {0};
  LIST(const ft_state *) states = {0};
  LIST(const ft_transition *) transitions = {0};
  EACH (data, g->data)
    PUSH(a, descriptors, view_data(flow, data));
  EACH (state, g->states) {
    PUSH(a, states, view_state(flow, state));
    EACH (transition, state->out)
      PUSH(a, transitions, view_transition(flow, transition));
  }
  return MAKE(a, ft_graph, descriptors.count, states.count, transitions.count, descriptors.at,
              states.at, transitions.at);
}

const ft_graph *ft_dataflow_graph(ft_dataflow *dataflow) {
  if (!dataflow)
    return NULL;
  GUARD(arena_context(dataflow->arena), NULL);
  if (!dataflow->view)
    dataflow->view = view_graph(dataflow, dataflow->graph);
  return dataflow->view;
}

// The validator: the rules that every graph keeps, whatever made it.
#include "ast/walk.h"
#include "dataflow/graph.h"
#include "support/text.h"

typedef struct {
  Tree *tree;
  Arena *arena;
  Map visible; // descriptors
  const State *state;
} Validator;

static void check_graph(Validator *v, const Graph *g);

static void require(const Validator *v, bool holds, const char *subject, const char *complaint) {
  if (!holds)
    fail(arena_context(v->arena), FT_INVALID, "in state %d of the graph, `%s` %s", v->state->id,
         subject, complaint);
}

static void require_of(const Validator *v, bool holds, const Node *node, const char *complaint) {
  if (!holds)
    require(v, false, label_node(v->tree, node), complaint);
}

static void check_data(const Validator *v, const Data *data) {
  require(v, map_get(&v->visible, data), data->name, "is not declared here");
}

static bool check_variable(void *validator, Expr *e) {
  const Validator *v = validator;
  if (e->kind == EXPR_SYMBOL || e->kind == EXPR_LOAD)
    check_data(v, tree_data(v->tree, e->var));
  return true;
}

static void check_expr(Validator *v, Expr *e) {
  walk_expr(&(Walker){.expr = check_variable, .data = v}, e);
}

static void check_symbolic(Validator *v, Expr *e) {
  if (e && !expr_is_symbolic(e))
    require(v, false, label_expr(v->tree, e), "is not symbolic");
  check_expr(v, e);
}

static void check_range(Validator *v, Range range, const char *name) {
  check_symbolic(v, range.first);
  check_symbolic(v, range.last);
  require(v, range.step > 0, name, "has a step that is not positive");
}

// The parameters of the maps around a scope are in sight there, and only there.
static void show_parameters(Validator *v, const Node *entry, bool visible) {
  for (; entry; entry = entry->scope)
    map_put(v->arena, &v->visible, entry->item->symbol, visible ? entry : NULL);
}

static bool carries(EdgeList edges, const Data *data) {
  EACH (edge, edges)
    if (edge->memlet && edge->memlet->data == data)
      return true;
  return false;
}

static void check_edge(Validator *v, const Edge *edge) {
  const Node *from = edge->from, *to = edge->to;
  const Node *scope = from->kind == FT_NODE_MAP_ENTRY  ? from
                      : from->kind == FT_NODE_MAP_EXIT ? from->scope->scope
                                                       : from->scope;
  require_of(v, scope == to->scope, to, "has an edge that goes round the end of a map");
  Memlet *m = edge->memlet;
  if (!m)
    return;
  check_data(v, m->data);
  require(v, m->data->kind != FT_DATA_SYMBOL, m->data->name, "is a symbol, and cannot flow");
  bool gives = from->data == m->data || (from == scope && carries(from->in, m->data));
  bool takes = to->data == m->data || (to->kind == FT_NODE_MAP_EXIT && carries(to->out, m->data));
  require(v, gives != takes, m->data->name, "flows along a path that reaches no access node of it");
  require(v, !m->reduction || takes, m->data->name, "is reduced on a read");
  show_parameters(v, scope, true);
  for (int d = 0; d < m->data->shape.count; d++)
    check_range(v, m->subset[d], m->data->name);
  check_symbolic(v, m->volume);
  show_parameters(v, scope, false);
}

static void check_node(Validator *v, const Node *node) {
  if (node->kind == FT_NODE_ACCESS) {
    check_data(v, node->data);
    require_of(v, node->in.count || node->out.count, node, "is an access node without edges");
    return;
  }
  require_of(v, !node->scope || (node->in.count && (node->out.count || node->partner)), node,
             "is not tied to the map around it");
  show_parameters(v, node->scope, true);
  if (node->kind == FT_NODE_MAP_ENTRY) {
    check_range(v, node->item->range, node->item->symbol->name);
  } else if (node->graph) {
    const State *state = v->state;
    check_graph(v, node->graph);
    v->state = state;
  } else if (!node->partner) {
    check_expr(v, node->item->value);
    EACH (m, node->item->reads)
      require_of(v, carries(node->in, m->data), node, "reads data that no edge brings");
    EACH (m, node->item->writes)
      require_of(v, carries(node->out, m->data), node, "writes data that no edge takes");
  }
  show_parameters(v, node->scope, false);
}

static void check_acyclic(Validator *v, const State *state) {
  int *arrived = NEW_ARRAY(v->arena, int, state->nodes.count);
  LIST(const Node *) ready = {0};
  EACH (node, state->nodes)
    if (!node->in.count)
      PUSH(v->arena, ready, node);
  for (int i = 0; i < ready.count; i++)
    EACH (edge, ready.at[i]->out)
      if (++arrived[edge->to->id] == edge->to->in.count)
        PUSH(v->arena, ready, edge->to);
  EACH (node, state->nodes)
    require_of(v, arrived[node->id] == node->in.count, node, "is on a cycle, or after one");
}

static void check_transitions(Validator *v, const Graph *g, const State *state) {
  EACH (transition, state->out) {
    const char *name = format(v->arena, "the transition to state %d", transition->to->id);
    require(v, CONTAINS(g->states, transition->to), name, "leaves its graph");
    require(v, (transition->condition != NULL) == (state->out.count > 1), name,
            "makes the choice of the next state ambiguous or incomplete");
    check_expr(v, transition->condition);
    EACH (assignment, transition->assignments) {
      check_data(v, assignment.symbol);
      check_expr(v, assignment.value);
      EACH (other, transition->assignments)
        require(
            v, other.symbol == assignment.symbol || !expr_uses(assignment.value, other.symbol->var),
            name, "has assignments that depend on each other");
    }
  }
}

static void check_graph(Validator *v, const Graph *g) {
  EACH (data, g->data)
    map_put(v->arena, &v->visible, data, g);
  EACH (state, g->states) {
    v->state = state;
    check_acyclic(v, state);
    EACH (edge, state->edges)
      check_edge(v, edge);
    EACH (node, state->nodes)
      check_node(v, node);
    check_transitions(v, g, state);
  }
  EACH (data, g->data)
    map_put(v->arena, &v->visible, data, NULL);
}

void graph_validate(Tree *t, const Graph *g) {
  SCRATCH(a, arena_context(t->arena));
  check_graph(&(Validator){t, a}, g);
}

// Step 3, for control flow: each boundary starts a state, and loops, branches and jumps become
// transitions. A loop or a branch tests its condition on leaving the state that its boundary
// starts.
#include "dataflow/graph.h"

typedef struct {
  Tree *tree;
  Arena *arena;
  Graph *graph;
  State *current;
  AssignmentList assignments; // that wait for the next transition
  Map labelled;               // states, by their labels
} StateMachine;

static void add_items(StateMachine *m, ItemList items);

static void place_state(StateMachine *m, State *state) {
  PUSH(m->arena, m->graph->states, m->current = state);
}

static State *state_at(StateMachine *m, const Item *label) {
  if (!map_get(&m->labelled, label))
    map_put(m->arena, &m->labelled, label, MAKE(m->arena, State, .boundary = FT_BOUNDARY_CONTROL));
  return map_get(&m->labelled, label);
}

static void connect(StateMachine *m, State *from, State *to, Expr *condition, Facts *facts) {
  PUSH(m->arena, from->out, MAKE(m->arena, Transition, from, to, condition, m->assignments, facts));
  m->assignments = (AssignmentList){0};
}

static void enter(StateMachine *m, State *from, State *to, Expr *condition, Facts *facts) {
  connect(m, from, to, condition, facts);
  place_state(m, to);
}

static void assign(StateMachine *m, Data *symbol, Expr *value) {
  PUSH(m->arena, m->assignments, (Assignment){symbol, value});
}

// `next` is the item after the boundary, if there is one.
static void add_boundary(StateMachine *m, const Item *boundary, const Item *next) {
  Arena *a = m->arena;
  State *state = next && next->kind == ITEM_LABEL ? state_at(m, next) : NEW(a, State);
  state->boundary = boundary->boundary;
  if (next && next->kind == ITEM_FOR) {
    // The start may use a symbol that is just being assigned, and assignments have no order.
    EACH (pending, m->assignments)
      if (m->assignments.count && expr_uses(next->begin, pending.symbol->var))
        enter(m, m->current, MAKE(a, State, .boundary = FT_BOUNDARY_ASSIGNMENT), NULL, next->facts);
    assign(m, next->symbol, next->begin);
  }
  enter(m, m->current, state, NULL, boundary->facts);
}

static void add_for(StateMachine *m, const Item *loop) {
  Arena *a = m->arena;
  State *guard = m->current;
  int64_t step = loop->stmt->step;
  Expr *i = expr_symbol(a, loop->symbol->var);
  Expr *goes_on = expr_binary(a, step > 0 ? FT_OP_LT : FT_OP_GT, i, loop->end);
  enter(m, guard, NEW(a, State), goes_on, loop->facts);
  add_items(m, loop->body);
  assign(m, loop->symbol, expr_offset(a, i, step));
  connect(m, m->current, guard, NULL, loop->facts);
  enter(m, guard, NEW(a, State), expr_unary(a, FT_OP_NOT, goes_on), loop->facts);
}

static void add_while(StateMachine *m, const Item *loop) {
  State *head = m->current;
  add_items(m, loop->body);
  connect(m, m->current, head, NULL, loop->facts);
  place_state(m, NEW(m->arena, State));
}

static void add_if(StateMachine *m, const Item *branch) {
  Arena *a = m->arena;
  State *guard = m->current, *after = NEW(a, State);
  Expr *otherwise = expr_unary(a, FT_OP_NOT, branch->value);
  enter(m, guard, NEW(a, State), branch->value, branch->facts);
  add_items(m, branch->body);
  if (!branch->orelse.count) {
    connect(m, guard, after, otherwise, branch->facts);
  } else {
    connect(m, m->current, after, NULL, branch->facts);
    enter(m, guard, NEW(a, State), otherwise, branch->facts);
    add_items(m, branch->orelse);
  }
  enter(m, m->current, after, NULL, branch->facts);
}

static void add_items(StateMachine *m, ItemList items) {
  for (int i = 0; i < items.count; i++) {
    int end = i;
    while (end < items.count && (item_is_node(items.at[end]) || items.at[end]->is_fused))
      end++;
    if (end > i) {
      state_fill(m->tree, m->graph, m->current, SLICE(items, i, end));
      i = end - 1;
      continue;
    }
    const Item *item = items.at[i];
    switch (item->kind) {
    case ITEM_BOUNDARY: add_boundary(m, item, i + 1 < items.count ? items.at[i + 1] : NULL); break;
    case ITEM_FOR: add_for(m, item); break;
    case ITEM_WHILE: add_while(m, item); break;
    case ITEM_IF: add_if(m, item); break;
    case ITEM_ASSIGN: assign(m, item->symbol, item->value); break;
    case ITEM_GOTO:
      connect(m, m->current, state_at(m, item->label), NULL, item->facts);
      place_state(m, NEW(m->arena, State));
      break;
    default: break;
    }
  }
}

void graph_declare(Tree *t, Graph *g, const Item *home) {
  EACH (data, t->data)
    if (data->home == home && (!home || data != home->symbol))
      PUSH(t->arena, g->data, data);
}

Graph *graph_of(Tree *t, ItemList items, const Item *home, const Graph *parent) {
  StateMachine m = {t, t->arena, MAKE(t->arena, Graph, parent)};
  graph_declare(t, m.graph, home);
  place_state(&m, NEW(t->arena, State));
  add_items(&m, items);
  graph_drop_states(t->arena, m.graph, false);
  return m.graph;
}

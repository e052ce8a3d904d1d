// Step 3, for control flow: each boundary starts a state, and loops, branches and jumps become
// transitions. A loop or a branch tests its condition on leaving the state that its boundary
// starts.
//
// In a structured graph a jump only sets a symbol to the number of its label. All that follows is
// skipped while that symbol is not zero, and the label clears it.
#include "dataflow/graph.h"

typedef struct {
  Tree *tree;
  Arena *arena;
  Graph *graph;
  State *current;
  AssignmentList assignments; // that wait for the next transition
  Map labelled;               // states, by their labels
  ItemList labels;
  Data *jump; // that symbol; null if jumps are transitions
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

// Starts a loop or a branch in an empty state, and returns that state.
static State *open_test(StateMachine *m, Expr *condition, Facts *facts) {
  if (m->current->nodes.count || m->assignments.count || !m->current->boundary)
    enter(m, m->current, MAKE(m->arena, State, .boundary = FT_BOUNDARY_CONTROL), NULL, facts);
  State *guard = m->current;
  enter(m, guard, NEW(m->arena, State), condition, facts);
  return guard;
}

static void leave_otherwise(StateMachine *m, State *guard, State *to) {
  const Transition *taken = guard->out.at[0];
  enter(m, guard, to, expr_unary(m->arena, FT_OP_NOT, taken->condition), taken->facts);
}

static void close_loop(StateMachine *m, State *guard, Facts *facts) {
  connect(m, m->current, guard, NULL, facts);
  leave_otherwise(m, guard, NEW(m->arena, State));
}

static void close_branch(StateMachine *m, State *guard, ItemList orelse, Facts *facts) {
  State *after = NEW(m->arena, State);
  connect(m, m->current, after, NULL, facts);
  leave_otherwise(m, guard, orelse.count ? NEW(m->arena, State) : after);
  if (orelse.count) {
    add_items(m, orelse);
    enter(m, m->current, after, NULL, facts);
  }
}

static void add_for(StateMachine *m, const Item *loop) {
  Arena *a = m->arena;
  int64_t step = loop->stmt->step;
  Expr *i = expr_symbol(a, loop->symbol->var);
  State *guard =
      open_test(m, expr_binary(a, step > 0 ? FT_OP_LT : FT_OP_GT, i, loop->end), loop->facts);
  add_items(m, loop->body);
  assign(m, loop->symbol, expr_offset(a, i, step));
  close_loop(m, guard, loop->facts);
}

static Expr *number_of(StateMachine *m, Item *label) {
  if (label && !CONTAINS(m->labels, label))
    PUSH(m->arena, m->labels, label);
  return expr_int(m->arena, INDEX_OF(m->labels, label) + 1);
}

// With a null label, whether there is no jump under way.
static Expr *is_jumping_to(StateMachine *m, Item *label) {
  return expr_binary(m->arena, FT_OP_EQ, expr_symbol(m->arena, m->jump->var), number_of(m, label));
}

// The assignment gets a transition to itself.
static void set_jump(StateMachine *m, Item *label) {
  assign(m, m->jump, number_of(m, label));
  enter(m, m->current, NEW(m->arena, State), NULL, NULL);
}

static void add_while(StateMachine *m, const Item *loop) {
  State *head = m->jump ? open_test(m, is_jumping_to(m, NULL), NULL) : m->current;
  add_items(m, loop->body);
  if (m->jump) {
    close_loop(m, head, loop->facts);
  } else {
    connect(m, m->current, head, NULL, loop->facts);
    place_state(m, NEW(m->arena, State));
  }
}

static void add_if(StateMachine *m, const Item *branch) {
  State *guard = open_test(m, branch->value, branch->facts);
  add_items(m, branch->body);
  close_branch(m, guard, branch->orelse, branch->facts);
}

static void add_goto(StateMachine *m, const Item *item) {
  if (m->jump) {
    set_jump(m, item->label);
  } else {
    connect(m, m->current, state_at(m, item->label), NULL, item->facts);
    place_state(m, NEW(m->arena, State));
  }
}

static void add_label(StateMachine *m, Item *label) {
  if (!m->jump)
    return;
  State *guard = open_test(m, is_jumping_to(m, label), NULL);
  set_jump(m, NULL);
  close_branch(m, guard, (ItemList){0}, NULL);
}

// Adds the items before the next label's boundary, and returns how many they are.
static int add_unless_jumping(StateMachine *m, ItemList items) {
  int count = 0;
  while (count < items.count &&
         (count + 1 == items.count || items.at[count + 1]->kind != ITEM_LABEL))
    count++;
  if (count) {
    State *guard = open_test(m, is_jumping_to(m, NULL), NULL);
    add_items(m, SLICE(items, 0, count));
    close_branch(m, guard, (ItemList){0}, NULL);
  }
  return count;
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
    Item *item = items.at[i];
    switch (item->kind) {
    case ITEM_BOUNDARY: add_boundary(m, item, i + 1 < items.count ? items.at[i + 1] : NULL); break;
    case ITEM_FOR: add_for(m, item); break;
    case ITEM_WHILE: add_while(m, item); break;
    case ITEM_IF: add_if(m, item); break;
    case ITEM_ASSIGN: assign(m, item->symbol, item->value); break;
    case ITEM_GOTO: add_goto(m, item); break;
    default: add_label(m, item);
    }
    if (m->jump && item->kind != ITEM_BOUNDARY && items_jump_out(m->arena, SLICE(items, 0, i + 1)))
      i += add_unless_jumping(m, SLICE(items, i + 1, items.count));
  }
}

// Other than within a map, which has its own graph.
static bool has_jump(ItemList items) {
  EACH (item, items)
    if (item->kind == ITEM_GOTO ||
        (!item_is_node(item) && (has_jump(item->body) || has_jump(item->orelse))))
      return true;
  return false;
}

void graph_declare(Tree *t, Graph *g, const Item *home) {
  EACH (data, t->data)
    if (data->home == home && (!home || data != home->symbol))
      PUSH(t->arena, g->data, data);
}

Graph *graph_of(Tree *t, ItemList items, const Item *home, const Graph *parent) {
  StateMachine m = {t, t->arena, MAKE(t->arena, Graph, parent)};
  place_state(&m, NEW(t->arena, State));
  if (t->is_structured && has_jump(items)) {
    m.jump = tree_declare(t, var_iterator(t->arena, "jump"), (ExprList){0}, home);
    set_jump(&m, NULL);
  }
  graph_declare(t, m.graph, home);
  add_items(&m, items);
  graph_drop_states(t->arena, m.graph, false);
  return m.graph;
}

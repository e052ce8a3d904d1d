#include "dataflow/executor.h"
#include "harness/check.h"
#include "program/interpret.h"
#include "support/text.h"

#include <string.h>

typedef struct {
  Value value;
  char *cells;
  int64_t capacity, strides[MAX_RANK];
} Slot;

// The memlet of an edge, with the values that its symbols had when the node fired.
typedef struct {
  Memlet *memlet;
  bool writes;
  int64_t first[MAX_RANK], last[MAX_RANK], volume, used;
} Permit;

// The last iteration of a map to touch a cell, and how.
typedef struct {
  int64_t iteration;
  bool is_shared, writes;
  Op reduction;
} Visit;

// A node that is firing.
typedef struct Frame {
  struct Frame *outer;
  const Node *node;
  Arena *arena;
  LIST(Permit *) permits;
  Map visits; // by address
  int64_t iteration;
} Frame;

typedef struct {
  Arena *arena;
  const Tree *tree;
  Random *random;
  Map slots;
  Frame *frame;
} Executor;

static void require(const Executor *x, bool holds, const Data *data, const char *complaint) {
  if (!holds)
    fail(arena_context(x->arena), FT_INVALID, "`%s` %s, in `%s`", data->name, complaint,
         x->frame ? label_node(x->tree, x->frame->node) : "a transition");
}

static Slot *slot_of(Executor *x, Var *var) {
  if (!map_get(&x->slots, var))
    map_put(x->arena, &x->slots, var, NEW(x->arena, Slot));
  return map_get(&x->slots, var);
}

static Value evaluate(Executor *x, Expr *e);

static int64_t evaluate_or(Executor *x, Expr *e, int64_t absent) {
  return e ? evaluate(x, e).i : absent;
}

// A temporary gets its memory on first use, and again if its extents have grown.
static Slot *storage_of(Executor *x, const Data *data) {
  Slot *slot = slot_of(x, data->var);
  if (!data->transient)
    return slot;
  int64_t size = (int64_t)ft_type_size(data->var->type), cells = 1;
  for (int d = data->shape.count - 1; d >= 0; d--) {
    slot->strides[d] = cells;
    cells *= evaluate(x, data->shape.at[d]).i;
  }
  if (cells > slot->capacity)
    slot->cells = arena_alloc(x->arena, slot->capacity = cells, size);
  return slot;
}

static bool covers(const Permit *permit, const int64_t *at) {
  for (int d = 0; d < permit->memlet->data->shape.count; d++) {
    int64_t step = permit->memlet->subset[d].step;
    if (at[d] < permit->first[d] || at[d] > permit->last[d] ||
        (step > 1 && (at[d] - permit->first[d]) % step))
      return false;
  }
  return true;
}

static void note_visit(Executor *x, Frame *map, const Data *data, void *address, Visit now) {
  Visit *before = map_get(&map->visits, address);
  if (!before) {
    map_put(map->arena, &map->visits, address, arena_copy(map->arena, &now, 1, sizeof now));
    return;
  }
  before->is_shared |= before->iteration != now.iteration;
  before->writes |= now.writes;
  before->reduction = before->reduction == now.reduction ? now.reduction : FT_OP_NONE;
  require(x, !before->is_shared || !before->writes || before->reduction, data, "is raced for");
}

// Memlets leave out a temporary whose very shape is decided inside their scope.
static bool is_private(const Frame *frame, const Data *data) {
  return frame->node->kind != FT_NODE_TASKLET && data->home == frame->node->item;
}

static char *access_cell(Executor *x, Expr *e, bool writes, Op reduction) {
  const Data *data = tree_data(x->tree, e->var);
  Slot *slot = storage_of(x, data);
  int64_t at[MAX_RANK], offset = 0;
  for (int d = 0; d < e->args.count; d++)
    offset += (at[d] = evaluate(x, e->args.at[d]).i) * slot->strides[d];
  char *address = slot->cells + offset * (int64_t)ft_type_size(e->var->type);
  for (Frame *frame = x->frame; frame && !is_private(frame, data); frame = frame->outer) {
    Permit *found = NULL;
    EACH (permit, frame->permits)
      if (permit->memlet->data == data && permit->writes == writes && covers(permit, at))
        found = permit;
    require(x, found, data, "is accessed outside its memlets");
    found->used++;
    if (frame->node->kind == FT_NODE_MAP_ENTRY)
      note_visit(x, frame, data, address, (Visit){frame->iteration, false, writes, reduction});
  }
  return address;
}

static Value convert(Type to, Type from, Value v) {
  cr_assert(to == from || value_convert(to, from, v, &v));
  return v;
}

static Value evaluate(Executor *x, Expr *e) {
  if (e->kind == EXPR_CONST || e->kind == EXPR_SYMBOL)
    return e->kind == EXPR_CONST ? e->value : slot_of(x, e->var)->value;
  if (e->kind == EXPR_LOAD)
    return value_load(e->type, access_cell(x, e, false, FT_OP_NONE));
  if (e->kind != EXPR_OP)
    cr_assert_fail("the executor makes no calls");
  Value operands[3] = {evaluate(x, e->args.at[0])}, result;
  switch (e->op) {
  case FT_OP_SELECT: return evaluate(x, e->args.at[operands[0].i ? 1 : 2]);
  case FT_OP_AND: return operands[0].i ? evaluate(x, e->args.at[1]) : operands[0];
  case FT_OP_OR: return operands[0].i ? operands[0] : evaluate(x, e->args.at[1]);
  case FT_OP_CAST:
  case FT_OP_FIT: return convert(e->type, e->args.at[0]->type, operands[0]);
  default: break;
  }
  for (int i = 1; i < e->args.count; i++)
    operands[i] = evaluate(x, e->args.at[i]);
  if (!op_apply(e->op, e->args.at[0]->type, operands, &result))
    fail(arena_context(x->arena), FT_UNDEFINED, "`%s` is undefined", label_expr(x->tree, e));
  return result;
}

static void run_tasklet(Executor *x, const Item *item) {
  if (!item->value)
    fail(arena_context(x->arena), FT_ASSERTION, "the graph fails");
  Value value = evaluate(x, item->value);
  Memlet *target = item->writes.at[0];
  Type type = item->target->var->type, wide = item->value->type;
  char *cell = access_cell(x, target->access, true, target->reduction);
  if (item->reduction) {
    Value old = target->reduction ? value_load(type, cell) : evaluate(x, target->access);
    op_apply(item->reduction, wide, (Value[]){convert(wide, type, old), value}, &value);
  }
  value_store(type, cell, convert(type, wide, value));
}

static void add_permits(Executor *x, Frame *frame, EdgeList edges, bool writes) {
  EACH (edge, edges) {
    Memlet *m = edge->memlet;
    if (!m)
      continue;
    Permit *permit = MAKE(frame->arena, Permit, m, writes, .volume = evaluate_or(x, m->volume, -1));
    for (int d = 0; d < m->data->shape.count; d++) {
      permit->first[d] = evaluate_or(x, m->subset[d].first, INT32_MIN);
      permit->last[d] = evaluate_or(x, m->subset[d].last, INT32_MAX);
    }
    PUSH(frame->arena, frame->permits, permit);
  }
}

// A tasklet has one memlet for an access that it repeats, so only writes can be counted.
static void check_volumes(const Executor *x, const Frame *frame) {
  EACH (permit, frame->permits)
    if (permit->writes && permit->memlet->volume)
      require(x,
              permit->memlet->dynamic ? permit->used <= permit->volume
                                      : permit->used == permit->volume,
              permit->memlet->data, "has the wrong volume");
}

static void run_scope(Executor *x, const State *state, const Node *entry);
static void run_graph(Executor *x, const Graph *g);

static void poison_locals(Executor *x, const Item *home) {
  EACH (data, x->tree->data) {
    const Slot *slot = data->home == home ? slot_of(x, data->var) : NULL;
    if (slot && slot->cells)
      memset(slot->cells, 1, slot->capacity * ft_type_size(data->var->type));
  }
}

static void run_map(Executor *x, const State *state, Frame *frame) {
  const Item *map = frame->node->item;
  LIST(int64_t) values = {0};
  int64_t last = evaluate(x, map->range.last).i;
  for (int64_t i = evaluate(x, map->range.first).i; i <= last; i += map->range.step)
    PUSH(frame->arena, values, i);
  for (; values.count; values.count--, frame->iteration++) {
    int64_t *chosen = &values.at[random_between(x->random, 0, values.count - 1)];
    slot_of(x, map->symbol->var)->value.i = *chosen;
    *chosen = LAST(values);
    poison_locals(x, map);
    run_scope(x, state, frame->node);
  }
}

static void fire(Executor *x, const State *state, const Node *node) {
  SCRATCH(a, arena_context(x->arena));
  Frame frame = {x->frame, node, a};
  add_permits(x, &frame, node->in, false);
  add_permits(x, &frame, (node->partner ? node->partner : node)->out, true);
  x->frame = &frame;
  if (node->kind == FT_NODE_MAP_ENTRY)
    run_map(x, state, &frame);
  else if (node->graph)
    run_graph(x, node->graph);
  else
    run_tasklet(x, node->item);
  check_volumes(x, &frame);
  x->frame = frame.outer;
}

// A map counts as one node of the scope around it.
static void run_scope(Executor *x, const State *state, const Node *entry) {
  int arrived[state->nodes.count + 1], count = 0;
  const Node *ready[state->nodes.count + 1];
  memset(arrived, 0, sizeof arrived);
  EACH (node, state->nodes)
    if (!entry && !node->in.count)
      ready[count++] = node;
  for (const Node *done = entry;;) {
    EACH (edge, done ? done->out : (EdgeList){0})
      if (++arrived[edge->to->id] == edge->to->in.count && edge->to->kind != FT_NODE_MAP_EXIT)
        ready[count++] = edge->to;
    if (!count)
      return;
    const Node **chosen = &ready[random_between(x->random, 0, count - 1)], *node = *chosen;
    *chosen = ready[--count];
    if (node->kind != FT_NODE_ACCESS)
      fire(x, state, node);
    done = node->partner ? node->partner : node;
  }
}

static void run_graph(Executor *x, const Graph *g) {
  for (const State *state = g->states.at[0]; state;) {
    run_scope(x, state, NULL);
    const Transition *taken = NULL;
    EACH (transition, state->out)
      if (evaluate_or(x, transition->condition, true))
        taken = transition;
    state = taken ? taken->to : NULL;
    // Backward, which is as good as any order.
    for (int i = taken ? taken->assignments.count - 1 : -1; i >= 0; i--)
      slot_of(x, taken->assignments.at[i].symbol->var)->value =
          evaluate(x, taken->assignments.at[i].value);
  }
}

void execute(const ft_dataflow *flow, Trial *trial, Random *random) {
  SCRATCH(a, arena_context(flow->arena));
  Executor x = {a, flow->tree, random};
  Func *f = flow->tree->func;
  for (int i = 0; i < f->params.count; i++)
    slot_of(&x, f->params.at[i].var)->value = trial->args[i];
  EACH (buffer, f->buffers) {
    Slot *slot = slot_of(&x, buffer.var);
    slot->cells = buffer.base ? evaluate(&x, buffer.base).p : (char *)buffer.data;
    slot->cells += evaluate_or(&x, buffer.offset, 0) * (int64_t)ft_type_size(buffer.var->type);
    for (int d = 0; d < buffer.var->rank; d++)
      slot->strides[d] = evaluate(&x, buffer.strides.at[d]).i;
  }
  Value result = {0};
  if (flow->tree->result)
    slot_of(&x, flow->tree->result->var)->cells = (char *)&result;
  run_graph(&x, flow->graph);
  if (flow->tree->result)
    trial->result = value_load(f->result, &result);
}

static void give_up(ft_program *program) {
  ft_context *ctx = ft_program_context(program);
  cr_assert_fail("%s\n%s", ft_program_text(program), ft_error_message(ctx));
}

void check_graphs(ft_program *program, const char *sizes) {
  cr_assert(program);
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, give_up(program));
  Random random = {1};
  for (int form = 0; form < 4; form++) {
    bool simplify = form & 1, structured = form & 2;
    SCRATCH(arena, ctx);
    ft_dataflow *flow =
        dataflow_new(arena, program, (ft_dataflow_options){.simplify = simplify}, structured);
    graph_validate(flow->tree, flow->graph);
    for (const char *at = sizes; at; at = strchr(at, ';'), at = at ? at + 1 : NULL) {
      SCRATCH(a, ctx);
      Trial *expected = trial_new(a, program->original, &random, at, 9);
      Trial *actual = trial_copy(a, expected);
      expected->result = interpret(ctx, program->original, expected->args, NULL);
      execute(flow, actual, &random);
      const char *problem = trial_compare(a, expected, actual, program->fp);
      if (problem)
        fail(ctx, FT_INVALID, "%s, at %s%s%s", problem, at, simplify ? ", simplified" : "",
             structured ? ", structured" : "");
    }
  }
}

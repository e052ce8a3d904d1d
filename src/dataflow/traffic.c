// The figures of each loop for given sizes: its memlets, beside what the cost model counts.
#include "ast/walk.h"
#include "cost/summary.h"
#include "dataflow/graph.h"

#include <math.h>

typedef struct {
  ft_dataflow *flow;
  Scenario scenario;
  const SummaryTree *tree;
  LIST(const ft_traffic *) views;
} Viewer;

static void count_op(ft_traffic *counts, Op op, Type type) {
  OpClass op_class = op_info(op)->op_class;
  bool computes =
      op_class == CLASS_ARITHMETIC || op_class == CLASS_EXACT_MATH || op_class == CLASS_MATH;
  int count = !computes || !type_is_float(type) ? 0 : op == FT_OP_FMA ? 2 : 1;
  counts->float_ops += count;
  counts->double_ops += type == FT_F64 ? count : 0;
  counts->integer_ops += (computes || op_class == CLASS_INTEGER) && type_is_integer(type);
}

// Integer arithmetic counts only on data: not in a subscript, nor on sizes and iterators alone.
static void count_ops(ft_traffic *counts, Expr *e) {
  double integer_ops = counts->integer_ops;
  if (e->kind == EXPR_OP)
    count_op(counts, e->op, e->type);
  EACH (arg, e->args)
    count_ops(counts, arg);
  if (e->kind == EXPR_LOAD || !expr_reads_memory(e))
    counts->integer_ops = integer_ops;
}

static bool count_load(void *counts, Expr *e) {
  if (e->kind == EXPR_LOAD && e->var->rank)
    ((ft_traffic *)counts)->accessed_bytes += (double)ft_type_size(e->type);
  return true;
}

static void add_operations(ft_traffic *view, Stmt *s, double times) {
  ft_traffic once = {0};
  walk_own_exprs(&(Walker){.expr = count_load, .data = &once}, s);
  if (stmt_is_write(s) && s->var->rank)
    once.accessed_bytes += (double)ft_type_size(s->var->type) * (s->kind == FT_STMT_STORE ? 1 : 2);
  if (s->value)
    count_ops(&once, s->value);
  if (s->kind == FT_STMT_REDUCE_TO)
    count_op(&once, s->op, s->value->type);
  view->float_ops += times * once.float_ops;
  view->double_ops += times * once.double_ops;
  view->integer_ops += times * once.integer_ops;
  view->accessed_bytes += times * once.accessed_bytes;
}

static const ft_memlet *const *view_arrays(ft_dataflow *flow, MemletList list, int *count) {
  const ft_memlet **views = NEW_ARRAY(flow->arena, const ft_memlet *, list.count);
  EACH (m, list)
    if (m->data->shape.count)
      views[(*count)++] = view_memlet(flow, m);
  return views;
}

static void add_view(Viewer *v, const Item *item, int depth) {
  const Summary *loop = summary_in(&v->scenario, v->tree, item->stmt);
  if (!loop)
    return;
  ft_traffic *view =
      MAKE(v->flow->arena, ft_traffic, item->stmt->tag->id, depth, item->kind == ITEM_MAP,
           .is_rough = loop->is_rough, .entries = loop->entries,
           .footprint_bytes = summary_footprint(loop, NULL, false));
  for (int cache = 0; cache < FT_CACHE_LEVELS; cache++)
    view->moved_bytes[cache] = loop->cost.cold_bytes[cache];
  EACH (s, loop->path)
    view->is_threaded |= s->marks.parallel != 0;
  EACH (s, stmts_flatten(v->scenario.arena, STMTS(loop->stmt))) {
    view->is_threaded |= s->marks.parallel != 0;
    add_operations(view, s, s == loop->stmt ? 0 : summary_executions(v->tree, s));
  }
  view->reads = view_arrays(v->flow, item->reads, &view->read_count);
  view->writes = view_arrays(v->flow, item->writes, &view->write_count);
  PUSH(v->flow->arena, v->views, view);
}

static void add_views(Viewer *v, ItemList list, int depth) {
  EACH (item, list) {
    bool is_loop = item->kind == ITEM_MAP || item->kind == ITEM_FOR || item->kind == ITEM_WHILE;
    if (is_loop)
      add_view(v, item, depth);
    add_views(v, item->body, depth + is_loop);
    add_views(v, item->orelse, depth + is_loop);
  }
}

const ft_traffic *const *ft_dataflow_traffic(ft_dataflow *dataflow, const ft_value *args,
                                             const ft_target *target) {
  if (!dataflow)
    return NULL;
  ft_context *ctx = arena_context(dataflow->arena);
  GUARD(ctx, NULL);
  Tree *t = dataflow->tree;
  if (t->func->params.count)
    REQUIRE(ctx, args);
  SCRATCH(a, ctx);
  Func *f = dataflow->program->func;
  Viewer v = {dataflow,
              scenario_new(a, f, target ? target : target_host(ctx), dataflow->program->fp, 1)};
  scenario_take_arguments(&v.scenario, args);
  cost_of(&v.scenario, f->root);
  v.tree = summarize(&v.scenario, f->root);
  ItemList items = t->items;
  EACH (item, t->items)
    items = item->is_entry_test ? item->body : items;
  Item root = {ITEM_LIBRARY, f->root, t->facts, .body = items};
  items_summarize(t, items, t->facts, NULL, &root.reads, &root.writes);
  add_view(&v, &root, 0);
  add_views(&v, items, 1);
  PUSH(dataflow->arena, v.views, NULL);
  return v.views.at;
}

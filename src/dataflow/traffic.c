// What the memlets of each loop come to for given sizes. The tree is run without its data, and a
// loop whose trips differ is run at a few evenly spaced ones, which stand for the others.
//
// A cache that holds one trip of a loop is taken to keep what the trips share, so the loop moves
// its footprint once. Otherwise every trip moves its own.
#include "dataflow/graph.h"
#include "support/number.h"
#include "target/target.h"

#include <math.h>

// About how many times the innermost body is visited, and the most trips that one loop samples.
enum { MAX_VISITS = 5000, MAX_SAMPLES = 32 };

// A loop, or the whole kernel.
typedef struct {
  ft_traffic view;
  MemletList all, writes; // of one execution
  MemletList trip;        // all, of one trip
  DataList locals;        // the arrays that a map declares, which its memlets leave out
  bool varies;            // its trips differ in the work that they do
  int height;             // the most loops that vary in a chain from here inward
} Nest;

// Of one execution of a list.
typedef struct {
  double float_ops, double_ops, integer_ops, accessed, moved[FT_CACHE_LEVELS];
  double local_bytes;
  bool is_rough;
} Cost;

typedef struct {
  double bytes, lines, written_lines; // all in bytes
} Size;

typedef struct {
  ft_dataflow *flow;
  Arena *arena;
  Target *target;
  Map values;   // of the symbols that have one
  Map nests;    // by their loops
  Map streamed; // the data that is written past the caches, and so not read first
  LIST(const ft_traffic *) views;
  const Item *jump; // the label that is being skipped to
} Estimator;

// NaN if it depends on data.
static double value_of(const Estimator *s, Expr *e) {
  if (!e || e->kind == EXPR_LOAD)
    return NAN;
  if (e->kind == EXPR_CONST)
    return (double)e->value.i;
  if (e->kind == EXPR_SYMBOL) {
    const double *value = map_get(&s->values, e->var);
    return value ? *value : NAN;
  }
  double x = value_of(s, e->args.at[0]), y = e->args.count > 1 ? value_of(s, e->args.at[1]) : 0;
  Value result;
  if (isnan(x) || isnan(y))
    return NAN;
  if (e->op == FT_OP_CAST || e->op == FT_OP_FIT)
    return x;
  if (e->op == FT_OP_MUL)
    return x * y;
  if (fabs(x) > 0x1p61 || fabs(y) > 0x1p61)
    return NAN;
  op_apply(e->op, e->args.at[0]->type, (Value[]){{.i = (int64_t)x}, {.i = (int64_t)y}}, &result);
  return (double)result.i;
}

static void set_value(Estimator *s, Var *symbol, double value) {
  if (!map_get(&s->values, symbol))
    map_put(s->arena, &s->values, symbol, NEW(s->arena, double));
  *(double *)map_get(&s->values, symbol) = value;
}

static double length_of(const Estimator *s, Range range) {
  double span = value_of(s, range.last) - value_of(s, range.first) + 1;
  return span < 0 ? 0 : ceil(span / (double)range.step);
}

// The cells of the box, or the accesses if they are fewer; and the cache lines that they lie in.
static Size memlet_size(const Estimator *s, Memlet *m) {
  double cell = (double)ft_type_size(m->data->var->type), line = (double)s->target->cache_line;
  double cells = 1, lines = cell, pitch = cell; // `lines` is a gapless run while it fills `pitch`
  for (int d = m->data->shape.count - 1; d >= 0; d--) {
    double length = length_of(s, m->subset[d]), stride = value_of(s, m->data->strides.at[d]);
    double gap = fabs(stride) * cell * (double)m->subset[d].step;
    cells *= length;
    lines = gap <= fmax(pitch, line) ? lines + (length - 1) * gap : fmax(lines, line) * length;
    pitch = gap <= fmax(pitch, line) ? lines : 0;
  }
  cells = fmin(cells, value_of(s, m->volume));
  if (!(cells > 0))
    return (Size){0};
  return (Size){cells * cell, isnan(lines) ? cells * cell : fmin(fmax(lines, line), cells * line)};
}

static Size footprint(const Estimator *s, MemletList all, MemletList writes) {
  Size total = {0};
  EACH (m, all) {
    Size size = m->data->shape.count ? memlet_size(s, m) : (Size){0};
    total.bytes += size.bytes;
    total.lines += size.lines;
  }
  EACH (m, writes)
    if (m->data->shape.count && !map_get(&s->streamed, m->data))
      total.written_lines += memlet_size(s, m).lines;
  return total;
}

static void add_cost(Cost *sum, Cost more, double times) {
  sum->float_ops += times * more.float_ops;
  sum->double_ops += times * more.double_ops;
  sum->integer_ops += times * more.integer_ops;
  sum->accessed += times * more.accessed;
  for (int level = 0; level < FT_CACHE_LEVELS; level++)
    sum->moved[level] += times * more.moved[level];
  sum->local_bytes = fmax(sum->local_bytes, more.local_bytes);
  sum->is_rough |= more.is_rough;
}

static void count_op(Cost *cost, Op op, Type type) {
  OpClass op_class = op_info(op)->op_class;
  bool computes =
      op_class == CLASS_ARITHMETIC || op_class == CLASS_EXACT_MATH || op_class == CLASS_MATH;
  int count = !computes || !type_is_float(type) ? 0 : op == FT_OP_FMA ? 2 : 1;
  cost->float_ops += count;
  cost->double_ops += type == FT_F64 ? count : 0;
  cost->integer_ops += (computes || op_class == CLASS_INTEGER) && type_is_integer(type);
}

// Integer arithmetic counts only on data: not in a subscript, nor on sizes and iterators alone.
static void count_ops(Cost *cost, Expr *e) {
  double integer_ops = cost->integer_ops;
  if (e->kind == EXPR_OP)
    count_op(cost, e->op, e->type);
  EACH (arg, e->args)
    count_ops(cost, arg);
  if (e->kind == EXPR_LOAD || !expr_reads_memory(e))
    cost->integer_ops = integer_ops;
}

// An access that shares its cache line with no other moves all of it, and a write does so twice.
static void count_accesses(const Estimator *s, Cost *cost, MemletList list, int moves) {
  EACH (m, list) {
    if (!m->data->shape.count)
      continue;
    cost->accessed += (double)ft_type_size(m->data->var->type) * (m->reduction ? 2 : 1);
    for (int level = 0; level < FT_CACHE_LEVELS; level++)
      cost->moved[level] += (double)(moves * s->target->cache_line);
  }
}

static Cost tasklet_cost(const Estimator *s, const Item *item) {
  Cost cost = {0};
  count_accesses(s, &cost, item->reads, 1);
  count_accesses(s, &cost, item->writes, 2);
  if (item->value)
    count_ops(&cost, item->value);
  if (item->reduction)
    count_op(&cost, item->reduction, item->value->type);
  return cost;
}

// How often a list is executed in the call, and how many visits its loops may spend on samples.
typedef struct {
  double entries, visits;
} Share;

static Cost list_cost(Estimator *s, ItemList list, Share share);

// `trips` is the sum over the trips, of which the largest touches `trip_lines`.
static Cost record(Estimator *s, Nest *nest, Cost trips, double trip_lines, double entries) {
  const int64_t caches[] = {s->target->l1_bytes, s->target->l2_bytes, s->target->l3_bytes};
  Size size = footprint(s, nest->all, nest->writes);
  double once = size.lines + size.written_lines + 2 * trips.local_bytes;
  ft_traffic *view = &nest->view;
  for (int level = 0; level < FT_CACHE_LEVELS; level++) {
    double *moved = &trips.moved[level];
    if (trip_lines + trips.local_bytes <= (double)caches[level] && size.bytes > 0)
      *moved = trips.is_rough ? once : fmin(*moved, once);
    else if (trips.is_rough)
      *moved = fmax(*moved, once);
    view->moved_bytes[level] += entries * *moved;
  }
  view->entries += entries;
  view->float_ops += entries * trips.float_ops;
  view->double_ops += entries * trips.double_ops;
  view->integer_ops += entries * trips.integer_ops;
  view->accessed_bytes += entries * trips.accessed;
  view->footprint_bytes = fmax(view->footprint_bytes, size.bytes + trips.local_bytes);
  view->is_rough |= trips.is_rough;
  return trips;
}

static double local_bytes(const Estimator *s, const Nest *nest) {
  double total = 0;
  EACH (data, nest->locals) {
    double bytes = (double)ft_type_size(data->var->type);
    EACH (extent, data->shape)
      bytes *= value_of(s, extent);
    total += fmax(bytes, 0);
  }
  return total;
}

// The first trip that a sample stands for. The first and the last trip stand for themselves.
static double stratum(double trips, int samples, int sample) {
  if (sample == 0 || sample == samples)
    return sample ? trips : 0;
  return samples < 3 ? 1 : 1 + floor((trips - 2) * (sample - 1) / (samples - 2));
}

static Cost loop_cost(Estimator *s, const Item *loop, Share share) {
  Nest *nest = map_get(&s->nests, loop);
  double trips = loop->symbol ? length_of(s, loop->range) : NAN, trip_lines = 0;
  Cost sum = {.is_rough = isnan(trips)};
  trips = isnan(trips) ? 1 : trips;
  double wanted = fmin(fmax(pow(share.visits, 1 / fmax(nest->height, 1)), 3), MAX_SAMPLES);
  int samples = (int)fmin(trips, nest->varies && share.visits >= 3 ? wanted : 1);
  for (int sample = 0; sample < samples; sample++) {
    double first = stratum(trips, samples, sample), end = stratum(trips, samples, sample + 1);
    // Of two middle trips, samples take the earlier and the later in turn.
    double middle = floor((first + end - sample % 2) / 2);
    if (loop->symbol)
      set_value(s, loop->symbol->var,
                value_of(s, loop->range.first) + middle * (double)loop->range.step);
    Cost trip =
        list_cost(s, loop->body, (Share){share.entries * (end - first), share.visits / samples});
    trip.local_bytes += local_bytes(s, nest);
    add_cost(&sum, trip, end - first);
    trip_lines = fmax(trip_lines, footprint(s, nest->trip, (MemletList){0}).lines);
  }
  return record(s, nest, sum, trip_lines, share.entries);
}

static Cost branch_cost(Estimator *s, const Item *branch, Share share) {
  double truth = value_of(s, branch->value);
  if (!isnan(truth))
    return list_cost(s, truth != 0 ? branch->body : branch->orelse, share);
  double chance = branch->orelse.count ? 0.5 : 1;
  Cost cost = {.is_rough = true};
  share.entries *= chance;
  add_cost(&cost, list_cost(s, branch->body, share), chance);
  s->jump = NULL;
  add_cost(&cost, list_cost(s, branch->orelse, share), chance);
  s->jump = NULL;
  return cost;
}

static Cost list_cost(Estimator *s, ItemList list, Share share) {
  Cost sum = {0};
  EACH (item, list) {
    if (s->jump && s->jump != item)
      continue;
    s->jump = item->kind == ITEM_GOTO ? item->label : NULL;
    if (item->kind == ITEM_TASKLET)
      add_cost(&sum, tasklet_cost(s, item), 1);
    else if (item->kind == ITEM_IF)
      add_cost(&sum, branch_cost(s, item, share), 1);
    else if (map_get(&s->nests, item))
      add_cost(&sum, loop_cost(s, item, share), 1);
    else
      add_cost(&sum, list_cost(s, item->body, share), 1);
  }
  return sum;
}

static MemletList both(Arena *a, Facts *facts, MemletList reads, MemletList writes) {
  MemletList all = {0};
  EACH (m, reads)
    memlets_merge(a, facts, &all, m);
  EACH (m, writes)
    memlets_merge(a, facts, &all, m);
  return all;
}

static const ft_memlet *const *view_arrays(ft_dataflow *flow, MemletList list, int *count) {
  const ft_memlet **views = NEW_ARRAY(flow->arena, const ft_memlet *, list.count);
  EACH (m, list)
    if (m->data->shape.count)
      views[(*count)++] = view_memlet(flow, m);
  return views;
}

static Nest *add_nest(Estimator *s, const Item *item, int depth) {
  Nest *nest = MAKE(s->flow->arena, Nest, {item->stmt->tag->id, depth, item->kind == ITEM_MAP},
                    both(s->arena, item->facts, item->reads, item->writes), item->writes);
  nest->view.reads = view_arrays(s->flow, item->reads, &nest->view.read_count);
  nest->view.writes = view_arrays(s->flow, item->writes, &nest->view.write_count);
  map_put(s->arena, &s->nests, item, nest);
  PUSH(s->flow->arena, s->views, &nest->view);
  return nest;
}

static void describe_trip(Estimator *s, const Item *loop, Nest *nest) {
  Facts *facts = facts_in_item(s->arena, loop);
  MemletList reads = {0}, writes = {0};
  items_summarize(s->flow->tree, loop->body, facts, loop, &reads, &writes);
  nest->trip = both(s->arena, facts, reads, writes);
  EACH (data, s->flow->tree->data)
    if (data->home == loop && data->shape.count)
      PUSH(s->arena, nest->locals, data);
  EACH (item, items_flatten(s->arena, loop->symbol ? loop->body : (ItemList){0})) {
    Expr *condition = item->kind == ITEM_IF ? item->value : NULL;
    Expr *length = range_length(s->arena, item->facts, item->range);
    nest->varies |= exprs_use(EXPRS(length, condition), loop->symbol->var);
  }
}

static void add_nests(Estimator *s, ItemList list, Nest *outer, bool in_threads) {
  EACH (item, list) {
    if (item->kind != ITEM_MAP && item->kind != ITEM_FOR && item->kind != ITEM_WHILE) {
      add_nests(s, item->body, outer, in_threads);
      add_nests(s, item->orelse, outer, in_threads);
      continue;
    }
    Nest *nest = add_nest(s, item, outer->view.depth + 1);
    describe_trip(s, item, nest);
    nest->view.is_threaded = in_threads || item->stmt->marks.parallel;
    add_nests(s, item->body, nest, nest->view.is_threaded);
    nest->height += nest->varies;
    outer->height = (int)max64(outer->height, nest->height);
    outer->view.is_threaded |= nest->view.is_threaded;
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
  Estimator s = {dataflow, a, target ? target : target_host(ctx)};
  for (int i = 0; i < t->func->params.count; i++)
    if (type_is_integer(t->func->params.at[i].var->type))
      set_value(&s, t->func->params.at[i].var, (double)args[i].i);
  ItemList items = t->items;
  EACH (item, t->items)
    items = item->is_entry_test ? item->body : items;
  EACH (item, items_flatten(a, items))
    if (item->target && item->stmt->streaming)
      map_put(a, &s.streamed, item->target, item);
  Item root = {ITEM_LIBRARY, t->func->root, t->facts};
  items_summarize(t, items, t->facts, NULL, &root.reads, &root.writes);
  Nest *whole = add_nest(&s, &root, 0);
  add_nests(&s, items, whole, false);
  record(&s, whole, list_cost(&s, items, (Share){1, MAX_VISITS}),
         footprint(&s, whole->all, (MemletList){0}).lines, 1);
  PUSH(dataflow->arena, s.views, NULL);
  return s.views.at;
}

// What the memlets of each loop come to for given sizes. The tree is run without its data, and a
// loop whose trips differ is run at a few evenly spaced ones, which stand for the others.
//
// A cache that holds one trip of a loop is taken to keep what the trips share, so the loop moves
// its footprint once. Otherwise every trip moves its own.
#include "dataflow/graph.h"
#include "dataflow/measure.h"
#include "support/number.h"
#include "target/target.h"

#include <math.h>

// About how many times the innermost body is visited, and the most trips that one loop samples.
enum { MAX_VISITS = 5000, MAX_SAMPLES = 32 };

// A loop, or the whole kernel.
typedef struct {
  ft_traffic view;
  MemletList all, writes; // of one execution; the second leaves out streaming stores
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
  ft_dataflow *flow;
  Arena *arena;
  Target *target;
  Measure measure;
  Map accesses; // for items_accesses
  Map nests;    // by their loops
  Map streamed; // the data that is written past the caches, and so not read first
  LIST(const ft_traffic *) views;
  const Item *jump; // the label that is being skipped to
} Estimator;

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
  double all_entries; // those of the other samples too
} Share;

static Cost list_cost(Estimator *s, ItemList list, Share share);

// `trips` is the sum over the trips, of which the largest touches `trip_lines`.
static Cost record(Estimator *s, Nest *nest, Cost trips, double trip_lines, double entries,
                   double unknown) {
  const int64_t caches[] = {s->target->l1_bytes, s->target->l2_bytes, s->target->l3_bytes};
  Size size = measure_memlets(&s->measure, nest->all, unknown);
  double once = size.lines + measure_memlets(&s->measure, nest->writes, unknown).lines +
                2 * trips.local_bytes;
  ft_traffic *view = &nest->view;
  for (int level = 0; level < FT_CACHE_LEVELS; level++) {
    double *moved = &trips.moved[level];
    if (trip_lines + trips.local_bytes <= (double)caches[level] && size.bytes > 0)
      *moved = fmin(*moved, once);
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
      bytes *= measure_value(&s->measure, extent);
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

// A loop whose bounds are data, as over a sparse row, is taken to pass once in all over the
// shortest array that it indexes; or else to make one trip.
static double likely_trips(const Estimator *s, const Item *loop, const Nest *nest, Share share) {
  double cells = NAN;
  EACH (m, loop->symbol ? nest->trip : (MemletList){0})
    if (m->subset[0].first && expr_is_symbol(m->subset[0].first, loop->symbol->var))
      cells = fmin(cells, measure_value(&s->measure, m->data->shape.at[0]));
  return fmax(round(cells / share.all_entries), 1);
}

static Cost loop_cost(Estimator *s, const Item *loop, Share share) {
  Nest *nest = map_get(&s->nests, loop);
  double trips = loop->symbol ? measure_length(&s->measure, loop->range) : NAN, trip_lines = 0;
  Cost sum = {.is_rough = isnan(trips)};
  double unknown = isnan(trips) ? likely_trips(s, loop, nest, share) : NAN;
  trips = isnan(trips) ? unknown : trips;
  double wanted = fmin(fmax(pow(share.visits, 1 / fmax(nest->height, 1)), 3), MAX_SAMPLES);
  int samples = (int)fmin(trips, nest->varies && share.visits >= 3 ? wanted : 1);
  for (int sample = 0; sample < samples; sample++) {
    double first = stratum(trips, samples, sample), end = stratum(trips, samples, sample + 1);
    // Of two middle trips, samples take the earlier and the later in turn.
    double middle = floor((first + end - sample % 2) / 2);
    if (loop->symbol)
      measure_set(&s->measure, loop->symbol->var,
                  measure_value(&s->measure, loop->range.first) +
                      middle * (double)loop->range.step);
    Share inner = {share.entries * (end - first), share.visits / samples,
                   share.all_entries * trips};
    Cost trip = list_cost(s, loop->body, inner);
    trip.local_bytes += local_bytes(s, nest);
    add_cost(&sum, trip, end - first);
    // A subscript that is data widens its box to the whole array, but a trip touches less.
    double lines = measure_memlets(&s->measure, nest->trip, NAN).lines;
    trip_lines = fmax(trip_lines, fmin(lines, trip.moved[FT_CACHE_LEVELS - 1]));
  }
  return record(s, nest, sum, trip_lines, share.entries, unknown);
}

static Cost branch_cost(Estimator *s, const Item *branch, Share share) {
  double truth = measure_value(&s->measure, branch->value);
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

// Gives the reads and the writes together.
static MemletList accesses(Estimator *s, ItemList list, Facts *facts, const Item *scope,
                           MemletList *cached_writes) {
  Tree *t = s->flow->tree;
  MemletList all = items_accesses(t, list, facts, scope, false, &s->accesses);
  EACH (m, items_accesses(t, list, facts, scope, true, &s->accesses)) {
    PUSH(s->arena, all, m);
    if (cached_writes && !map_get(&s->streamed, m->data))
      PUSH(s->arena, *cached_writes, m);
  }
  return all;
}

static const ft_memlet *const *view_arrays(ft_dataflow *flow, MemletList list, int *count) {
  const ft_memlet **views = NEW_ARRAY(flow->arena, const ft_memlet *, list.count);
  EACH (m, list)
    if (m->data->shape.count)
      views[(*count)++] = view_memlet(flow, m);
  return views;
}

static Nest *add_nest(Estimator *s, Item *item, int depth) {
  Nest *nest = MAKE(s->flow->arena, Nest, {item->stmt->tag->id, depth, item->kind == ITEM_MAP});
  nest->all =
      accesses(s, depth ? (ItemList){&item, 1} : item->body, item->facts, NULL, &nest->writes);
  nest->view.reads = view_arrays(s->flow, item->reads, &nest->view.read_count);
  nest->view.writes = view_arrays(s->flow, item->writes, &nest->view.write_count);
  map_put(s->arena, &s->nests, item, nest);
  PUSH(s->flow->arena, s->views, &nest->view);
  return nest;
}

static void describe_trip(Estimator *s, const Item *loop, Nest *nest) {
  nest->trip = accesses(s, loop->body, facts_in_item(s->arena, loop), loop, NULL);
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

static void note_leaves(Estimator *s, ItemList items) {
  EACH (item, items_flatten(s->arena, items)) {
    if (item->kind != ITEM_TASKLET)
      continue;
    if (item->target && item->stmt->streaming)
      map_put(s->arena, &s->streamed, item->target, item);
    EACH (m, item->reads)
      measure_note_access(&s->measure, m);
    EACH (m, item->writes)
      measure_note_access(&s->measure, m);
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
  s.measure = (Measure){a, (double)s.target->cache_line};
  for (int i = 0; i < t->func->params.count; i++)
    if (type_is_integer(t->func->params.at[i].var->type))
      measure_set(&s.measure, t->func->params.at[i].var, (double)args[i].i);
  ItemList items = t->items;
  EACH (item, t->items)
    items = item->is_entry_test ? item->body : items;
  note_leaves(&s, items);
  Item root = {ITEM_LIBRARY, t->func->root, t->facts, .body = items};
  items_summarize(t, items, t->facts, NULL, &root.reads, &root.writes);
  Nest *whole = add_nest(&s, &root, 0);
  add_nests(&s, items, whole, false);
  record(&s, whole, list_cost(&s, items, (Share){1, MAX_VISITS, 1}),
         measure_memlets(&s.measure, whole->all, NAN).lines, 1, NAN);
  PUSH(dataflow->arena, s.views, NULL);
  return s.views.at;
}

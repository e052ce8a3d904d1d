// The search for a nest's plan. For each choice of vector loop and of unrolled loop it takes the
// best shapes of register tile, and tries a few orders and cache tiles around each.
//
// Loops that carry a dependence keep their order, and none is moved across a serial one except into
// the register tile. So nearly every plan is legal, and the steps refuse the rest.
#include "autosched/memory_bound.h"
#include "autosched/tile/tile.h"
#include "cost/core.h"
#include "cost/threads.h"

#include <math.h>
#include <string.h>

enum {
  MAX_STREAMS = 48,
  MAX_WIDTH = 256,
  SMALLEST_SQUARE = 32,
  LARGEST_SQUARE = 256,
  ROWS_AT_ONCE = 8,
  STORE_WEIGHT = 4,
  FEW_THREADS = 4,
  AMPLE_PIECES = 4 // for each thread
};

typedef struct {
  const Auto *au;
  const Nest *nest;
  int first;   // the outermost loop that may be touched
  int movable; // the outermost that may change places, other than by its part in the register tile
  Plan best;   // for the present choice of loops
  Plan still;  // likewise, among those that keep the order of the outer loops
  double store_weight; // against a load's, in ordering the loops
} Search;

typedef struct {
  int count, at[MAX_NEST_LOOPS];
} Order;

static bool is_free(const Nest *nest, int l) {
  return nest->loops[l].kind == LOOP_FREE;
}

static void lay_out(const Search *search, Plan *plan, const Order *order, int hoist) {
  for (int i = 0; i < order->count; i++)
    plan->order[i] = order->at[i];
  plan->hoist = hoist;
  plan_lay_out(search->nest, plan);
}

// Bounds that come from memory cannot be turned around.
static bool respects_bounds(const Nest *nest, const Plan *plan) {
  LoopSet entered = 0;
  for (int level = 0; level < plan->count; level++) {
    Level l = plan->levels[level];
    if (nest->loops[l.loop].bounds_load && nest->loops[l.loop].bounds & ~entered)
      return false;
    if (l.step == 1)
      entered |= 1U << l.loop;
  }
  return true;
}

static double consider(Search *search, Plan plan, const Order *order, int hoist) {
  lay_out(search, &plan, order, hoist);
  if (!respects_bounds(search->nest, &plan))
    return INFINITY;
  plan_cost(auto_scenario(search->au), search->nest, &plan);
  bool still = true;
  for (int level = 1; level < plan.count; level++)
    still &= plan.levels[level - 1].loop < plan.levels[level].loop;
  if (plan.cycles < search->best.cycles)
    search->best = plan;
  if (still && plan.cycles < search->still.cycles)
    search->still = plan;
  return plan.cycles;
}

// Equal pieces of at most `most` trips, in a number that the threads can share.
static int64_t even_block(const Search *search, const Plan *plan, int l, double most) {
  const NestLoop *loop = &search->nest->loops[l];
  double tile = plan_tile(plan, l), pieces = ceil(loop->trips / fmax(most, tile));
  if (is_free(search->nest, l) && l == plan->vector && pieces > 1)
    pieces = ceil(pieces / search->au->threads) * search->au->threads;
  return (int64_t)(ceil(loop->trips / pieces / tile) * tile);
}

static bool can_cut_sums(const Nest *nest) {
  EACH (sum, nest->sums)
    if (sum.stays_whole)
      return false;
  return true;
}

static int longest_reduction(const Search *search) {
  int best = -1;
  for (int l = search->nest->count - 1; l >= search->movable; l--)
    if (search->nest->loops[l].kind == LOOP_REDUCES &&
        (best < 0 || search->nest->loops[l].trips >= search->nest->loops[best].trips))
      best = l;
  return best;
}

// The bytes that one more trip of the vector loop adds to what the tiles of other rows use again.
static double panel_bytes(const Search *search, const Plan *plan) {
  const Nest *nest = search->nest;
  double total = 0;
  EACH (stream, nest->streams) {
    double bytes = has_loop(stream.varies, plan->vector) && !has_loop(stream.varies, plan->unrolled)
                       ? (double)ft_type_size(stream.var->type)
                       : 0;
    for (int l = search->movable; l < nest->count; l++)
      if (!is_free(nest, l) && has_loop(stream.varies, l))
        bytes *= plan->blocks[l] ? (double)plan->blocks[l] : nest->loops[l].trips;
    total += bytes;
  }
  return fmax(total, 4);
}

// Where the panels are too few for the threads, the rows are cut too, and threads share the pieces.
static void consider_row_blocks(Search *search, Plan plan, const Order *order, int hoist) {
  const Nest *nest = search->nest;
  int u = plan.unrolled, threads = most_threads(auto_scenario(search->au));
  // The start of a sum that is cut would come between the loops that threads must share.
  int k = longest_reduction(search);
  // Alone, the cut moves no loop past another.
  if (u >= search->first && !plan.blocks[plan.vector] && (k < 0 || !plan.blocks[k]) &&
      order->at[u] == u)
    hoist = u;
  if (u < hoist || !is_free(nest, u) || (k > 0 && plan.blocks[k] && nest->loops[k - 1].has_others))
    return;
  double panels = plan.blocks[plan.vector]
                      ? ceil(nest->loops[plan.vector].trips / (double)plan.blocks[plan.vector])
                      : 1;
  for (int pieces = 2;
       pieces <= threads && panels * pieces <= AMPLE_PIECES * threads && threads > FEW_THREADS;
       pieces *= 2) {
    plan.blocks[u] = (int64_t)ceil(nest->loops[u].trips / pieces / plan.rows) * plan.rows;
    if (plan.blocks[u] > plan.rows)
      consider(search, plan, order, hoist);
  }
}

static void consider_panels(Search *search, Plan plan, const Order *order, int hoist) {
  const NestLoop *lanes = &search->nest->loops[plan.vector];
  double most = (double)search->au->target->l2_bytes / 2 / panel_bytes(search, &plan);
  for (int shrink = 1; shrink <= 4; shrink *= 2) {
    int64_t block = even_block(search, &plan, plan.vector, fmin(most, lanes->trips) / shrink);
    plan.blocks[plan.vector] = (double)block < lanes->trips || !lanes->is_known ? block : 0;
    consider(search, plan, order, hoist);
    consider_row_blocks(search, plan, order, hoist);
  }
}

// Cutting a reduction is possible only if the sums are cells of an array, or can be made so.
static void consider_blocks(Search *search, Plan plan, const Order *order, int hoist) {
  const Nest *nest = search->nest;
  int v = plan.vector, k = longest_reduction(search);
  if (v < hoist || !is_free(nest, v))
    return;
  consider_panels(search, plan, order, hoist);
  // A loop outside the cache tiles has no place for a cut of its own.
  if (k >= hoist && !nest->loops[k].bounds_load && can_cut_sums(nest)) {
    int64_t depths[] = {even_block(search, &plan, k, 2048.0 / (double)ft_type_size(nest->type)),
                        ROWS_AT_ONCE};
    for (int i = 0; i < COUNT_OF(depths); i++) {
      Plan deep = plan;
      deep.blocks[k] = depths[i];
      if ((double)depths[i] < nest->loops[k].trips) {
        consider(search, deep, order, hoist);
        consider_panels(search, deep, order, hoist);
      }
    }
  }
  // Square tiles, for streams that are dense along different loops.
  for (int l = hoist; l < nest->count && k < 0; l++) {
    for (int side = SMALLEST_SQUARE; side <= LARGEST_SQUARE && l != v && is_free(nest, l);
         side *= 2) {
      if (side % plan_tile(&plan, l) || nest->loops[l].trips <= side)
        continue;
      Plan square = plan;
      square.blocks[l] = side;
      consider(search, square, order, hoist);
      square.blocks[v] = side;
      if (side % plan_tile(&plan, v) == 0)
        consider(search, square, order, hoist);
    }
  }
}

// Free loops go outside the others, and the further out the more they move the written arrays.
static double outwardness(const Search *search, const Plan *plan, int l) {
  const Nest *nest = search->nest;
  if (!is_free(nest, l))
    return l == plan->vector ? -MAX_NEST_LOOPS - 1 : -l - 1;
  double reach = 0;
  EACH (stream, nest->streams) {
    double stride = fabs(stream_stride(&stream, l));
    reach += (isnan(stride) ? 1024 : stride) * (stream.stores ? search->store_weight : 1);
  }
  return reach;
}

static Order source_order(const Nest *nest) {
  Order order = {nest->count};
  for (int l = 0; l < nest->count; l++)
    order.at[l] = l;
  return order;
}

static Order sorted_order(const Search *search, const Plan *plan, int from) {
  Order order = source_order(search->nest);
  for (int i = from + 1; i < order.count; i++)
    for (int k = i; k > from && outwardness(search, plan, order.at[k]) >
                                    outwardness(search, plan, order.at[k - 1]);
         k--) {
      int l = order.at[k];
      order.at[k] = order.at[k - 1];
      order.at[k - 1] = l;
    }
  return order;
}

// The same order, with a free loop moved to be the innermost of the free ones.
static Order with_innermost(const Nest *nest, Order order, int l) {
  for (int i = 0; i + 1 < order.count; i++)
    if (order.at[i] == l && is_free(nest, order.at[i + 1])) {
      order.at[i] = order.at[i + 1];
      order.at[i + 1] = l;
    }
  return order;
}

// A recurrence that never crosses the vector loop can run whole on one strip of it at a time.
static void consider_strips(Search *search, Plan plan) {
  const NestLoop *lanes = &search->nest->loops[plan.vector];
  int hoist = lanes->free_from > search->first ? lanes->free_from : search->first;
  while (hoist < search->movable && search->nest->loops[hoist].kind != LOOP_SERIAL)
    hoist++;
  if (plan.vector < search->movable || hoist >= search->movable)
    return;
  Order order = sorted_order(search, &plan, search->movable);
  for (double most = lanes->trips / 2; most >= plan_tile(&plan, plan.vector) / 4.0; most /= 4) {
    plan.blocks[plan.vector] = even_block(search, &plan, plan.vector, most);
    consider(search, plan, &order, hoist);
  }
}

static void consider_weighted_orders(Search *search, Plan plan) {
  const Nest *nest = search->nest;
  Order source = source_order(nest);
  consider(search, plan, &source, -1);
  if (plan.vector >= 0)
    consider_strips(search, plan);
  for (int from = nest->count - 2; from >= search->movable; from--) {
    Order order = sorted_order(search, &plan, from);
    // Batch loops, which no stream is the same along, stay outside the cache tiles.
    int hoist = from;
    while (hoist < nest->count - 1 && hoist != plan.vector && hoist != plan.unrolled &&
           order.at[hoist] == hoist && hoist < nest->count - 3)
      hoist++;
    if (from > search->movable && !nest->loops[from - 1].has_others && !nest->loops[from].bounds)
      continue;
    consider(search, plan, &order, -1);
    consider_blocks(search, plan, &order, hoist);
    if (hoist > from)
      consider_blocks(search, plan, &order, from);
    if (plan.unrolled >= from) {
      Order turned = with_innermost(nest, order, plan.unrolled);
      consider(search, plan, &turned, -1);
    }
    if (plan.vector >= from && is_free(nest, plan.vector)) {
      Order turned = with_innermost(nest, order, plan.vector);
      if (memcmp(&turned, &order, sizeof order) != 0) {
        consider(search, plan, &turned, -1);
        consider_blocks(search, plan, &turned, hoist);
      }
    }
  }
}

// A copy from rows that lie far apart into a small buffer is best made in the order of its source.
static bool packs_distant_rows(const Nest *nest) {
  if (nest->streams.count != 2 || nest->work.count || LAST(nest->streams).var->kind != VAR_LOCAL)
    return false;
  const Stream *source = nest->streams.at;
  int rank = source->var->rank;
  return rank > 1 && source->dims[rank - 2].stride * (double)ft_type_size(source->var->type) >=
                         memory_costs.page_bytes / 2;
}

static void consider_orders(Search *search, Plan plan) {
  consider_weighted_orders(search, plan);
  if (!packs_distant_rows(search->nest))
    return;
  search->store_weight = 0;
  consider_weighted_orders(search, plan);
  search->store_weight = STORE_WEIGHT;
}

// Cycles for each iteration, with the reductions innermost and everything in cache.
static double shape_cost(const Search *search, Plan plan) {
  const Nest *nest = search->nest;
  Order order = sorted_order(search, &plan, search->movable);
  lay_out(search, &plan, &order, -1);
  for (int i = 0; i < nest->streams.count && plan.pack_count < 1; i++)
    if (plan.rows > 1 && nest->streams.at[i].writing_loops <= plan.first &&
        has_loop(nest->streams.at[i].varies, plan.vector) &&
        !has_loop(nest->streams.at[i].varies, plan.unrolled))
      plan.packs[plan.pack_count++].stream = i;
  TileCost tile = tile_cost(auto_scenario(search->au), nest, &plan);
  double cycles = tile.spills ? INFINITY : tile.cycles * plan_size_factor(&plan);
  for (int level = 0; level < plan.count; level++)
    cycles *= level_trips(nest, &plan, level);
  return cycles;
}

static bool rows_share_loads(const Search *search, int l) {
  const Nest *nest = search->nest;
  bool shares = l == nest->count - 2 && nest_shares_rows(search->au, nest);
  EACH (stream, nest->streams)
    shares |= !has_loop(stream.varies, l);
  return shares;
}

// Rows that share no load only hide the latency of the sums, and each needs addresses of its own.
static int most_rows(const Search *search, const Plan *plan) {
  if (plan->unrolled < 0)
    return 0;
  double chains = core_costs.sum_latency / core_costs.simple.vector;
  return (int)fmin(fmin(search->nest->loops[plan->unrolled].trips, ROWS_AT_ONCE),
                   rows_share_loads(search, plan->unrolled) ? INFINITY : chains / plan->vectors);
}

// For each number of vectors, the number of rows that suits it best.
static void consider_shapes(Search *search, Plan plan) {
  static const int rows[] = {2, 3, 4, 5, 6, 7, 8}, vectors[] = {1, 2, 3, 4, 8};
  const Nest *nest = search->nest;
  for (int i = 0; i < COUNT_OF(vectors); i++) {
    plan.vectors = vectors[i];
    int width = plan.lanes * plan.vectors;
    if (i && (width > MAX_WIDTH || plan.vector < 0 ||
              plan.lanes * vectors[i - 1] >= nest->loops[plan.vector].trips))
      return;
    Plan best = plan;
    double least = INFINITY;
    for (int k = 0, most = most_rows(search, &plan); k < COUNT_OF(rows) && rows[k] <= most; k++) {
      plan.rows = rows[k];
      double cycles = shape_cost(search, plan);
      if (cycles < least) {
        least = cycles;
        best = plan;
      }
    }
    if (plan.unrolled < 0 || !isinf(least))
      consider_orders(search, best);
  }
}

// The code of such a tile grows with the square of its side.
static void consider_transposing(Search *search, Plan plan) {
  enum { LONGEST_SIDE = 32 };
  plan.rows = plan.lanes = (int)fmin(plan.lanes, LONGEST_SIDE);
  bool turns = false;
  EACH (stream, search->nest->streams)
    turns |= !stream.stores && plan_transposes(&plan, &stream);
  if (turns && is_free(search->nest, plan.vector) && is_free(search->nest, plan.unrolled))
    consider_orders(search, plan);
}

static bool can_fill_lanes(const Search *search, int l) {
  const NestLoop *loop = &search->nest->loops[l];
  if (loop->kind == LOOP_REDUCES)
    return (l >= search->movable || l == search->nest->count - 1) &&
           !(search->nest->has_float_sum && search->au->fp & FT_FP_NO_REASSOCIATE);
  return loop->kind == LOOP_FREE;
}

// Rows pay if they share a load, or give a chain of dependent operations others to overlap with.
static bool can_give_rows(const Search *search, int l) {
  const Nest *nest = search->nest;
  bool pays = false;
  EACH (stream, nest->streams)
    pays |= !has_loop(stream.varies, l);
  for (int inner = l + 1; inner < nest->count; inner++)
    pays |= !is_free(nest, inner);
  bool holds = false;
  for (int other = search->first; other < nest->count; other++)
    holds |= !is_free(nest, other);
  return is_free(nest, l) &&
         ((pays && holds) || (l == nest->count - 2 && nest_shares_rows(search->au, nest)));
}

// No wider than a short loop needs.
static int lanes_for(const Search *search, int l) {
  int lanes = target_lanes(search->au->target, search->nest->type);
  const NestLoop *loop = &search->nest->loops[l];
  while (lanes > 2 && loop->is_known && !loop->bounds && loop->trips <= lanes / 2.0)
    lanes /= 2;
  return lanes;
}

static void keep(Arena *a, PlanList *plans, Plan plan) {
  if (isinf(plan.cycles))
    return;
  PUSH(a, *plans, plan);
  for (int i = plans->count - 1; i > 0 && plans->at[i - 1].cycles > plan.cycles; i--) {
    plans->at[i] = plans->at[i - 1];
    plans->at[i - 1] = plan;
  }
}

PlanList plan_search(const Auto *au, const Nest *nest, int first) {
  Search search = {au, nest, first, first, .store_weight = STORE_WEIGHT};
  PlanList plans = {0};
  for (int l = first; l < nest->count; l++)
    if (nest->loops[l].kind == LOOP_SERIAL || (nest->loops[l].array_bytes && l < nest->count - 1))
      search.movable = l + 1;
  for (int v = first - 1; v < nest->count && nest->streams.count <= MAX_STREAMS; v++) {
    for (int u = first - 1; u < nest->count; u++) {
      if ((v >= first && !can_fill_lanes(&search, v)) || (u >= first && u == v))
        continue;
      Plan plan = plan_as_is(nest);
      plan.vector = v >= first ? v : -1;
      plan.unrolled = u >= first ? u : -1;
      plan.lanes = v >= first ? lanes_for(&search, v) : 1;
      search.best.cycles = search.still.cycles = INFINITY;
      if (u < first || can_give_rows(&search, u))
        consider_shapes(&search, plan);
      consider_transposing(&search, plan);
      keep(au->arena, &plans, search.best);
      if (search.still.cycles > search.best.cycles)
        keep(au->arena, &plans, search.still);
    }
  }
  return plans;
}

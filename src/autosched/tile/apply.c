// Turns a plan into steps: cut the loops, order them, keep the sums in registers, pack, and mark.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "autosched/tile/tile.h"
#include "cost/cost.h"

enum { LIGHT_CYCLES = 6, SUM_COPIES = 4, LONG_SUM = 64, MOST_UNROLLED_VECTORS = 32 };

typedef struct {
  Auto *au;
  const Nest *nest;
  const Plan *plan;
  const char *levels[MAX_LEVELS];
  const char *rows, *lanes; // the loops of the register tile, or null
  const char *tile;         // the <VarDef> of the sums, if they start in registers
  bool lanes_in_place;      // the innermost level is the vector loop's, which then needs no cut
} Build;

static const char *loop_name(const Build *b, int l) {
  return b->nest->loops[l].stmt->var->name;
}

static const char *describe(const Build *b) {
  const Plan *plan = b->plan;
  Arena *a = b->au->arena;
  StringList order = {0}, parts = {0};
  for (int level = plan->first; level < plan->count; level++) {
    Level l = plan->levels[level];
    PUSH(a, order,
         l.step > 1 ? format(a, "%s/%.0f", loop_name(b, l.loop), l.step) : loop_name(b, l.loop));
  }
  if (plan->vector >= 0)
    PUSH(a, parts,
         format(a, "%d x %d lanes along %s", plan->vectors, plan->lanes,
                loop_name(b, plan->vector)));
  if (plan->unrolled >= 0)
    PUSH(a, parts, format(a, "%d rows along %s", plan->rows, loop_name(b, plan->unrolled)));
  if (order.count > 1)
    PUSH(a, parts, format(a, "order %s", join(a, order, " ")));
  for (int i = 0; i < plan->pack_count; i++)
    PUSH(a, parts, format(a, "%s packed", b->nest->streams.at[plan->packs[i].stream].var->name));
  Plan before = plan_as_is(b->nest);
  return format(a, "%s: %.1f times as fast as scalar loops, by the model", join(a, parts, ", "),
                plan_cost(auto_scenario(b->au), b->nest, &before) / plan->cycles);
}

static void cut_loop(Build *b, int l) {
  const Plan *plan = b->plan;
  const char *rest = auto_selector(b->au, b->nest->loops[l].stmt->tag->id);
  for (int level = 0; level < plan->count; level++) {
    if (plan->levels[level].loop != l)
      continue;
    if (plan->levels[level].step == 1 || (b->lanes_in_place && level == plan->count - 1)) {
      b->levels[level] = rest;
      break;
    }
    // Where a loop starts further on in each trip of another, as in a triangle, tiles still line
    // up.
    Stmt *loop = b->nest->loops[l].stmt;
    bool aligned = b->nest->loops[l].bounds && !b->nest->loops[l].bounds_load && loop->step == 1 &&
                   loop->begin->kind != EXPR_CONST && b->nest->loops[l].most_trips == INT64_MAX;
    ft_loop_pair pair = ft_split_with(
        b->au->s, rest, &(ft_split_options){(int64_t)plan->levels[level].step, .aligned = aligned});
    b->levels[level] = pair.outer;
    rest = pair.inner;
  }
  if (l == plan->vector)
    b->lanes = rest;
  if (l == plan->unrolled)
    b->rows = rest;
}

static void reorder(const Build *b, StringList wanted) {
  if (ft_schedule_status(b->au->s))
    return;
  StmtList deepest = {0};
  EACH (loop, wanted) {
    StmtList path = auto_path(b->au, selector_id(loop));
    deepest = path.count > deepest.count ? path : deepest;
  }
  auto_order_loops(b->au, deepest, wanted);
}

static StringList order_with_tile_at(const Build *b, int position) {
  Arena *a = b->au->arena;
  StringList order = {0};
  int count = b->plan->count - b->lanes_in_place;
  for (int level = b->plan->first < count ? b->plan->first : count; level <= count; level++) {
    if (level == position && b->rows)
      PUSH(a, order, b->rows);
    if (level == position && b->lanes && (position == count || !b->lanes_in_place))
      PUSH(a, order, b->lanes);
    if (level < count)
      PUSH(a, order, b->levels[level]);
  }
  return order;
}

// Whether threads may want a loop outside that level, along which the sums stay the same.
static bool sums_cross_threads(const Build *b, int level) {
  const Level *outermost = &b->plan->levels[0];
  return b->au->threads > 1 && level > 0 && b->nest->loops[outermost->loop].kind == LOOP_REDUCES;
}

// In `c[i][j] = 0; for p: c[i][j] += ...`, with the tile's loops still around both, one copy serves
// the start and the sum. The array is then neither cleared nor read.
static void start_sums_in_registers(Build *b) {
  Auto *au = b->au;
  Stmt *lanes = ft_schedule_status(au->s) ? NULL : auto_find(au, selector_id(b->lanes));
  if (!lanes || lanes->body.count != 2 || b->nest->stmts.count != 1 || sums_cross_threads(b, 1))
    return;
  Stmt *start = lanes->body.at[0], *sum = lanes->body.at[1];
  while (sum->kind == FT_STMT_FOR && sum->body.count == 1)
    sum = sum->body.at[0];
  if (start->kind != FT_STMT_STORE || !start->var->rank || start->value->kind != EXPR_CONST ||
      sum->kind != FT_STMT_REDUCE_TO || sum->var != start->var ||
      !exprs_equal(start->index, sum->index) || expr_uses(sum->value, sum->var))
    return;
  auto_try(au, "the tile of %s starts in registers, and stays there", start->var->name);
  const char *tile = ft_cache(au->s, b->rows, start->var->name);
  b->tile = auto_keep(au) ? tile : NULL;
}

// The levels that the register tile was written outside of are brought out in a second step. So the
// statements before and after them, such as a sum's start and its use, stay within the tile's
// loops.
static void order_loops(Build *b) {
  const Plan *plan = b->plan;
  int count = plan->count - b->lanes_in_place, inner = count;
  int outer = plan->unrolled > plan->vector || b->lanes_in_place ? plan->unrolled : plan->vector;
  while (inner > plan->first && plan->levels[inner - 1].loop > outer &&
         b->nest->loops[plan->levels[inner - 1].loop].kind != LOOP_FREE)
    inner--;
  for (int level = inner; level < count; level++)
    if (level == inner || b->nest->loops[plan->levels[level - 1].loop].has_others)
      reorder(b, order_with_tile_at(b, level));
  if (inner < count && b->rows && b->lanes)
    start_sums_in_registers(b);
  reorder(b, order_with_tile_at(b, count));
}

// A scalar sum that is cut along its reduction would grow into an array as large as the result.
static void move_sums_into_results(const Build *b) {
  for (Sum *sum = b->nest->sums.at; sum < b->nest->sums.at + b->nest->sums.count; sum++) {
    Stmt *def = sum->var->rank ? NULL : stmt_find_def(auto_func(b->au)->root, sum->var);
    bool is_cut = false;
    for (int l = 0; l < b->nest->count; l++)
      is_cut |= b->plan->blocks[l] && !has_loop(sum->varies, l);
    if (def && is_cut) {
      ft_accumulate_in(b->au->s, auto_selector(b->au, def->tag->id));
      sum->stays_whole = ft_schedule_status(b->au->s) != FT_OK;
    }
  }
}

static void finish_copies(const Build *b, const char *def, IntList *finished) {
  EACH (s, stmts_flatten(b->au->arena, auto_func(b->au)->root->body))
    if (s->kind == FT_STMT_FOR && s->tag->derivation &&
        s->tag->sources.at[0]->id == selector_id(def))
      PUSH(b->au->arena, *finished, s->tag->id);
}

static int stream_count(const Nest *nest, Var *var) {
  int count = 0;
  EACH (stream, nest->streams)
    count += stream.var != var ? 0 : stream.reduces ? 1 : 2;
  return count;
}

// With lanes along a sum, lowering keeps each row's lanes apart until the loop ends. But it cannot
// where the loop also loads from the array that it sums into.
static void keep_sums_apart(const Build *b) {
  EACH (sum, b->nest->sums) {
    if (!sum.var->rank || stream_count(b->nest, sum.var) <= 1 ||
        has_loop(sum.varies, b->plan->vector))
      continue;
    auto_try(b->au, "the sums into %s stay in registers", sum.var->name);
    ft_cache_reduction(b->au->s, b->lanes, sum.var->name);
    auto_keep(b->au);
  }
}

// Each step here only helps, so the plan stands without one that is refused.
static void keep_sums_in_registers(const Build *b, IntList *finished) {
  Auto *au = b->au;
  const Plan *plan = b->plan;
  if (b->tile)
    finish_copies(b, b->tile, finished);
  if (b->lanes_in_place && b->rows)
    keep_sums_apart(b);
  if (b->tile || b->lanes_in_place || !plan->count || (!b->rows && !b->lanes))
    return;
  int first = plan->count;
  while (first > 0 && b->nest->loops[plan->levels[first - 1].loop].kind == LOOP_REDUCES &&
         b->levels[first - 1])
    first--;
  EACH (sum, b->nest->sums)
    if (plan->count - plan_levels_without(plan, sum.varies) > first)
      first = plan->count - plan_levels_without(plan, sum.varies);
  if (first == plan->count)
    return;
  Stmt *around = auto_find(au, selector_id(b->levels[first]));
  EACH (var, vars_written(au->arena, around->body)) {
    if (!var->rank || stmt_find_def(around, var))
      continue;
    auto_try(au, "the tile of %s stays in registers", var->name);
    // A copy of all that is used of the variable would be the tile only if nothing else is. It is
    // also stored back, and threads can share only a reduction.
    const char *def = stream_count(b->nest, var) <= 1 && !sums_cross_threads(b, first)
                          ? ft_cache(au->s, b->levels[first], var->name)
                          : NULL;
    if (!def) {
      ft_schedule_clear(au->s);
      def = ft_cache_reduction(au->s, b->levels[first], var->name);
    }
    if (auto_keep(au))
      finish_copies(b, def, finished);
  }
}

// Where the first level inside the copy that moves along a dimension stands; -1 if none does.
static int position_of_dimension(const Plan *plan, int from, const StreamDim *dim) {
  for (int level = from; level < plan->count; level++)
    if (dim->coefficients[plan->levels[level].loop] != 0)
      return level;
  return -1;
}

// The factor that gives a tile its rows is seldom packed. But if it is scaled, a copy of those rows
// lets all the tiles beside each other share that work.
static void scale_rows_once(const Build *b, const Stream *stream) {
  int level = plan_sharing_level(b->nest, b->plan, stream);
  if (level < 0)
    return;
  auto_try(b->au, "the arithmetic on %s alone is done once for a row of tiles", stream->var->name);
  ft_var_absorb(b->au->s, ft_cache_with(b->au->s, b->levels[level], stream->var->name,
                                        &(ft_cache_options){.along = b->rows}));
  auto_keep(b->au);
}

// The copy's dimensions are put in the order of the loops that read it, the tile's last.
static void pack(const Build *b, const Stream *stream, int from) {
  ft_schedule *s = b->au->s;
  const Plan *plan = b->plan;
  int tiled = has_loop(stream->varies, plan->vector) ? plan->vector : plan->unrolled;
  const char *along = tiled == plan->vector ? b->lanes : b->rows;
  bool has_others = stream_count(b->nest, stream->var) > 2;
  const char *copy = ft_cache_with(s, b->levels[from], stream->var->name,
                                   &(ft_cache_options){.along = has_others ? along : NULL});
  int rank = 0, positions[MAX_RANK + 1], order[MAX_RANK + 1];
  for (int d = 0; d < stream->var->rank; d++) {
    int position = position_of_dimension(plan, from, &stream->dims[d]);
    bool is_in_tile = stream->dims[d].coefficients[tiled] != 0;
    if (is_in_tile && position >= 0 && position < plan->count - 1) {
      ft_var_split(s, copy, rank, plan_tile(plan, tiled));
      positions[rank++] = position;
    }
    positions[rank++] = is_in_tile ? MAX_LEVELS : position;
  }
  bool moved = false;
  for (int d = 0; d < rank; d++) {
    int k = d;
    for (; k > 0 && positions[order[k - 1]] > positions[d]; k--)
      order[k] = order[k - 1];
    order[k] = d;
    moved |= k != d;
  }
  if (moved)
    ft_var_reorder(s, copy, order, rank);
  if (type_is_half(stream->var->type))
    ft_var_widen(s, copy);
  if (!ft_schedule_status(s) && stream->is_scaled) {
    auto_try(b->au, "the arithmetic on %s alone is done while it is packed", stream->var->name);
    ft_var_absorb(s, copy);
    auto_keep(b->au);
  }
}

static void mark(const Build *b) {
  ft_schedule *s = b->au->s;
  const Plan *plan = b->plan;
  if (b->rows)
    ft_unroll(s, b->rows);
  if (!b->lanes)
    return;
  ft_vectorize_with(s, b->lanes, &(ft_vectorize_options){plan->lanes});
  if (plan->vectors > 1)
    ft_unroll_with(s, b->lanes,
                   &(ft_unroll_options){.factor = b->lanes_in_place ? plan->vectors : 0});
}

// A tile's rows each have an address to advance. Several trips at once share that work.
static void unroll_sum(const Build *b) {
  const Plan *plan = b->plan;
  int level = plan->count - 1;
  if (level < plan->first || b->nest->loops[plan->levels[level].loop].kind != LOOP_REDUCES ||
      level_trips(b->nest, plan, level) < 8 * SUM_COPIES || b->nest->streams.count > 3 ||
      plan->rows * plan->vectors > 16)
    return;
  auto_try(b->au, "%d trips of %s share the upkeep of the tile's addresses", SUM_COPIES,
           loop_name(b, plan->levels[level].loop));
  ft_unroll_with(b->au->s, b->levels[level], &(ft_unroll_options){.factor = SUM_COPIES});
  auto_keep(b->au);
}

// Where a long sum is cut, each tile starts by waiting for its partial sums, which have left the
// caches since the last part. So the tile before asks for them.
static void prefetch_sums(const Build *b) {
  const Plan *plan = b->plan;
  int level = plan->count - 2, cut = level >= 0 ? plan->levels[level + 1].loop : 0;
  if (level < plan->first || b->nest->loops[cut].kind != LOOP_REDUCES ||
      plan->blocks[cut] < LONG_SUM || plan->levels[level].loop != plan->vector)
    return;
  EACH (stream, b->nest->streams) {
    if (!stream.reduces || stream_count(b->nest, stream.var) > 1 ||
        !is_large_argument(b->au, stream.var))
      continue;
    auto_try(b->au, "the sums of the next tile of %s come from far", stream.var->name);
    ft_prefetch(b->au->s, b->levels[level], stream.var->name, 1);
    auto_keep(b->au);
  }
}

// A sum that is cut into a few rows at a time needs no loop over them.
static void unroll_short_sum(const Build *b) {
  const Plan *plan = b->plan;
  int level = plan->count - 1, l = plan->levels[level].loop;
  if (b->nest->loops[l].kind != LOOP_REDUCES || !plan->blocks[l] ||
      plan->blocks[l] * plan->vectors > MOST_UNROLLED_VECTORS || b->nest->streams.count > 3)
    return;
  auto_try(b->au, "%s makes at most %d trips at a time", loop_name(b, l), (int)plan->blocks[l]);
  ft_unroll(b->au->s, b->levels[level]);
  auto_keep(b->au);
}

static bool is_copy_of(Stmt *s, const char *loop) {
  return s->kind == FT_STMT_FOR && !s->tag->hidden && s->tag->derivation &&
         s->tag->sources.at[0]->id == selector_id(loop);
}

static bool stays_dense(const Auto *au, Stmt *loop) {
  const Nest *nest = nest_of(auto_scenario(au), loop);
  if (!nest)
    return false;
  EACH (stream, nest->streams)
    if (has_loop(stream.varies & ~stream.unit, nest->count - 1))
      return false;
  return true;
}

// The statements before and after the sums now have copies of the tile's loops. If those are marked
// alike, the tile goes from one to the next in registers.
static void mark_like_tile(const Build *b) {
  Auto *au = b->au;
  EACH (sum, b->nest->sums)
    if (!sum.var->rank && !has_loop(sum.dense, b->plan->vector))
      return;
  EACH (rows, stmts_flatten(au->arena, auto_func(au)->root->body)) {
    Stmt *lanes = is_copy_of(rows, b->rows) && rows->body.count == 1 ? rows->body.at[0] : NULL;
    if (!lanes || !is_copy_of(lanes, b->lanes) || stmts_contain_kind(lanes->body, FT_STMT_FOR) ||
        estimate_cycles(auto_scenario(au), lanes) >
            LIGHT_CYCLES * loop_typical_trips(auto_scenario(au), lanes) ||
        !stays_dense(au, lanes))
      continue;
    Build copy = *b;
    copy.rows = auto_selector(au, rows->tag->id);
    copy.lanes = auto_selector(au, lanes->tag->id);
    auto_try(au, "what comes before or after the tile has the same shape");
    mark(&copy);
    auto_keep(au);
  }
}

bool plan_apply(Auto *au, const Nest *nest, const Plan *plan, IntList *finished) {
  Build b = {au, nest, plan};
  b.lanes_in_place = plan->count && plan->levels[plan->count - 1].loop == plan->vector &&
                     (plan->unrolled < 0 || nest->loops[plan->vector].kind == LOOP_REDUCES) &&
                     plan->levels[plan->count - 1].step == plan_tile(plan, plan->vector);
  auto_try(au, "%s", describe(&b));
  move_sums_into_results(&b);
  for (int l = 0; l < nest->count; l++)
    cut_loop(&b, l);
  if (b.lanes_in_place && b.rows) {
    // The rows go inside the vector loop, to share its loads.
    Build turned = b;
    turned.lanes = NULL;
    turned.lanes_in_place = false;
    order_loops(&turned);
  } else {
    order_loops(&b);
  }
  IntList made = {0};
  if (!ft_schedule_status(au->s)) {
    keep_sums_in_registers(&b, &made);
    for (int i = 0; i < plan->pack_count && !ft_schedule_status(au->s); i++) {
      Stream *stream = &nest->streams.at[plan->packs[i].stream];
      pack(&b, stream, plan->packs[i].level);
      stream->stays_put = ft_schedule_status(au->s) == FT_UNPROVED;
    }
    for (int i = 0; i < nest->streams.count && b.rows && b.lanes && !ft_schedule_status(au->s); i++)
      if (!plan_packs(plan, i) && nest->streams.at[i].is_scaled)
        scale_rows_once(&b, &nest->streams.at[i]);
    mark(&b);
  }
  if (!auto_keep(au))
    return false;
  if (b.rows && b.lanes && !b.lanes_in_place) {
    mark_like_tile(&b);
    unroll_sum(&b);
    prefetch_sums(&b);
  } else if (b.lanes && !b.lanes_in_place && plan->count) {
    unroll_short_sum(&b);
  }
  APPEND(au->arena, *finished, made);
  for (int level = plan->first; level < plan->count; level++)
    PUSH(au->arena, *finished, selector_id(b.levels[level]));
  return true;
}

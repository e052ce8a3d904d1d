// A thread for each point of the band's free loops; all else in the nest is serial in that thread.
// Warps run along the loop that coalesces best, and a block's rows along the next best.
#include "ast/walk.h"
#include "autosched/gpu/mapping.h"
#include "cost/gpu/gpu.h"
#include "cost/summary.h"
#include "support/number.h"
#include "target/cards.h"

#include <math.h>

// A turned tile is square, and each thread takes several of its rows.
enum { TURNED_ROWS = 8 };
enum { SHORTEST_CUT = 32, MOST_FLAT_TRIPS = 200 };

static double trips_at(const Auto *au, const Band *band, int position) {
  return loop_typical_trips(auto_scenario(au), band->loops.at[position]);
}

// Moves the best coalesced of the first `count` loops to the end of those. A short loop cannot fill
// a warp by itself, and so gives way to one that is nearly as good.
static void move_densest_last(const Auto *au, const Band *band, IntList bound, int count) {
  int best = count - 1;
  double least = INFINITY;
  for (int i = count - 1; i >= 0; i--) {
    double sectors =
        sectors_along(auto_scenario(au), band->loops.at[0], band->loops.at[bound.at[i]]) +
        fmax(8 - trips_at(au, band, bound.at[i]), 0);
    best = sectors < 0.9 * least ? i : best;
    least = best == i ? sectors : least;
  }
  for (int moved = bound.at[best]; best + 1 < count; best++) {
    bound.at[best] = bound.at[best + 1];
    bound.at[best + 1] = moved;
  }
}

// A length that is only hinted may be wrong, and then a block should still be of some use.
static int threads_for(const Auto *au, Stmt *loop, int most) {
  double trips = loop_typical_trips(auto_scenario(au), loop);
  int threads = loop_max_trips(au->arena, NULL, loop) < WARP_THREADS ? 1 : WARP_THREADS;
  while (threads < most && threads < trips)
    threads *= 2;
  return threads;
}

// Whether each of its rows starts at a multiple of so many cells, at the typical sizes.
static bool is_aligned(const Auto *au, const Nest *nest, const Stream *stream, int cells) {
  StmtList path = auto_path(au, nest->loops[nest->count - 1].stmt->tag->id);
  const StreamDim *last = &stream->dims[stream->var->rank - 1];
  bool is = last->low == last->high &&
            fmod(estimate(auto_scenario(au), path, LAST(path)->begin) + last->low, cells) == 0;
  for (const StreamDim *dim = stream->dims; dim < last; dim++)
    is &= (dim->low == 0 && dim->high == 0) || fmod(dim->stride, cells) == 0;
  for (int l = 0; l + 1 < nest->count; l++)
    is &= fmod(stream_stride(stream, l), cells) == 0;
  return is;
}

// The trips that fill the widest access, if the loop is innermost and all that it moves is dense.
static int vector_width(const Auto *au, Stmt *loop) {
  const Nest *nest = nest_of(auto_scenario(au), loop);
  if (!nest || !nest->is_innermost)
    return 1;
  int64_t widest = 1;
  EACH (stream, nest->streams)
    widest = max64(widest, (int64_t)ft_type_size(stream.var->type));
  int width = (int)(MAX_ACCESS_BYTES / widest);
  EACH (stream, nest->streams) {
    double stride = stream_stride(&stream, nest->count - 1);
    if (stride != 0 && (stride != 1 || !is_aligned(au, nest, &stream, width)))
      return 1;
  }
  return width;
}

static Var *array_to_turn(const Auto *au, Stmt *x, Stmt *y) {
  const Scenario *sc = auto_scenario(au);
  EACH (use, summary_in(sc, summarize(sc, x), x)->uses) {
    const Stream *stream = use->flow.stream;
    const Nest *nest = use->owner->nest;
    int along = nest_position(nest, x), down = nest_position(nest, y);
    if (along >= 0 && down >= 0 && !stream->stores && fabs(stream_stride(stream, down)) == 1 &&
        fabs(stream_stride(stream, along)) > 1)
      return stream->var;
  }
  return NULL;
}

// Where the free loops give too few threads, blocks also share a reduction.
static void propose_cut(const Auto *au, const Band *band, Mapping m, MappingList *mappings) {
  Card *card = au->target->card;
  double threads = 1;
  EACH (position, m.bound)
    threads *= trips_at(au, band, position);
  double wanted = (double)card->processors * card->processor_threads / 2 / threads;
  for (int i = 0; i < band->loops.count && !m.cut && wanted >= 2; i++) {
    if (band->kinds[i] != LOOP_REDUCES || trips_at(au, band, i) < 2 * SHORTEST_CUT)
      continue;
    m.cut = i + 1;
    m.chunk = SHORTEST_CUT;
    while ((double)m.chunk * wanted < trips_at(au, band, i))
      m.chunk *= 2;
    PUSH(au->arena, *mappings, m);
  }
}

void propose_points(const Auto *au, const Band *band, MappingList *mappings) {
  Arena *a = au->arena;
  IntList bound = {0};
  for (int i = 0; i < band->loops.count; i++)
    if (band->kinds[i] == LOOP_FREE)
      PUSH(a, bound, i);
  if (!bound.count)
    return;
  move_densest_last(au, band, bound, bound.count);
  if (bound.count > 2)
    move_densest_last(au, band, bound, bound.count - 1);
  Stmt *x = band->loops.at[LAST(bound)];
  Stmt *y = bound.count > 1 ? band->loops.at[bound.at[bound.count - 2]] : NULL;
  int across = y ? threads_for(au, x, BLOCK_THREADS) : BLOCK_THREADS;
  Mapping wide = {BY_POINTS, bound, across, BLOCK_THREADS / across, 1}, other = wide;
  PUSH(a, *mappings, wide);
  propose_cut(au, band, wide, mappings);
  // Small blocks reach more processors, and square ones share more of what they read.
  other.across = (int)min64(across, y ? WARP_THREADS : 2 * WARP_THREADS);
  other.down = y ? BLOCK_THREADS / other.across : 1;
  if (other.across != across)
    PUSH(a, *mappings, other);
  if (y && (other.turned = array_to_turn(au, x, y))) {
    other.across = WARP_THREADS;
    other.down = TURNED_ROWS;
    PUSH(a, *mappings, other);
  }
  int width = x == LAST(band->loops) ? vector_width(au, x) : 1;
  if (width > 1) {
    across = y ? (int)max64(threads_for(au, x, width * BLOCK_THREADS) / width, 1) : across;
    PUSH(a, *mappings, (Mapping){BY_POINTS, bound, across, BLOCK_THREADS / across, width});
  }
  if (y && trips_at(au, band, LAST(bound)) <= MOST_FLAT_TRIPS)
    PUSH(a, *mappings, (Mapping){BY_POINTS, bound, BLOCK_THREADS, 1, 1, .is_flat = true});
}

// Only the loops that are not yet in their places are named.
static void put_in_order(Auto *au, StringList loops) {
  if (ft_schedule_status(au->s))
    return;
  int first = 0;
  for (bool is_placed = true; is_placed && first < loops.count; first += is_placed) {
    int depth = auto_path(au, selector_id(loops.at[first])).count;
    EACH (later, SLICE(loops, first + 1, loops.count))
      is_placed &= auto_path(au, selector_id(later)).count > depth;
  }
  if (first < loops.count)
    ft_reorder(au->s, loops.at + first, loops.count - first);
}

// Each thread then makes one atomic update of a cell, and not one in every trip.
static void sum_in_thread(Auto *au, const Band *band, const char *serial) {
  const Stmt *loop = auto_find(au, selector_id(serial));
  EACH (var, loop ? vars_written(au->arena, loop->body) : (VarList){0})
    if (!stmt_find_def(band->loops.at[0], var))
      ft_cache_reduction(au->s, serial, var->name);
}

static void turn_through_shared(Auto *au, const char *threads, Var *var) {
  const char *copy = ft_cache_with(au->s, threads, var->name, &(ft_cache_options){FT_MEM_SHARED});
  Stmt *def = auto_find(au, selector_id(copy));
  // Rows of an odd length put the cells of a column in different banks.
  if (def && def->var->rank > 1)
    ft_var_pad(au->s, copy, def->var->rank - 1, 1, 0);
}

void map_by_points(Auto *au, const Band *band, Mapping m) {
  Arena *a = au->arena;
  StringList grid = {0}, serial = {0}, order = {0};
  EACH (position, m.bound)
    PUSH(a, grid, auto_selector(au, band->loops.at[position]->tag->id));
  for (int i = 0; i < band->loops.count; i++)
    if (!CONTAINS(m.bound, i) && i + 1 != m.cut)
      PUSH(a, serial, auto_selector(au, band->loops.at[i]->tag->id));
  ft_loop_pair cut = {0}, y = {0}, rows = {0};
  if (m.cut) {
    cut = ft_split(au->s, auto_selector(au, band->loops.at[m.cut - 1]->tag->id), m.chunk);
    PUSH(a, order, cut.outer);
  }
  APPEND(a, order, grid);
  if (m.cut)
    PUSH(a, order, cut.inner);
  APPEND(a, order, serial);
  put_in_order(au, order);
  if (m.is_flat) {
    grid.count--;
    LAST(grid) = ft_merge(au->s, LAST(grid), grid.at[grid.count]);
  }
  ft_loop_pair x = ft_split(au->s, LAST(grid), (int64_t)m.across * m.width);
  LAST(grid) = x.outer;
  if (m.down > 1) {
    y = ft_split(au->s, grid.at[grid.count - 2], m.turned ? m.across : m.down);
    grid.at[grid.count - 2] = y.outer;
    ft_reorder(au->s, (const char *[]){x.outer, y.inner}, 2);
  }
  if (m.turned) {
    rows = ft_split(au->s, y.inner, m.down);
    turn_through_shared(au, rows.outer, m.turned);
    y.inner = rows.inner;
  }
  if (m.cut)
    sum_in_thread(au, band, cut.inner);
  order = (StringList){&cut.outer, m.cut > 0};
  APPEND(a, order, grid);
  bind_to_grid(au, order);
  if (m.width > 1)
    ft_vectorize_with(au->s, x.inner, &(ft_vectorize_options){m.width});
  if (m.down > 1)
    ft_parallelize(au->s, y.inner, FT_THREAD_Y);
  ft_parallelize(au->s, x.inner, FT_THREAD_X);
}

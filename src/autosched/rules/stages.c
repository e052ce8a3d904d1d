// A pipeline of nests that hand large arrays to each other spends its time on memory. It is cut
// into pieces that go through all the stages while they are in cache:
//
// - slices, one trip at a time, along an axis on which no stage looks at its neighbours;
// - strips for the threads, in each of which the stages slide down together, row by row;
// - tiles, where the stages cannot slide, or a product among them wants many rows at once.
//
// Rows that would overflow the cache are then cut into columns. A chain whose margins add up to
// too much work is broken in two.
#include "autosched/rules/stages.h"
#include "ast/walk.h"
#include "cost/cost.h"
#include "schedule/stages/chain.h"

#include <ft/stages.h>
#include <math.h>
#include <string.h>

enum { ROWS_OF_TILE = 12 }; // a multiple of the rows that most register tiles have
enum { THINNEST_STRIP = 16, STRIPS_PER_THREAD = 4, GUESSED_THREADS = 8 };
enum { NARROWEST_COLUMN = 256, SHORTEST_ROW_BYTES = 1024, MOST_TRIES = 4, MOST_RINGS = 8 };
enum { MOST_STAGES = 64 }; // in one group; the steps' work grows faster than their number
// Those take their input straight from memory, which is quick only for a page at a time.
enum { NARROWEST_SLIDING_COLUMN = 1024 };
static const double most_growth = 1.5, most_growth_by_columns = 1.15;

static StringList selectors_of(const Auto *au, IntList ids) {
  StringList selectors = {0};
  EACH (id, ids)
    PUSH(au->arena, selectors, auto_selector(au, id));
  return selectors;
}

static const char *name_of(const Auto *au, const Axis *axis) {
  return auto_find(au, LAST(axis->loops))->var->name;
}

// How often the statements run in all.
static double executions(const Auto *au, StmtList writes) {
  double count = 0;
  EACH (s, writes)
    count += estimate_executions(auto_scenario(au), s->tag->id);
  return count;
}

static StmtList writes_along(const Auto *au, const Axis *axis) {
  StmtList writes = {0};
  EACH (id, axis->loops)
    EACH (s, stmts_flatten(au->arena, auto_find(au, id)->body))
      if (stmt_is_write(s))
        PUSH(au->arena, writes, s);
  return writes;
}

// Returns the loop over the tiles; or null if it is refused, or adds too much to the work.
static Stmt *overlap(Auto *au, const Axis *axis, ft_overlap_options options, double growth) {
  StmtList writes =
      axis->has_margins && !ft_schedule_status(au->s) ? writes_along(au, axis) : (StmtList){0};
  double before = executions(au, writes);
  StringList loops = selectors_of(au, axis->loops);
  Stmt *tiles = auto_find(au, selector_id(ft_overlap(au->s, loops.at, loops.count, &options)));
  return tiles && executions(au, writes) > growth * before ? NULL : tiles;
}

static bool keep_if(Auto *au, bool is_wanted) {
  if (is_wanted)
    return auto_keep(au);
  auto_undo(au);
  return false;
}

// Equal pieces of at most `most` trips, in whole multiples.
static int64_t even_size(double trips, double most, int multiple) {
  return (int64_t)ceil(trips / ceil(trips / fmax(most, 1)) / multiple) * multiple;
}

// How many pieces of the loop the threads need, given that the loops around make some already.
static double pieces_for_threads(const Auto *au, int id) {
  const Scenario *sc = auto_scenario(au);
  double threads = sc->threads_are_guessed ? fmax(au->threads, GUESSED_THREADS) : au->threads;
  double around = 1;
  EACH (s, auto_path(au, id))
    if (s->kind == FT_STMT_FOR && s->tag->id != id && loop_kind(sc, s, (StmtList){0}) == LOOP_FREE)
      around *= loop_typical_trips(sc, s);
  return au->threads > 1 ? ceil(STRIPS_PER_THREAD * threads / around) : 1;
}

int64_t rows_for_products(Auto *au, Stmt *loop) {
  double trips = loop_typical_trips(auto_scenario(au), loop);
  double most = ldexp(ROWS_OF_PRODUCT, -auto_fork(au, "fewer rows of products", 2));
  most = fmin(most, fmax(trips / pieces_for_threads(au, loop->tag->id), ROWS_OF_TILE));
  return even_size(trips, most, ROWS_OF_TILE);
}

// Columns ---------------------------------------------------------------------------------------

static double bytes_declared(const Auto *au, Stmt *def) {
  double bytes = (double)ft_type_size(def->var->type);
  const double *extents = estimate_extents(auto_scenario(au), def->var);
  for (int d = 0; d < def->var->rank; d++)
    bytes *= extents[d];
  return bytes;
}

// Of those that only the loop uses.
static double bytes_of_locals(const Auto *au, Stmt *loop) {
  double bytes = 0;
  EACH (var, vars_written(au->arena, loop->body))
    if (var->kind == VAR_LOCAL && var->rank &&
        uses_of(au->arena, loop->body, var).count ==
            uses_of(au->arena, auto_func(au)->root->body, var).count)
      bytes += bytes_declared(au, LAST(scenario_path_to_def(auto_scenario(au), var)));
  return bytes;
}

static int last_nest(StmtList list) {
  int last = list.count - 1;
  while (last >= 0 && list.at[last]->kind != FT_STMT_FOR)
    last--;
  return last;
}

// `list` has the stages. They have been cut along the loop `rows`, and that part of their
// locals would fit in cache.
static void cut_columns(Auto *au, StmtList list, int rows, double part, double narrowest) {
  EACH (axis, axes_of(au, list, 0, last_nest(list))) {
    if (LAST(axis.loops) == rows || axis.trips <= narrowest)
      continue;
    int64_t width = even_size(axis.trips, fmax(axis.trips * part, narrowest), 32);
    const char *around = list.count == 1 ? auto_selector(au, list.at[0]->tag->id) : NULL;
    if ((double)width >= axis.trips)
      return;
    auto_try(au, "columns of %d along %s keep the rows in a nearer cache", (int)width,
             name_of(au, &axis));
    keep_if(au, overlap(au, &axis,
                        (ft_overlap_options){width, around, target_lanes(au->target, FT_F32)},
                        most_growth_by_columns));
    return;
  }
}

// Sliding ---------------------------------------------------------------------------------------

// The loops from the statement of `list` that holds the loop down to it, if they are a perfect
// nest.
static StmtList nest_down_to(const Auto *au, StmtList list, int id) {
  EACH (s, list) {
    StmtList path = stmt_path(au->arena, s, id);
    EACH (around, SLICE(path, 0, path.count ? path.count - 1 : 0))
      if (around->kind != FT_STMT_FOR || around->body.count > 1)
        return (StmtList){0};
    if (path.count)
      return path;
  }
  return (StmtList){0};
}

static bool can_slide(const Auto *au, StmtList list, const Axis *axis) {
  EACH (id, axis->loops)
    if (!nest_down_to(au, list, id).count)
      return false;
  return true;
}

static void bring_outermost(Auto *au, StmtList nest) {
  StringList order = {0};
  PUSH(au->arena, order, auto_selector(au, LAST(nest)->tag->id));
  EACH (loop, SLICE(nest, 0, nest.count - 1))
    PUSH(au->arena, order, auto_selector(au, loop->tag->id));
  if (order.count > 1)
    ft_reorder(au->s, order.at, order.count);
}

static bool try_sliding(Auto *au, StmtList list, const Axis *axis) {
  double pieces = pieces_for_threads(au, LAST(axis->loops));
  int64_t height = even_size(axis->trips, fmax(axis->trips / pieces, THINNEST_STRIP), 4);
  auto_try(au, "%d stages slide along %s together, and keep only the rows that are in use",
           axis->loops.count, name_of(au, axis));
  EACH (id, axis->loops)
    bring_outermost(au, nest_down_to(au, list, id));
  if (pieces > 1 && !overlap(au, axis, (ft_overlap_options){height}, most_growth))
    return keep_if(au, false);
  StringList loops = selectors_of(au, axis->loops);
  int id = selector_id(
      ft_slide(au->s, loops.at, loops.count, 1 << auto_choose(au, "rows that slide at once", 3)));
  if (!auto_keep(au))
    return false;
  double bytes = bytes_of_locals(au, auto_find(au, id));
  double room = (double)au->target->l2_bytes * ldexp(0.25, -auto_fork(au, "narrower columns", 3));
  if (bytes > room)
    cut_columns(au, STMTS(auto_find(au, id)), id, room / bytes, NARROWEST_SLIDING_COLUMN);
  return true;
}

StmtList sliding_loops(const Auto *au) {
  StmtList loops = {0};
  EACH (s, stmts_flatten(au->arena, auto_func(au)->root->body))
    if (s->tag->derivation && !strcmp(s->tag->derivation, "slide") &&
        !auto_is_settled(au, s->tag->id))
      PUSH(au->arena, loops, s);
  return loops;
}

// Tiles and slices ------------------------------------------------------------------------------

// Stages that lie together in an inner loop may still slide there.
static void slide_inside(Auto *au, const Axis *axis, int tiles) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *holder = id == tiles || !stmt_find(auto_find(au, tiles), id) ? NULL : auto_find(au, id);
    IntList inside = {0};
    EACH (s, holder ? holder->body : (StmtList){0})
      if (CONTAINS(axis->loops, s->tag->id))
        PUSH(au->arena, inside, s->tag->id);
    if (inside.count < 2 || holder->tag->derivation)
      continue;
    auto_try(au, "the %d stages in %s slide together", inside.count, holder->var->name);
    StringList loops = selectors_of(au, inside);
    const char *rows = ft_slide(au->s, loops.at, loops.count, 1);
    if (!auto_keep(au) || loop_typical_trips(auto_scenario(au), holder) > MOST_RINGS ||
        auto_choose(au, "rows inside the loop around the stages", 2))
      continue;
    auto_try(au, "all trips of %s work on a row while it is in the first cache", holder->var->name);
    ft_reorder(au->s, FT_LIST(rows, auto_selector(au, id)));
    auto_keep(au);
  }
}

static int64_t tile_size(Auto *au, const Axis *axis, double room) {
  if (axis->shares_operand)
    return rows_for_products(au, auto_find(au, LAST(axis->loops)));
  double per_trip = axis->bytes / axis->trips;
  room = per_trip < SHORTEST_ROW_BYTES ? (double)au->target->l1_bytes / 2 : room;
  double most = fmax(room / per_trip, 2 * THINNEST_STRIP);
  most = fmin(most, fmax(axis->trips / pieces_for_threads(au, LAST(axis->loops)), THINNEST_STRIP));
  return even_size(axis->trips, ldexp(most, -auto_fork(au, "thinner tiles", 3)), 8);
}

static bool try_tiles(Auto *au, const Axis *axis) {
  double per_trip = axis->bytes / axis->trips, room = (double)au->target->l2_bytes / 2;
  int64_t size = tile_size(au, axis, room);
  auto_try(au, "%d stages are computed for %d trips of %s at a time, which stay in cache",
           axis->loops.count, (int)size, name_of(au, axis));
  Stmt *tiles = overlap(au, axis, (ft_overlap_options){size}, most_growth);
  if (!keep_if(au, tiles && (double)size < axis->trips))
    return false;
  if (axis->shares_operand)
    return true;
  if (per_trip * (double)size > room)
    cut_columns(au, tiles->body, LAST(axis->loops), room / per_trip / (double)size,
                NARROWEST_COLUMN);
  slide_inside(au, axis, tiles->tag->id);
  return true;
}

static void group_in(Auto *au, int holder);

static bool try_slices(Auto *au, const Axis *axis) {
  // Slices of single cells would leave no loop to vectorize.
  if (!stmts_contain_kind(auto_find(au, axis->loops.at[0])->body, FT_STMT_FOR))
    return false;
  auto_try(au, "%d stages keep the slices along %s apart, so each slice goes through them all",
           axis->loops.count, name_of(au, axis));
  Stmt *slices = overlap(au, axis, (ft_overlap_options){1}, most_growth);
  if (!keep_if(au, slices))
    return false;
  group_in(au, slices->tag->id);
  return true;
}

// Sweeps that a loop repeats, each on the results of the last, are for tiles in time.
static bool is_swept_again(const Auto *au, const Axis *axis) {
  StmtList path = auto_path(au, axis->loops.at[0]);
  Stmt *first = LAST(path), *last = auto_find(au, LAST(axis->loops));
  bool is_repeated = false;
  EACH (s, SLICE(path, 0, path.count - 1))
    is_repeated |= stmt_is_loop(s) && stmt_find(s, last->tag->id);
  EACH (var, vars_written(au->arena, is_repeated ? last->body : (StmtList){0}))
    if (var->rank && stmts_read(first->body, var))
      return true;
  return false;
}

static bool try_axis(Auto *au, StmtList list, const Axis *axis) {
  // Each tile of a product packs the shared operand again, which only a smaller local pays for.
  if (axis->cuts_rows || (axis->shares_operand && !axis->shrinks_locals) ||
      ((axis->has_margins || !axis->shrinks_locals) && is_swept_again(au, axis)))
    return false;
  if (axis->shares_operand || axis->bytes / axis->trips < SHORTEST_ROW_BYTES)
    return try_tiles(au, axis);
  if (!axis->has_margins)
    return try_slices(au, axis);
  if (!can_slide(au, list, axis) || auto_fork(au, "tiles in place of sliding", 2))
    return try_tiles(au, axis);
  return try_sliding(au, list, axis);
}

// Groups ----------------------------------------------------------------------------------------

// Tries the axes that keep most out of memory. Returns the position of the first stage that it has
// taken, or that of the last if none.
static int group_ending_at(Auto *au, StmtList list, int last) {
  int first = last;
  for (int stages = 1; first > 0 && stages < MOST_STAGES &&
                       !stmts_have_marks(SLICE(list, first - 1, first)) &&
                       !stmt_is_barrier(list.at[first - 1]);)
    stages += list.at[--first]->kind == FT_STMT_FOR;
  for (int tries = 0; tries < MOST_TRIES && first < last; tries++) {
    AxisList axes = axes_of(au, list, first, last);
    double most = (double)au->target->l2_bytes / 2;
    int start = last;
    EACH (axis, axes)
      most = fmax(most, axis.bytes);
    EACH (axis, axes) {
      if (axis.bytes < 0.9 * most)
        continue;
      if (try_axis(au, list, &axis))
        return axis.first;
      start = axis.first;
    }
    int nests = outermost_loops(au->arena, SLICE(list, start, last)).count;
    for (first = start, nests = (nests + 1) / 2; nests > 0; first++)
      nests -= outermost_loops(au->arena, SLICE(list, first, first + 1)).count;
  }
  return last;
}

static StmtList list_of(const Auto *au, int holder, bool is_orelse) {
  Stmt *s = auto_find(au, holder);
  return is_orelse ? s->orelse : s->body;
}

// An earlier rule has sized those for the caches.
static bool is_tiled(Stmt *s) {
  const char *derivation = s->tag->derivation;
  return derivation && (!strcmp(derivation, "split.0") || !strncmp(derivation, "tile_by", 7));
}

static void group_in(Auto *au, int holder) {
  for (int is_orelse = 0; is_orelse < 2; is_orelse++) {
    StmtList before = list_of(au, holder, is_orelse);
    for (int i = before.count - 1; i >= 0; i--) {
      StmtList list = list_of(au, holder, is_orelse);
      int position = list.count - 1, id = before.at[i]->tag->id;
      while (position >= 0 && list.at[position]->tag->id != id)
        position--;
      Stmt *s = position < 0 ? NULL : list.at[position];
      if (!s || !stmts_contain_kind(STMTS(s), FT_STMT_FOR) || auto_is_settled(au, id) ||
          is_tiled(s))
        continue;
      if (s->kind != FT_STMT_FOR || stmts_have_marks(STMTS(s)) ||
          group_ending_at(au, list, position) == position)
        group_in(au, id);
    }
  }
}

void group_stages(Auto *au) {
  group_in(au, auto_func(au)->root->tag->id);
}

// An array from malloc has no rows until it is given them. One that is small gains nothing by that.
void unflatten_stages(Auto *au) {
  EACH (old, stmts_flatten(au->arena, auto_func(au)->root->body)) {
    if (old->kind != FT_STMT_VAR_DEF || old->var->rank != 1 || old->tag->hidden ||
        !(bytes_declared(au, old) > (double)au->target->l2_bytes / 4))
      continue;
    for (bool has_more = true; has_more;) {
      StmtList path = auto_path(au, old->tag->id);
      StmtList list = stmt_siblings(path.at[path.count - 2], LAST(path));
      if (!var_hides_rows(au->arena, LAST(path),
                          SLICE(list, INDEX_OF(list, LAST(path)) + 1, list.count)))
        break;
      auto_try(au, "%s is used by rows", old->var->name);
      ft_var_unflatten(au->s, auto_selector(au, old->tag->id));
      has_more = auto_keep(au);
    }
  }
}

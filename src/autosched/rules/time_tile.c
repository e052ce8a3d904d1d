// A loop that repeats sweeps over the same arrays reads them from far away each time. The sweeps
// are fused, each a little behind the one before, and skewed against the repeats, which makes tiles
// of several repeats legal. Tiles along a diagonal are independent, and threads share them.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "autosched/rules/small.h"
#include "autosched/tile/wavefront.h"
#include "cost/cost.h"

#include <ft/affine.h>
#include <ft/recurrences.h>
#include <math.h>

enum { MAX_RADIUS = 4, MAX_SWEEPS = 8, LEAST_REPEATS = 4, THINNEST_TILE = 16 };
// Tiles that are short in time fill the diagonals better, while each still repeats enough.
enum { AMPLE_TILES = 10, ENOUGH_REPEATS = 8 };

typedef struct {
  Auto *au;
  int time;              // the ID of the repeating loop
  int depth;             // how many loops of the sweeps are tiled
  int64_t repeats, size; // of a tile
  int64_t lags[MAX_SWEEPS];
  const char *space[2];
} Tiling;

// How many loops deep a sweep is; 0 if it is none, or moves with the repeats.
static int sweep_depth(Stmt *time, Stmt *sweep) {
  int depth = 0;
  for (Stmt *s = sweep; s && s->kind == FT_STMT_FOR && s->step == 1 && !s->tag->hidden; depth++) {
    if (expr_uses(s->begin, time->var) || expr_uses(s->end, time->var))
      return 0;
    s = s->body.count == 1 ? s->body.at[0] : NULL;
  }
  return depth;
}

// The deepest sweep, if the body holds nothing but sweeps and passes along borders; else null.
static Stmt *main_sweep(Stmt *time) {
  Stmt *deepest = NULL;
  EACH (sweep, time->body) {
    if (!sweep_depth(time, sweep))
      return NULL;
    if (!deepest || sweep_depth(time, sweep) > sweep_depth(time, deepest))
      deepest = sweep;
  }
  return time->body.count <= MAX_SWEEPS ? deepest : NULL;
}

static int least_depth(Stmt *time) {
  int least = MAX_STMT_DEPTH;
  EACH (sweep, time->body)
    least = sweep_depth(time, sweep) < least ? sweep_depth(time, sweep) : least;
  return least;
}

// A pass along one row becomes a sweep over that row alone, which can be fused with the others.
static void widen_borders(Tiling *t, int depth) {
  Auto *au = t->au;
  Stmt *time = auto_find(au, t->time);
  EACH (sweep, time->body) {
    Stmt *write = LAST(stmts_flatten(au->arena, STMTS(sweep)));
    if (sweep_depth(time, sweep) == depth || !stmt_is_write(write) || write->var->rank != depth ||
        !expr_is_int(write->index.at[0], NULL))
      continue;
    int64_t sizes[MAX_RANK] = {1};
    ft_tile_by(au->s, auto_selector(au, sweep->tag->id), write->var->name, sizes, depth, false,
               NULL);
  }
}

// At the first level, finds the least lag that is legal. Further in, the same lag is taken: a
// smaller one might be legal to fuse with, but not to tile.
static const char *fuse_sweeps(Tiling *t, StmtList sweeps, int level) {
  Auto *au = t->au;
  const char *fused = auto_selector(au, sweeps.at[0]->tag->id);
  for (int i = 1; i < sweeps.count && fused; i++) {
    const char *next = auto_selector(au, sweeps.at[i]->tag->id), *result;
    for (t->lags[i] = level ? t->lags[i] : t->lags[i - 1];; t->lags[i]++) {
      result = ft_fuse_with(au->s, fused, next, &(ft_fuse_options){.lag = t->lags[i]});
      if (result || level || t->lags[i] == t->lags[i - 1] + MAX_RADIUS)
        break;
      ft_schedule_clear(au->s);
    }
    fused = result;
  }
  return fused;
}

static bool fuse_and_skew(Tiling *t) {
  Auto *au = t->au;
  Stmt *parent = auto_find(au, t->time);
  for (int level = 0; level < t->depth; level++) {
    t->space[level] = fuse_sweeps(t, outermost_loops(au->arena, parent->body), level);
    if (!(parent = auto_find(au, selector_id(t->space[level]))))
      return false;
  }
  const char *time = auto_selector(au, t->time);
  for (int level = t->depth - 1; level >= 0; level--) {
    int64_t factor =
        skew_factor(au, auto_find(au, t->time), auto_find(au, selector_id(t->space[level])), false);
    if (factor > 0)
      t->space[level] = ft_skew(au->s, time, t->space[level], factor);
    if (factor < 0 || !t->space[level])
      return false;
  }
  return true;
}

static void cut_tiles(Tiling *t) {
  ft_schedule *s = t->au->s;
  ft_loop_pair time = ft_split(s, auto_selector(t->au, t->time), t->repeats), space[2];
  const char *order[6] = {time.outer};
  order[t->depth + 1] = time.inner;
  for (int level = 0; level < t->depth; level++) {
    space[level] = ft_split_with(s, t->space[level], &(ft_split_options){t->size, .aligned = true});
    order[1 + level] = space[level].outer;
    order[t->depth + 2 + level] = space[level].inner;
  }
  ft_reorder(s, order, 2 * t->depth + 2);
  // With two loops tiled, a diagonal across those has more tiles than one across the repeats.
  if (t->au->threads > 1)
    share_diagonals(t->au, order[t->depth - 1], order[t->depth]);
}

static bool choose_tile(Tiling *t, Stmt *time, Stmt *sweep) {
  Auto *au = t->au;
  double bytes = estimate_footprint(auto_scenario(au), time, NULL),
         room = (double)au->target->l2_bytes / 2;
  double rows = loop_typical_trips(auto_scenario(au), sweep),
         repeats = loop_typical_trips(auto_scenario(au), time);
  bool needs_threads = au->threads > 1 &&
                       loop_kind(auto_scenario(au), sweep, (StmtList){0}) == LOOP_SERIAL &&
                       estimate_cycles(auto_scenario(au), sweep) > 1e5;
  if (repeats < LEAST_REPEATS || rows < 4 * THINNEST_TILE ||
      !(needs_threads || (bytes > 3 * room * au->threads && is_memory_bound(au, sweep))))
    return false;
  double size = room / (bytes / rows);
  t->depth = size < THINNEST_TILE / 2.0 && least_depth(time) > 2 ? 2 : 1;
  if (t->depth == 2)
    size = sqrt(size * loop_typical_trips(auto_scenario(au), sweep->body.at[0]));
  size *= (double[]){1, 0.5, 2}[auto_fork(au, "time tile size", 3)];
  t->size = (int64_t)fmax(fmin(size, rows / (4 * au->threads)) / 8, THINNEST_TILE / 8.0) * 8;
  // Diagonals across the repeats need several tiles for each thread.
  double most = t->depth == 2 ? 8 : fmin(16, repeats / (au->threads > 1 ? 3 * au->threads : 1));
  if (t->depth == 1 && au->threads > 1)
    most = fmin(most, fmax(repeats / (AMPLE_TILES * (au->threads - 1)), ENOUGH_REPEATS));
  t->repeats =
      (int64_t)fmax(most * (double[]){1, 0.5, 2}[auto_fork(au, "time tile repeats", 3)], 2);
  return true;
}

static bool sweeps_stay_put(Arena *a, Stmt *time) {
  EACH (s, stmts_flatten(a, time->body))
    if (stmt_is_write(s) && s->var->rank &&
        (s->kind != FT_STMT_STORE || exprs_use(s->index, time->var)))
      return s->kind == FT_STMT_REDUCE_TO && !exprs_use(s->index, time->var) &&
             time->body.count > 1;
  return true;
}

// A diagonal across few repeats has fewer tiles than there are threads. Those calls do better to
// share the rows of each sweep.
static void spare_few_repeats(Tiling *t, Stmt *time, Stmt *sweep) {
  Auto *au = t->au;
  if (t->depth == 1 && au->threads > 1 &&
      loop_kind(auto_scenario(au), sweep, (StmtList){0}) != LOOP_SERIAL)
    t->time = version_for_few_trips(au, time, t->repeats * au->threads);
}

static bool try_tiles(Tiling *t, const char *name, int depth) {
  Auto *au = t->au;
  auto_try(au, "%d trips of %s run on each tile of %d rows while it is in cache", (int)t->repeats,
           name, (int)t->size);
  widen_borders(t, depth);
  if (ft_schedule_status(au->s) || !fuse_and_skew(t)) {
    auto_undo(au);
    return false;
  }
  cut_tiles(t);
  return auto_keep(au);
}

void rule_time_tile(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *time = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    Stmt *sweep =
        time && time->step == 1 && !stmts_have_marks(STMTS(time)) ? main_sweep(time) : NULL;
    int depth = sweep ? sweep_depth(time, sweep) : 0;
    Tiling t = {au, id};
    if (depth < 2 || !sweeps_stay_put(au->arena, time) ||
        loop_kind(auto_scenario(au), time, (StmtList){0}) != LOOP_SERIAL ||
        !choose_tile(&t, time, sweep))
      continue;
    const char *name = time->var->name;
    int foreign = au->view->foreign.count;
    auto_begin(au);
    spare_few_repeats(&t, time, sweep);
    if (try_tiles(&t, name, depth)) {
      auto_keep(au);
    } else {
      auto_undo(au);
      au->view->foreign.count = foreign;
    }
  }
  EACH (id, auto_loop_ids(au))
    if (!auto_is_settled(au, id))
      tile_for_threads(au, auto_find(au, id));
}

// A team, which is a warp or a whole block, for each trip of the band's first loops. Its threads
// stride through a loop of each nest further in. That suits rows that are reduced or passed over
// several times. A band that starts with a serial loop gets one block, which spares launches.
#include "ast/walk.h"
#include "autosched/gpu/mapping.h"
#include "cost/gpu/gpu.h"
#include "cost/summary.h"
#include "target/cards.h"

#include <math.h>

enum { FEWEST_SHARED_TRIPS = 6, WARPS_OF_A_BLOCK = 4, TRIPS_OF_A_THREAD = 32 };
enum { LARGEST_BLOCK_SUMS = 16 << 10 };

static bool is_worth_sharing(const Auto *au, Stmt *loop) {
  const Scenario *sc = auto_scenario(au);
  return !loop->tag->hidden && !loop_is_marked(loop) &&
         (loop_typical_trips(sc, loop) >= FEWEST_SHARED_TRIPS || !trips_are_known(sc, loop)) &&
         loop_kind(sc, loop, (StmtList){0}) != LOOP_SERIAL;
}

// Adds the loops that threads should share, none of which is in another. Returns the sectors that
// the worst of them takes.
static double find_shared_loops(const Auto *au, StmtList list, bool goes_deep, IntList *ids) {
  double worst = 0;
  EACH (loop, outermost_loops(au->arena, list)) {
    double own =
        is_worth_sharing(au, loop) ? sectors_along(auto_scenario(au), loop, loop) : INFINITY;
    int before = ids->count;
    double inner = goes_deep || isinf(own) ? find_shared_loops(au, loop->body, goes_deep, ids) : 0;
    if (isfinite(own) && (ids->count == before || own <= inner)) {
      ids->count = before;
      PUSH(au->arena, *ids, loop->tag->id);
      inner = own;
    }
    worst = fmax(worst, inner);
  }
  return worst;
}

static StmtList team_body(const Band *band, IntList bound) {
  return bound.count ? band->loops.at[LAST(bound)]->body : SLICE(band->loops, 0, 1);
}

static void propose_sizes(const Auto *au, const Band *band, Mapping m, MappingList *mappings) {
  m.across = m.bound.count ? BLOCK_THREADS : MAX_BLOCK_THREADS;
  m.down = 1;
  PUSH(au->arena, *mappings, m);
  m.across = WARP_THREADS;
  m.down = m.bound.count && band->kinds[LAST(m.bound)] == LOOP_FREE ? WARPS_OF_A_BLOCK : 1;
  PUSH(au->arena, *mappings, m);
}

static void propose_with(const Auto *au, const Band *band, IntList bound, MappingList *mappings) {
  IntList outer = {0}, deep = {0};
  double sectors = find_shared_loops(au, team_body(band, bound), false, &outer);
  if (!outer.count)
    return;
  propose_sizes(au, band, (Mapping){BY_TEAMS, bound}, mappings);
  Stmt *last = bound.count ? band->loops.at[LAST(bound)] : NULL;
  if (last && band->kinds[LAST(bound)] == LOOP_FREE &&
      sectors_along(auto_scenario(au), last, last) < sectors)
    for (int down = 8; down <= WARP_THREADS; down *= 4)
      PUSH(au->arena, *mappings,
           (Mapping){BY_TEAMS, bound, WARP_THREADS, down, .is_sideways = true});
  find_shared_loops(au, team_body(band, bound), true, &deep);
  bool differs = deep.count != outer.count;
  EACH (id, deep)
    differs |= !CONTAINS(outer, id);
  if (differs)
    propose_sizes(au, band, (Mapping){BY_TEAMS, bound, .goes_deep = true}, mappings);
}

void propose_teams(const Auto *au, const Band *band, MappingList *mappings) {
  IntList bound = {0};
  LoopKind kind = band->kinds[0];
  bool ends_in_loops = stmts_contain_kind(LAST(band->loops)->body, FT_STMT_FOR);
  int most = band->loops.count - !ends_in_loops;
  while (bound.count < most && kind != LOOP_SERIAL && band->kinds[bound.count] == kind)
    PUSH(au->arena, bound, bound.count);
  if (kind == LOOP_REDUCES) {
    // A lone loop is cut into pieces for the blocks, and so is one whose trips do little.
    Mapping pieces = {BY_TEAMS, .across = BLOCK_THREADS, .down = 1};
    for (int trips = TRIPS_OF_A_THREAD; trips >= (ends_in_loops ? 1 : 4); trips /= 4) {
      pieces.chunk = (int64_t)trips * BLOCK_THREADS;
      PUSH(au->arena, *mappings, pieces);
    }
  }
  if (kind == LOOP_SERIAL || (bound.count && (ends_in_loops || band->kinds[most] != LOOP_FREE)))
    propose_with(au, band, bound, mappings);
  // Fewer teams with more to do make fewer atomic updates.
  if (kind == LOOP_REDUCES && bound.count > 1)
    propose_with(au, band, SLICE(bound, 0, 1), mappings);
}

// Thread t makes the trips t, t + threads and so on. With the thread loop outermost, a reduction is
// combined once, after all of those. A loop that cannot be bound is left to one thread.
static void share_among_threads(Auto *au, int id, int threads, ft_parallel_scope axis) {
  const char *loop = auto_selector(au, id);
  bool fits = loop_max_trips(au->arena, NULL, auto_find(au, id)) <= threads;
  for (int is_swapped = !fits; is_swapped >= 0; is_swapped--) {
    auto_begin(au);
    ft_loop_pair pair = fits ? (ft_loop_pair){.inner = loop} : ft_split(au->s, loop, threads);
    if (is_swapped)
      ft_reorder(au->s, (const char *[]){pair.inner, pair.outer}, 2);
    ft_parallelize(au->s, pair.inner, axis);
    if (auto_keep(au))
      return;
  }
}

// Sums whose cells data chooses are first gathered in the block's shared memory, as in a histogram.
static void gather_in_block(Auto *au, int id) {
  const Scenario *sc = auto_scenario(au);
  Stmt *loop = auto_find(au, id);
  StringList names = {0};
  EACH (use, summary_in(sc, summarize(sc, loop), loop)->uses) {
    const Stream *stream = use->flow.stream;
    if (stream->reduces && expr_reads_memory(LAST(stream->index)) &&
        use->flow.at[0].bytes <= LARGEST_BLOCK_SUMS && !CONTAINS(names, stream->var->name))
      PUSH(au->arena, names, stream->var->name);
  }
  EACH (name, names) {
    auto_begin(au);
    ft_cache_reduction_with(au->s, auto_selector(au, id), name, &(ft_cache_options){FT_MEM_SHARED});
    auto_keep(au);
  }
}

void map_by_teams(Auto *au, const Band *band, Mapping m) {
  const char *first = auto_selector(au, band->loops.at[0]->tag->id), *rows = NULL;
  StringList grid = {0};
  IntList shared = {0};
  if (!m.chunk)
    find_shared_loops(au, team_body(band, m.bound), m.goes_deep, &shared);
  EACH (position, m.bound)
    PUSH(au->arena, grid, auto_selector(au, band->loops.at[position]->tag->id));
  if (!grid.count) {
    ft_loop_pair pair = ft_split_with(au->s, first, &(ft_split_options){m.chunk, !m.chunk});
    PUSH(au->arena, grid, pair.outer);
    if (m.chunk)
      PUSH(au->arena, shared, selector_id(pair.inner));
  } else if (m.down > 1) {
    ft_loop_pair pair = ft_split(au->s, LAST(grid), m.is_sideways ? m.across : m.down);
    LAST(grid) = pair.outer;
    rows = pair.inner;
  }
  if (!ft_schedule_status(au->s) && band->kinds[0] == LOOP_REDUCES && shared.count == 1)
    gather_in_block(au, shared.at[0]);
  bind_to_grid(au, grid);
  if (rows)
    ft_parallelize(au->s, rows, m.is_sideways ? FT_THREAD_X : FT_THREAD_Y);
  EACH (id, ft_schedule_status(au->s) ? (IntList){0} : shared)
    share_among_threads(au, id, m.is_sideways ? m.down : m.across,
                        m.is_sideways ? FT_THREAD_Y : FT_THREAD_X);
}

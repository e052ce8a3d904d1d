// Binds each nest to blocks and threads. Every mapping that might suit it is applied, priced and
// undone. Some only reshape the nest and leave the pieces to be bound in turn, so this is a search
// over a tree, in which each piece is settled by itself.
#include "ast/scopes.h"
#include "ast/walk.h"
#include "autosched/gpu/mapping.h"
#include "autosched/gpu/products.h"
#include "cost/estimate.h"
#include "cost/gpu/gpu.h"
#include "schedule/state.h"
#include "support/context.h"
#include "target/cards.h"

#include <math.h>

enum { NEST_EFFORT = 60000000 };
enum { TUNED_MAPPINGS = 6 };
// A mapping that takes more launches or temporaries must leave no more than this part of the time.
static const double worth_reshaping = 0.9;
// Likewise no mapping at all, which costs dearly if the sizes turn out larger.
static const double worth_one_thread = 0.5;

Band band_at(const Auto *au, Stmt *loop) {
  Band band = {0};
  for (; loop && loop->kind == FT_STMT_FOR && !loop_is_marked(loop) && !loop->tag->hidden;
       loop = loop->body.count == 1 ? loop->body.at[0] : NULL) {
    band.kinds[band.loops.count] = loop_kind(auto_scenario(au), loop, (StmtList){0});
    PUSH(au->arena, band.loops, loop);
  }
  return band;
}

// The innermost loop goes along x, so that blocks which run together touch memory that is near.
void bind_to_grid(Auto *au, StringList loops) {
  int first = 0;
  const char *outer = loops.at[0];
  for (; loops.count - first > 3; first++)
    outer = ft_merge(au->s, outer, loops.at[first + 1]);
  int axes[] = {FT_BLOCK_Z, FT_BLOCK_Y, FT_BLOCK_X}, *axis = axes + 3 - (loops.count - first);
  // Only x has room for any number of blocks.
  for (int i = first; i + 1 < loops.count && !ft_schedule_status(au->s); i++) {
    int64_t trips = loop_max_trips(au->arena, NULL,
                                   auto_find(au, selector_id(i == first ? outer : loops.at[i])));
    if (trips > MAX_GRID_BLOCKS_YZ && trips < INT32_MAX) {
      axes[2] = axis[i - first];
      axis[i - first] = FT_BLOCK_X;
      break;
    }
  }
  for (int i = first; i < loops.count; i++)
    ft_parallelize(au->s, i == first ? outer : loops.at[i], axis[i - first]);
}

static bool has_launch(Arena *a, StmtList list) {
  EACH (s, stmts_flatten(a, list))
    if (s->marks.parallel)
      return true;
  return false;
}

void bind_inside(Auto *au, StmtList list, int64_t hurries_at) {
  EACH (loop, outermost_loops(au->arena, list))
    bind_nest(au, loop->tag->id, hurries_at);
}

static const char *reason_for(Arena *a, const Band *band, Mapping m) {
  const char *first = band->loops.at[0]->var->name;
  const char *last = m.bound.count ? band->loops.at[LAST(m.bound)]->var->name : first;
  switch (m.method) {
  case BY_POINTS:
    return format(
        a, "warps run along %s, in blocks of %d x %d threads%s", last, m.across, m.down,
        m.turned
            ? format(a, "; %s runs the other way, and is turned in shared memory", m.turned->name)
        : m.cut ? format(a, "; blocks share the sum over %s", band->loops.at[m.cut - 1]->var->name)
                : "");
  case BY_TEAMS:
    return m.chunk         ? format(a, "each block takes %d trips of %s", (int)m.chunk, first)
           : m.bound.count ? format(a, "%d threads work together in each trip of %s",
                                    m.is_sideways ? m.down : m.across, last)
                           : format(a, "%s is serial, and one block runs all of it", first);
  case BY_PARTS: return format(a, "the parts of %s are launched one after another", last);
  case BY_WAVES: return format(a, "the trips of %s depend on each other, and run in waves", first);
  case BY_PIVOT:
    return format(a, "only trip %s of %s holds the others back", m.pivot->name,
                  band->loops.at[m.cut - 1]->var->name);
  default: return format(a, "%s runs on the host", first);
  }
}

static MappingList propose(const Auto *au, const Band *band) {
  MappingList mappings = {0};
  propose_points(au, band, &mappings);
  propose_teams(au, band, &mappings);
  if (band->kinds[0] != LOOP_FREE || !mappings.count)
    PUSH(au->arena, mappings, (Mapping){BY_HOST});
  propose_reshaping(au, band, &mappings);
  return mappings;
}

static void apply_mapping(Auto *au, const Band *band, Mapping m) {
  switch (m.method) {
  case BY_POINTS: map_by_points(au, band, m); break;
  case BY_TEAMS: map_by_teams(au, band, m); break;
  case BY_PARTS: map_by_parts(au, band); break;
  case BY_WAVES: map_by_waves(au, band, m); break;
  case BY_PIVOT: map_by_pivot(au, band, m); break;
  case BY_HOST: bind_inside(au, band->loops.at[0]->body, band->hurries_at); break;
  }
}

typedef struct {
  Version *version;
  double seconds;
} Attempt;
typedef LIST(Attempt) AttemptList;

// The outermost loops that are not among `others`, and so have come from the nest.
static StmtList own_loops(const Auto *au, IntList others) {
  StmtList loops = {0};
  EACH (loop, outermost_loops(au->arena, auto_func(au)->root->body))
    if (!CONTAINS(others, loop->tag->id))
      PUSH(au->arena, loops, loop);
  return loops;
}

static double own_seconds(const Auto *au, IntList others) {
  double seconds = 0;
  EACH (loop, own_loops(au, others))
    seconds += gpu_seconds(auto_scenario(au), loop);
  return seconds;
}

static int count_bound(Arena *a, StmtList list) {
  int count = 0;
  EACH (s, stmts_flatten(a, list))
    count += s->marks.parallel != 0;
  return count;
}

// Keeps the list in order, with the cheapest first.
static void attempt(Auto *au, const Band *band, Mapping m, IntList others, AttemptList *attempts) {
  int bound = count_bound(au->arena, own_loops(au, others));
  auto_try(au, "%s", reason_for(au->arena, band, m));
  apply_mapping(au, band, m);
  if (!ft_schedule_status(au->s) && count_bound(au->arena, own_loops(au, others)) > bound) {
    Attempt made = {au->s->version, own_seconds(au, others)};
    made.seconds /= m.method == BY_PARTS ? worth_reshaping : 1;
    arena_hold(au->arena, made.version->arena);
    PUSH(au->arena, *attempts, made);
    for (Attempt *at = &LAST(*attempts); at > attempts->at && at[-1].seconds > made.seconds; at--) {
      at[0] = at[-1];
      at[-1] = made;
    }
  }
  auto_undo(au);
}

void bind_nest(Auto *au, int id, int64_t hurries_at) {
  Stmt *loop = auto_find(au, id);
  if (!loop || loop->marks.parallel)
    return;
  Band band = band_at(au, loop);
  band.hurries_at = hurries_at;
  if (!band.loops.count || has_launch(au->arena, loop->body)) {
    bind_inside(au, loop->marks.vector_width ? (StmtList){0} : loop->body, hurries_at);
    return;
  }
  if (try_product(au, loop))
    return;
  IntList others = {0};
  EACH (top, outermost_loops(au->arena, auto_func(au)->root->body))
    if (!stmt_find(top, id))
      PUSH(au->arena, others, top->tag->id);
  AttemptList attempts = {0};
  EACH (m, propose(au, &band))
    if (!attempts.count || au->ctx->effort < hurries_at)
      attempt(au, &band, m, others, &attempts);
  if (!attempts.count && band.kinds[0] == LOOP_FREE)
    attempt(au, &band, (Mapping){BY_HOST}, others, &attempts);
  // Many launches that each do little are slower than one thread.
  if (!attempts.count || own_seconds(au, others) < worth_one_thread * attempts.at[0].seconds)
    return;
  int count = attempts.count < TUNED_MAPPINGS ? attempts.count : TUNED_MAPPINGS;
  Version *chosen =
      attempts.at[auto_choose(au, format(au->arena, "mapping #%d", id), count)].version;
  arena_retain(chosen->arena);
  schedule_set_version(au->s, chosen);
}

// No limit stops this rule, since a nest that it left alone would run on one thread.
void rule_bind(Auto *au) {
  StmtList nests = auto_nests(au);
  au->view->scenario.deadline = 0;
  EACH (loop, nests)
    bind_nest(au, loop->tag->id, au->ctx->effort + (int64_t)(NEST_EFFORT / sqrt(nests.count)));
}

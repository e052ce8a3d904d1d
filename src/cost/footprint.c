// What each loop of a whole program touches, and the traffic that follows. Unlike a plan's single
// chain, a loop may hold many nests, which share its room in the caches and each other's data.
#include "cost/summary.h"

#include <math.h>

// A stream is compared with so many earlier ones of its array.
enum { MAX_COMPARED = 16 };
// Rows that are a multiple of this apart crowd into a few sets, so their misses wait for each
// other.
enum { CROWDED_STRIDE = 512 };

// The loop at that depth around a stream; null for the level past its own loop.
static const Summary *loop_at(const ArrayUse *use, int level) {
  const Summary *loop = use->owner;
  while (loop->depth > level)
    loop = loop->outer;
  return loop->depth == level ? loop : NULL;
}

static void spans_at(const ArrayUse *use, int level, double *spans) {
  const Nest *nest = use->owner->nest;
  for (int l = 0; l < nest->count; l++)
    spans[l] = 1;
  for (const Summary *loop = use->owner; loop; loop = loop->outer) {
    int l = nest_position(nest, loop->stmt);
    if (l >= 0 && loop->depth >= level)
      spans[l] = nest->loops[l].trips;
    else if (l >= 0 && loop->stmt->marks.vector_width && level <= use->owner->depth)
      spans[l] = use->owner->lanes;
  }
}

static void find_team(const Scenario *sc, ArrayUse *use) {
  StreamFlow *flow = &use->flow;
  for (const Summary *loop = use->owner; loop && sc->threads > 1; loop = loop->outer) {
    if (!loop->stmt->marks.parallel || loop->trips <= 0)
      continue;
    StmtList declared = scenario_path_to_def(sc, flow->stream->var);
    flow->team_level = loop->depth;
    flow->team = fmax(fmin(sc->threads, loop->trips / loop->entries), 1);
    flow->is_private = CONTAINS(declared, loop->stmt);
    flow->is_divided = !flow->is_private &&
                       stream_moves_with(flow->stream, nest_position(use->owner->nest, loop->stmt));
  }
}

static ArrayUse *new_use(const Scenario *sc, Summary *owner, const Stream *stream) {
  Arena *a = sc->arena;
  const Plan *plan = &owner->plan;
  int levels = owner->depth + 2, tile = levels - 1;
  for (const Summary *loop = owner; loop->stmt->marks.unroll == UNROLL_FULL; loop = loop->outer)
    tile = loop->depth;
  StreamFlow flow = {stream,
                     NEW_ARRAY(a, Coverage, levels),
                     tile,
                     levels,
                     has_loop(stream->varies, plan->unrolled) &&
                         has_loop(stream->varies, plan->vector),
                     -1,
                     1};
  ArrayUse *use =
      MAKE(a, ArrayUse, flow, owner, NEW_ARRAY(a, Novelty, levels), NEW_ARRAY(a, Novelty, levels));
  for (int level = 0; level < levels; level++) {
    double spans[MAX_NEST_LOOPS];
    spans_at(use, level, spans);
    use->flow.at[level] = stream_extent(stream, owner->nest, spans);
    if (has_loop(stream->renewed, plan->vector)) // each lane has its own
      use->flow.at[level].bytes *= owner->lanes;
    use->in_run[level] = use->in_trip[level] = (Novelty){1, stream->stores > 0};
  }
  use->flow.misses_overlap = true;
  for (int level = 0; level < levels; level++) {
    double stride = use->flow.at[level].row_stride;
    use->flow.misses_overlap &= !stride || fmod(stride, CROWDED_STRIDE) != 0;
  }
  find_team(sc, use);
  return use;
}

// The part of the cells of `x` that `y` has too, as far as the boxes around them tell.
static double overlap(const ArrayUse *x, const ArrayUse *y, int level) {
  double x_spans[MAX_NEST_LOOPS], y_spans[MAX_NEST_LOOPS], part = 1;
  spans_at(x, level, x_spans);
  spans_at(y, level, y_spans);
  for (int d = 0; d < x->flow.stream->var->rank; d++) {
    const StreamDim *p = &x->flow.stream->dims[d], *q = &y->flow.stream->dims[d];
    double own = dimension_width(p, x->owner->nest, x_spans),
           other = dimension_width(q, y->owner->nest, y_spans);
    double apart = fabs(p->centre + (p->low + p->high) / 2 - q->centre - (q->low + q->high) / 2);
    double common = fmin(own, other);
    // Centres are rough where loops are tiled, so boxes that meet by half are taken to coincide.
    if ((own + other) / 2 - apart < common / 2)
      common = fmax((own + other) / 2 - apart, 0);
    part *= isinf(own) ? 1 : common / own;
  }
  return fmin(part, y->flow.at[level].cell_bytes / x->flow.at[level].cell_bytes);
}

typedef struct Earlier {
  const ArrayUse *use;
  double touched; // by all before it
  const struct Earlier *next;
} Earlier;

// Of the streams of a loop, in one run of it or in one trip.
static void find_novelty(Arena *a, const Summary *loop, bool in_trip) {
  int level = loop->depth + in_trip;
  Map latest = {0};
  double touched = 0;
  EACH (use, loop->uses) {
    Novelty *novelty = &(in_trip ? use->in_trip : use->in_run)[level];
    const Earlier *first = map_get(&latest, use->flow.stream->var), *e = first;
    for (int n = 0; e && n < MAX_COMPARED; e = e->next, n++) {
      double rest = 1 - overlap(use, e->use, level);
      if (rest < novelty->fresh)
        *novelty =
            (Novelty){rest, novelty->clean, touched - e->touched + e->use->flow.at[level].bytes};
      if (e->use->flow.stream->stores)
        novelty->clean = fmin(novelty->clean, rest);
    }
    map_put(a, &latest, use->flow.stream->var, MAKE(a, Earlier, use, touched, first));
    touched += novelty->fresh * use->flow.at[level].bytes;
  }
}

void find_footprints(const Scenario *sc, SummaryTree *tree) {
  EACH (owner, tree->all) {
    for (int i = 0; owner->nest && owner->work_trips > 0 && i < owner->nest->streams.count; i++) {
      ArrayUse *use = new_use(sc, owner, &owner->nest->streams.at[i]);
      for (Summary *loop = owner; loop; loop = loop->outer)
        PUSH(sc->arena, loop->uses, use);
    }
  }
  SCRATCH(a, arena_context(sc->arena));
  EACH (loop, tree->all) {
    find_novelty(a, loop, false);
    find_novelty(a, loop, true);
  }
}

// Traffic -----------------------------------------------------------------------------------------

typedef struct {
  CacheLevel cache;
  double capacity;
  double weight; // of this capacity among those that are tried
} Filling;

static bool overflows(Filling f, const Summary *loop, bool in_trip) {
  int level = loop->depth + in_trip;
  double held = 0;
  EACH (use, loop->uses)
    held +=
        (in_trip ? use->in_trip : use->in_run)[level].fresh * flow_held(&use->flow, f.cache, level);
  return held > f.capacity;
}

static void move(Filling f, const ArrayUse *use, int level, Novelty novelty, Traffic *traffic) {
  const Summary *loop = loop_at(use, level);
  double runs = f.weight * (loop ? (loop->entries - loop->empty_entries) / loop->lanes
                                 : use->owner->work_trips);
  const Stream *stream = use->flow.stream;
  flow_move(&use->flow, f.cache, level,
            stream->is_streamed && !stream->loads ? 0 : runs * novelty.fresh, runs * novelty.clean,
            traffic);
}

// Subscripts from data come in no order, so each finds its line as often as the cache holds it.
static double scattered_misses(Filling f, const ArrayUse *use, int level) {
  const Stream *stream = use->flow.stream;
  double size = flow_held(&use->flow, f.cache, 0);
  for (int d = 0; d < stream->var->rank && level <= use->owner->depth; d++) {
    int l = nest_position(use->owner->nest, loop_at(use, level)->stmt);
    for (; l >= 0 && l < use->owner->nest->count; l++)
      if (isnan(stream->dims[d].reach[l]) && size > f.capacity)
        return 1 - f.capacity / size;
  }
  return 0;
}

// `full` is the innermost loop around the stream a run of which overflows the cache, or null.
static void fill(Filling f, ArrayUse *use, const Summary *full, bool trip_overflows) {
  Cost *cost = &use->owner->cost;
  int level = full ? full->depth : -1,
      conflict = flow_conflict_level(&use->flow, f.cache, f.capacity);
  Traffic moved = {0};
  if (conflict > level && !use->owner->is_in_library) {
    move(f, use, conflict, use->in_run[conflict], &moved);
  } else if (full && trip_overflows) {
    Novelty recent = use->in_trip[level + 1];
    move(f, use, level + 1, recent.distance <= f.capacity ? recent : use->in_run[level + 1],
         &moved);
  } else {
    move(f, use, full ? level : 0, use->in_run[full ? level : 0], &moved);
    double misses = full ? scattered_misses(f, use, level + 1) : 0;
    move((Filling){f.cache, f.capacity, f.weight * misses}, use, level + 1, use->in_run[level + 1],
         &moved);
  }
  // Only what the second cache misses gets as far as the last.
  if (f.cache == CACHE_L2)
    use->second_misses += moved.bytes[f.cache];
  if (f.cache == CACHE_L3 && moved.bytes[f.cache] > f.weight * use->second_misses) {
    moved.cycles[f.cache] *= f.weight * use->second_misses / moved.bytes[f.cache];
    moved.bytes[f.cache] = f.weight * use->second_misses;
  }
  cost->cold_bytes[f.cache] += moved.bytes[f.cache];
  if (full || conflict >= 0)
    traffic_add(&cost->traffic, &moved);
}

// A library is taken to tile so well that it passes over its operands once.
static void fill_loop(Filling f, const Summary *loop, const Summary *full, bool trip_overflows) {
  if (full == loop->outer && !(loop->outer && loop->outer->is_in_library) &&
      overflows(f, loop, false)) {
    full = loop;
    trip_overflows = !loop->is_in_library && overflows(f, loop, true);
  }
  for (int i = 0; i < loop->uses.count && loop->uses.at[i]->owner == loop; i++)
    fill(f, loop->uses.at[i], full, trip_overflows);
  EACH (inner, loop->inner)
    fill_loop(f, inner, full, trip_overflows);
}

// A cache does not lose everything at once as the data outgrows it, so two sizes are averaged.
void add_traffic(const Scenario *sc, const SummaryTree *tree) {
  for (CacheLevel cache = 0; cache < CACHE_COUNT; cache++) {
    double sure = cache_capacity(sc, cache);
    const CacheCosts *c = &memory_costs.caches[cache];
    fill_loop((Filling){cache, sure * c->likely / c->usable, 0.5}, tree->root, NULL, false);
    fill_loop((Filling){cache, sure * c->possible / c->usable, 0.5}, tree->root, NULL, false);
  }
}

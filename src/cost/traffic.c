#include "cost/traffic.h"
#include "cost/threads.h"

#include <math.h>

void traffic_add(Traffic *sum, const Traffic *more) {
  for (int cache = 0; cache < CACHE_COUNT; cache++) {
    sum->cycles[cache] += more->cycles[cache];
    sum->bytes[cache] += more->bytes[cache];
  }
}

double worst_traffic_cycles(const Traffic *traffic) {
  double sum = 0;
  for (int cache = 0; cache < CACHE_COUNT; cache++)
    sum += traffic->cycles[cache];
  return sum;
}

double traffic_cycles(const Traffic *traffic) {
  double slowest = 0;
  for (int cache = 0; cache < CACHE_COUNT; cache++)
    slowest = fmax(slowest, traffic->cycles[cache]);
  return slowest + memory_costs.exposed_fill * (worst_traffic_cycles(traffic) - slowest);
}

bool rows_are_crowded(double stride) {
  return stride && fmod(stride, memory_costs.page_bytes / 4) == 0;
}

double cache_capacity(const Scenario *sc, CacheLevel cache) {
  Target *t = sc->target;
  double siblings = threads_per_core(t, sc->threads);
  double usable = memory_costs.caches[cache].usable;
  if (cache == CACHE_TLB)
    return usable * memory_costs.mapped_pages * memory_costs.page_bytes / siblings;
  if (cache == CACHE_L3)
    return usable * (double)t->l3_bytes * last_caches(t, sc->threads);
  return usable * (double)(cache == CACHE_L1 ? t->l1_bytes : t->l2_bytes) / siblings;
}

static double whole_lines(double bytes) {
  return ceil(bytes / LINE_BYTES) * LINE_BYTES;
}

// To the TLB, a row takes up a whole page, or all the way to the next row.
static double bytes_seen(Coverage extent, CacheLevel cache) {
  if (cache != CACHE_TLB)
    return extent.bytes;
  return extent.bytes *
         fmax(fmin(extent.row_stride, memory_costs.page_bytes) / whole_lines(extent.run), 1);
}

// A core's own caches see its part of the team's loop. The last one sees all threads at once.
static double team_factor(const StreamFlow *flow, CacheLevel cache, int level) {
  bool is_inside = level > flow->team_level;
  if (cache == CACHE_L3)
    return flow->is_private || (flow->is_divided && is_inside) ? flow->team : 1;
  return flow->is_divided && !is_inside ? 1 / flow->team : 1;
}

double flow_held(const StreamFlow *flow, CacheLevel cache, int level) {
  if (level >= flow->kept_from)
    return 0;
  return bytes_seen(flow->at[level], cache) * team_factor(flow, cache, level);
}

// Rows that are 2^k bytes apart use only some of the sets, and so take up 2^k bytes each. The last
// cache hashes its addresses.
static double occupancy(const StreamFlow *flow, CacheLevel cache, int level) {
  Coverage extent = flow->at[level];
  double held = flow_held(flow, cache, level), row = whole_lines(extent.run);
  if (cache > CACHE_L2 || !extent.row_stride || extent.row_stride > 1e15)
    return held;
  int64_t stride = (int64_t)extent.row_stride, alignment = stride & -stride;
  return held / row * fmax(row, fmin((double)alignment, memory_costs.page_bytes));
}

// A stream that crowds into a few sets pushes out itself, and little else. One tile's rows come and
// go in order, which the cache's spare ways absorb.
int flow_conflict_level(const StreamFlow *flow, CacheLevel cache, double capacity) {
  int level = flow->tile;
  while (level >= 0 && occupancy(flow, cache, level) <= capacity * (level == flow->tile ? 2 : 1))
    level--;
  return level;
}

// The hardware follows a few rows at once, so a run lasts as long as there are no more than those.
// From memory it follows one row in a page, and a tile that steps along several leaves it no
// pattern.
static double run_length(const StreamFlow *flow, CacheLevel cache) {
  int level = flow->tile;
  while (level > 0 && flow->at[level].bytes <=
                          memory_costs.prefetched_streams * (flow->at[level].run + LINE_BYTES - 1))
    level--;
  double run = fmax(flow->at[level].run, flow->misses_overlap
                                             ? memory_costs.overlapped_run
                                             : memory_costs.caches[cache].shortest_run),
         stride = flow->at[flow->tile].row_stride;
  bool is_confused =
      cache == CACHE_L3 && flow->interleaves && stride && stride < memory_costs.page_bytes;
  return is_confused ? fmin(run, stride) : run;
}

void flow_move(const StreamFlow *flow, CacheLevel cache, int level, double loads, double stores,
               Traffic *traffic) {
  double bytes = bytes_seen(flow->at[level], cache) * team_factor(flow, cache, level);
  // Each core loads what it needs itself, but one thread's miss in the last cache serves them all.
  if (cache == CACHE_L3 ? level > flow->team_level : level <= flow->team_level)
    bytes *= cache == CACHE_L3 ? 1 / flow->team : flow->team;
  traffic->bytes[cache] += bytes * (loads + stores);
  bytes *= loads + memory_costs.write_back * stores;
  const CacheCosts *c = &memory_costs.caches[cache];
  traffic->cycles[cache] +=
      bytes * (1 + c->restart_bytes / run_length(flow, cache)) / c->bytes_per_cycle;
}

// A plan's traffic
// ----------------------------------------------------------------------------------

// Threads are taken to share the outermost level that has trips for most of them.
static void guess_team(const Scenario *sc, const Nest *nest, const Plan *plan, StreamFlow *flow) {
  for (int level = 0; level < plan->count && sc->threads > 1; level++) {
    int l = plan->levels[level].loop;
    if (nest->loops[l].kind == LOOP_SERIAL || 2 * level_trips(nest, plan, level) < sc->threads)
      continue;
    flow->team_level = level;
    flow->team = fmin(sc->threads, level_trips(nest, plan, level));
    flow->is_divided = has_loop(flow->stream->varies, l);
    return;
  }
}

static StreamFlow plan_flow(const Scenario *sc, const Nest *nest, const Plan *plan, int i,
                            Coverage *at) {
  const Stream *stream = &nest->streams.at[i];
  int kept = stream->reduces ? plan_levels_without(plan, stream->varies) : 0;
  StreamFlow flow = {stream,
                     at,
                     plan->count,
                     kept ? plan->count - kept : plan->count + 1,
                     has_loop(stream->varies, plan->unrolled) &&
                         has_loop(stream->varies, plan->vector),
                     -1,
                     1};
  guess_team(sc, nest, plan, &flow);
  for (int p = 0; p < plan->pack_count; p++)
    for (int level = plan->packs[p].level; plan->packs[p].stream == i && level <= plan->count;
         level++)
      at[level] = (Coverage){at[level].bytes, at[level].bytes};
  return flow;
}

// The innermost level a run of which overflows the cache, or -1.
static int overflow_level(const StreamFlow *flows, int count, CacheLevel cache, double capacity) {
  int level = count ? flows->tile : -1;
  for (double held = 0; level >= 0; level--, held = 0) {
    for (int i = 0; i < count; i++)
      held += flow_held(&flows[i], cache, level);
    if (held > capacity)
      break;
  }
  return level;
}

Traffic plan_traffic(const Scenario *sc, const Nest *nest, const Plan *plan) {
  int count = nest->streams.count;
  Coverage extents[count + 1][MAX_LEVELS + 1];
  StreamFlow flows[count + 1];
  double runs[MAX_LEVELS + 1] = {nest->executions};
  for (int level = 0; level <= plan->count; level++) {
    double spans[MAX_NEST_LOOPS];
    plan_spans(nest, plan, level, spans);
    for (int i = 0; i < count; i++)
      extents[i][level] = stream_extent(&nest->streams.at[i], nest, spans);
    if (level)
      runs[level] = runs[level - 1] * level_trips(nest, plan, level - 1);
  }
  for (int i = 0; i < count; i++)
    flows[i] = plan_flow(sc, nest, plan, i, extents[i]);
  Traffic traffic = {0};
  int second[count + 1]; // only what the second cache misses gets as far as the last
  for (CacheLevel cache = 0; cache < CACHE_COUNT; cache++) {
    double capacity = cache_capacity(sc, cache);
    int shared = overflow_level(flows, count, cache, capacity);
    for (int i = 0; i < count; i++) {
      int level = (int)fmax(shared, flow_conflict_level(&flows[i], cache, capacity));
      second[i] = cache <= CACHE_L2 ? level : second[i];
      level = cache == CACHE_L3 && second[i] < level ? second[i] : level;
      if (level >= 0)
        flow_move(&flows[i], cache, level, runs[level], flows[i].stream->stores ? runs[level] : 0,
                  &traffic);
    }
  }
  return traffic;
}

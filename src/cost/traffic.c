// The cost model of the caches. For each, it finds the outermost level of a plan whose trips each
// fit there. Data is then loaded once for each run of that level, however often it is used within.
#include "cost/plan.h"

#include <math.h>

enum { PAGE_BYTES = 4096, PREFETCHED_STREAMS = 16, MAPPED_PAGES = 1024, PAGE_WALK_CYCLES = 20 };

typedef struct {
  double capacity;
  double cycles_per_byte; // to fill it from the level behind
  double
      restart_bytes; // what the start of each contiguous run wastes, as bytes that could have come
  bool has_few_sets; // rows a power of two apart compete for them
  bool is_last;
} Cache;

// The stream at each level; index `count` is the register tile alone.
typedef struct {
  Extent at[MAX_LEVELS + 1];
} Extents;

static Extent as_packed(Extent extent) {
  return (Extent){extent.bytes, extent.bytes, 0};
}

// What the TLB sees of it: a row takes up a whole page, or all the way to the next row.
static Extent as_pages(Extent extent) {
  double row = ceil(extent.run / 64) * 64;
  extent.bytes *= fmax(fmin(extent.row_stride, PAGE_BYTES) / row, 1);
  return extent;
}

// Rows that are 2^k bytes apart use only some of the sets, and so take up 2^k bytes each.
static double occupancy(const Cache *cache, Extent extent) {
  if (!cache->has_few_sets || !extent.row_stride || extent.row_stride > 1e15)
    return extent.bytes;
  int64_t stride = (int64_t)extent.row_stride, alignment = stride & -stride;
  double row = ceil(extent.run / 64) * 64;
  return extent.bytes / row * fmax(row, fmin((double)alignment, PAGE_BYTES));
}

// The hardware follows a few rows at once, so a run lasts as long as there are no more than those.
static double run_length(const Extents *extents, int count) {
  int level = count;
  while (level > 0 &&
         extents->at[level].bytes <= PREFETCHED_STREAMS * (extents->at[level].run + 63))
    level--;
  return fmax(extents->at[level].run, 64);
}

// From memory it follows one row in a page. A tile that steps along several leaves it no pattern.
static bool interleaves_rows(const Plan *plan, const Stream *stream, const Extents *extents) {
  double stride = extents->at[plan->count].row_stride;
  return has_loop(stream->varies, plan->unrolled) && has_loop(stream->varies, plan->vector) &&
         stride && stride < PAGE_BYTES;
}

static int pack_level_of(const Plan *plan, int stream) {
  for (int i = 0; i < plan->pack_count; i++)
    if (plan->packs[i].stream == stream)
      return plan->packs[i].level;
  return MAX_LEVELS + 1;
}

static bool in_registers(const Plan *plan, const Stream *stream, int level) {
  return stream->reduces &&
         plan_levels_without(plan, stream->varies) >= fmax(plan->count - level, 1);
}

// The innermost level a run of which overflows the cache, or -1.
static int overflow_level(const Nest *nest, const Plan *plan, const Extents *extents,
                          const Cache *cache) {
  int level = plan->count;
  for (double held = 0; level >= 0; level--, held = 0) {
    for (int i = 0; i < nest->streams.count; i++)
      held += in_registers(plan, &nest->streams.at[i], level) ? 0 : extents[i].at[level].bytes;
    if (held > cache->capacity)
      break;
  }
  return level;
}

// A stream that crowds into a few sets pushes out itself, and little else. One tile's rows come and
// go in order, which the cache's spare ways absorb.
static int conflict_level(const Plan *plan, const Stream *stream, const Extents *extents,
                          const Cache *cache) {
  int level = plan->count;
  while (level >= 0 &&
         (in_registers(plan, stream, level) ||
          occupancy(cache, extents->at[level]) <= cache->capacity * (level == plan->count ? 2 : 1)))
    level--;
  return level;
}

static double fill_cycles(const Nest *nest, const Plan *plan, const Extents *extents,
                          const Cache *cache) {
  int shared = overflow_level(nest, plan, extents, cache);
  double cycles = 0;
  for (int i = 0; i < nest->streams.count; i++) {
    const Stream *stream = &nest->streams.at[i];
    int level = (int)fmax(shared, conflict_level(plan, stream, &extents[i], cache));
    if (level < 0)
      continue;
    double bytes = nest->executions * extents[i].at[level].bytes * (stream->stores ? 1.7 : 1);
    for (int outer = 0; outer < level; outer++)
      bytes *= level_trips(nest, plan, outer);
    double run = run_length(&extents[i], plan->count);
    if (cache->is_last && interleaves_rows(plan, stream, &extents[i]))
      run = fmin(run, extents[i].at[plan->count].row_stride);
    cycles += bytes * (1 + cache->restart_bytes / run);
  }
  return cycles * cache->cycles_per_byte;
}

double traffic_cycles(const Scenario *sc, const Nest *nest, const Plan *plan) {
  Target *t = sc->target;
  const Cache caches[] = {{0.8 * (double)t->l1_bytes, 1 / 48.0, 128, true},
                          {0.7 * (double)t->l2_bytes, 1 / 20.0, 256, true},
                          {0.4 * (double)t->l3_bytes, 1 / 10.0, 768, .is_last = true}};
  const Cache tlb = {MAPPED_PAGES * PAGE_BYTES, (double)PAGE_WALK_CYCLES / PAGE_BYTES};
  Extents extents[nest->streams.count + 1], pages[nest->streams.count + 1];
  for (int level = 0; level <= plan->count; level++) {
    double spans[MAX_NEST_LOOPS];
    plan_spans(nest, plan, level, spans);
    for (int i = 0; i < nest->streams.count; i++) {
      Extent extent = stream_extent(&nest->streams.at[i], nest, spans);
      extents[i].at[level] = level >= pack_level_of(plan, i) ? as_packed(extent) : extent;
      pages[i].at[level] = as_pages(extents[i].at[level]);
    }
  }
  double cycles = fill_cycles(nest, plan, pages, &tlb);
  for (int c = 0; c < COUNT_OF(caches); c++)
    cycles += fill_cycles(nest, plan, extents, &caches[c]);
  return cycles;
}

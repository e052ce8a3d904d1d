// The price of a plan that has not been applied, by which the search compares thousands. It uses
// the same core, caches and threads as the price of a whole program, on a single chain of loops.
// It takes the caches at their worst, so that the plan also suits a machine that is busy.
#include "cost/core.h"
#include "cost/threads.h"
#include "cost/traffic.h"

#include <math.h>

enum { LEAST_REUSE = 3, SHORT_SUM = 64, ENOUGH_ROWS = 4, LONG_COLUMN = 512 };
enum { COPY_CYCLES = 3, MOST_GATHER_CYCLES = 8 }; // for each vector that is packed
enum { SHARED_LINE_CYCLES = 100 };                // for each line that two threads write
static const double panel_room = 1.05;            // as a part of the second cache
static const double worth_packing = 0.98;

// What the chain leaves out, as parts of its time. They mostly make the simpler of equal plans win.
static const struct {
  double tile_register, vector, level;
  double short_sum;             // sums that go to memory every few trips
  double past_loops, past_work; // statements that a plan passes get a pass over memory of their own
  double most_for_locals;       // locals that it passes grow by a dimension
  double shared_sum, serial_pack; // threads that share a sum, or each pair that waits for a panel
  double rows_at_once;   // a saving: long rows read side by side keep more misses in flight
  double scattered_edge; // tiles on a diagonal, whose sums go to memory lane by lane under masks
  double batch_rows;     // rows along a loop that may well have too few trips to fill a tile
  double long_columns;   // lines that were fetched beside a tile's are lost before it comes back
} extra = {0.0005, 0.012, 0.01, 0.2, 0.15, 0.02, 8, 0.11, 0.053, 0.2, 0.4, 0.3, 0.15};

// Whether the tile takes a few neighbouring cells from each of many rows that collide in the
// caches.
static bool walks_down_crowded_rows(const Plan *plan, const Stream *stream) {
  int rank = stream->var->rank;
  return rank > 1 && has_loop(stream->unit, plan->unrolled) &&
         stream_stride(stream, plan->unrolled) == 1 &&
         rows_are_crowded(stream->dims[rank - 2].stride * (double)ft_type_size(stream->var->type));
}

// Whether the stream is a plain box, a loop to a dimension, that the rows or the lanes of a tile
// share.
static bool can_pack(const Nest *nest, const Plan *plan, const Stream *stream) {
  LoopSet used = 0;
  for (int d = 0; d < stream->var->rank; d++) {
    int loops = 0;
    for (int l = 0; l < nest->count; l++) {
      double c = stream->dims[d].coefficients[l];
      if (c != 0 && (c != 1 || has_loop(used, l) || loops++))
        return false;
      used |= c != 0 ? 1U << l : 0;
    }
  }
  bool is_shared = has_loop(used, plan->vector)
                       ? !has_loop(used, plan->unrolled)
                       : plan->vector >= 0 && walks_down_crowded_rows(plan, stream);
  return stream->writing_loops <= plan->first && !stream->stays_put && stream->loads == 1 &&
         is_shared;
}

// The outermost level that goes over the same part of the stream many times, where that part fits
// in the second cache; or -1.
static int pack_level(const Scenario *sc, const Nest *nest, const Plan *plan,
                      const Stream *stream) {
  for (int level = plan->first; level < plan->count - 1; level++) {
    double spans[MAX_NEST_LOOPS], reuse = 1;
    for (int l = level; l < plan->count && !has_loop(stream->varies, plan->levels[l].loop); l++)
      reuse *= level_trips(nest, plan, l);
    plan_spans(nest, plan, level, spans);
    // Rows are cut into blocks so that each thread packs for itself.
    bool is_row_block =
        plan->levels[level].loop == plan->unrolled && plan->levels[level].step > plan->rows;
    if (!is_row_block && reuse >= LEAST_REUSE &&
        stream_extent(stream, nest, spans).bytes <= panel_room * (double)sc->target->l2_bytes)
      return level;
  }
  return -1;
}

// The traffic counts a packed stream as one long run, but its copy reads the rows where they are.
static double restart_cycles_per_byte(const Scenario *sc, const Nest *nest, const Plan *plan,
                                      const Stream *stream, const double *spans) {
  double all[MAX_NEST_LOOPS];
  plan_spans(nest, plan, 0, all);
  if (stream_extent(stream, nest, all).bytes <= cache_capacity(sc, CACHE_L3))
    return 0;
  const CacheCosts *c = &memory_costs.caches[CACHE_L3];
  return c->restart_bytes / fmax(stream_extent(stream, nest, spans).run, c->shortest_run) /
         c->bytes_per_cycle;
}

static double packing_cycles(const Scenario *sc, const Nest *nest, const Plan *plan) {
  double cycles = 0;
  for (int i = 0; i < plan->pack_count; i++) {
    const Stream *stream = &nest->streams.at[plan->packs[i].stream];
    double spans[MAX_NEST_LOOPS], cells = nest->executions;
    plan_spans(nest, plan, plan->packs[i].level, spans);
    for (int l = 0; l < nest->count; l++)
      cells *= has_loop(stream->varies, l) ? spans[l] : 1;
    for (int level = 0; level < plan->packs[i].level; level++)
      cells *= level_trips(nest, plan, level);
    cycles += cells / plan->lanes *
              (COPY_CYCLES + fmin(access_weight(plan, stream, false) / core_costs.loads_per_cycle,
                                  MOST_GATHER_CYCLES));
    cycles += cells * (double)ft_type_size(stream->var->type) *
              restart_cycles_per_byte(sc, nest, plan, stream, spans);
  }
  return cycles;
}

// For each tile. A factor that is packed is scaled on the way.
static double scaling_cycles(const Nest *nest, const Plan *plan) {
  double cycles = 0;
  for (int i = 0; i < nest->streams.count; i++) {
    const Stream *stream = &nest->streams.at[i];
    if (!stream->is_scaled || plan_packs(plan, i))
      continue;
    int level = plan_sharing_level(nest, plan, stream);
    cycles += level >= 0
                  ? (double)COPY_CYCLES * plan->rows / plan->lanes / level_trips(nest, plan, level)
              : has_loop(stream->varies, plan->vector) ? core_costs.simple.vector * plan->vectors
                                                       : 2 * core_costs.simple.scalar * plan->rows;
  }
  return cycles;
}

double plan_size_factor(const Plan *plan) {
  return 1 + (plan->rows > 1 ? extra.tile_register * plan->rows : extra.vector) * plan->vectors;
}

// The loops whose ranges and that of loop l depend on each other, as in a triangle.
static LoopSet tied_to(const Nest *nest, int l) {
  LoopSet tied = nest->loops[l].bounds_load ? 0 : nest->loops[l].bounds;
  for (int other = l + 1; other < nest->count; other++)
    if (has_loop(nest->loops[other].bounds, l) && !nest->loops[other].bounds_load &&
        nest->loops[other].most_trips == INT64_MAX)
      tied |= 1U << other;
  return nest->loops[l].most_trips == INT64_MAX || !nest->loops[l].bounds ? tied : 0;
}

// Whether the length of loop l is a guess, and the next one in moves along the same arrays.
static bool is_batch(const Nest *nest, int l) {
  if (l < 0 || l + 2 >= nest->count || nest->loops[l].is_known ||
      nest->loops[l + 1].kind != LOOP_FREE)
    return false;
  EACH (stream, nest->streams)
    if (has_loop(stream.varies, l) != has_loop(stream.varies, l + 1))
      return false;
  return true;
}

// Whether tiles that transpose go down very many rows before they move sideways.
static bool walks_long_columns(const Nest *nest, const Plan *plan) {
  Level inner = plan->count ? plan->levels[plan->count - 1] : (Level){0};
  EACH (stream, nest->streams)
    if (!stream.stores && plan_transposes(plan, &stream))
      return inner.loop == plan->vector && inner.span > LONG_COLUMN;
  return false;
}

static double disturbance(const Scenario *sc, const Nest *nest, const Plan *plan) {
  double factor = plan_size_factor(plan) + extra.level * (plan->count - nest->count);
  if (plan->vector != plan->unrolled + 1 && is_batch(nest, plan->unrolled))
    factor *= 1 + extra.batch_rows;
  if (walks_long_columns(nest, plan))
    factor *= 1 + extra.long_columns;
  for (int l = 0; l < nest->count; l++)
    if (plan->blocks[l] && plan->blocks[l] < SHORT_SUM && nest->loops[l].kind == LOOP_REDUCES &&
        plan->rows > 1)
      factor *= 1 + extra.short_sum;
  EACH (stream, nest->streams)
    if (stream.reduces && has_loop(stream.varies & ~stream.unit, plan->vector) &&
        has_loop(tied_to(nest, plan->vector), plan->unrolled))
      factor *= 1 + extra.scattered_edge;
  for (int l = plan->first; l < nest->count - 1; l++) {
    const NestLoop *loop = &nest->loops[l];
    if (plan_tile(plan, l) > 1)
      factor *= 1 + fmin(loop->array_bytes * plan_tile(plan, l) / (double)sc->target->l2_bytes,
                         extra.most_for_locals);
    factor *= 1 + (loop->has_sibling_loops ? extra.past_loops
                   : loop->has_others      ? extra.past_work
                                           : 0);
  }
  return factor;
}

static const NestLoop *loop_at(const Nest *nest, const Plan *plan, int level) {
  return &nest->loops[plan->levels[level].loop];
}

// Whether the level can be merged into the one before it, to give threads more trips.
static bool joins_outer(const Nest *nest, const Plan *plan, int level) {
  if (level >= plan->count - 1 || loop_at(nest, plan, level)->kind != LOOP_FREE ||
      loop_at(nest, plan, level - 1)->kind != LOOP_FREE)
    return false;
  for (int i = 0; i < plan->pack_count; i++)
    if (plan->packs[i].level == level)
      return false;
  int outer = plan->levels[level - 1].loop, inner = plan->levels[level].loop;
  return outer != inner && !has_loop(tied_to(nest, outer), inner) &&
         (level > plan->first || !nest->loops[outer].has_others);
}

// Where threads divide the rows of a written array between them, each row has a line that passes
// back and forth. Returns how many such lines a thread meets in one run of the level.
static double shared_lines(const Nest *nest, const Plan *plan, int level) {
  double lines = 0, spans[MAX_NEST_LOOPS];
  plan_spans(nest, plan, level + 1, spans);
  EACH (stream, nest->streams) {
    if (!stream.stores || !has_loop(stream.unit, plan->levels[level].loop))
      continue;
    Coverage part = stream_extent(&stream, nest, spans);
    lines += part.cell_bytes / part.run;
  }
  return lines;
}

// With threads on the level where they help most, or with none.
static double with_threads(const Scenario *sc, const Nest *nest, const Plan *plan, double cycles,
                           const Traffic *traffic) {
  double best = cycles, runs = nest->executions;
  for (int level = 0; level < plan->count && sc->threads > 1; level++) {
    SharedLoop loop = shared_loop(cycles, traffic, 1 / runs, level_trips(nest, plan, level));
    runs *= loop.trips;
    LoopKind kind = loop_at(nest, plan, level)->kind;
    if (kind == LOOP_SERIAL)
      continue;
    double entries = runs / loop.trips;
    LoopSet inside = 0;
    for (int inner = level + 1; inner < plan->count; inner++)
      inside |= 1U << plan->levels[inner].loop;
    loop.is_dynamic = tied_to(nest, plan->levels[level].loop) & inside;
    loop.peak = loop.is_dynamic ? 2 : 1;
    bool waits = false;
    for (int i = 0; i < plan->pack_count; i++)
      waits |= level >= plan->packs[i].level;
    double factor = 1 + (kind == LOOP_REDUCES ? extra.shared_sum
                         : waits              ? extra.serial_pack * fmax(sc->threads / 2.0, 1)
                                              : 0);
    loop.cycles += SHARED_LINE_CYCLES * shared_lines(nest, plan, level) * sc->threads;
    for (int inner = level + 1;; inner++) {
      double idle = idle_factor(sc, 1 / (sc->threads * team_span(sc->threads, &loop)));
      best = fmin(best, factor * idle * entries * planned_team_cycles(sc, &loop));
      if (inner > level + MOST_MERGES || !joins_outer(nest, plan, inner))
        break;
      loop.trips *= level_trips(nest, plan, inner);
    }
  }
  return best;
}

// The tile must take whole lines, along rows that are at least a page long.
static double saving_of_rows(const Nest *nest, const Plan *plan, const Traffic *traffic) {
  Level inner = plan->count ? plan->levels[plan->count - 1] : (Level){0};
  double size = (double)ft_type_size(nest->type);
  if (inner.loop != plan->vector || inner.step * size < LINE_BYTES ||
      inner.span * size < memory_costs.page_bytes)
    return 0;
  return extra.rows_at_once * traffic->cycles[CACHE_L3] / plan->serial_cycles *
         (1 - 1 / fmin(plan->rows, ENOUGH_ROWS));
}

// Sizes that are only guessed may as well be so small that all data is in cache. Plans are then
// compared by a geometric mean of their two times, in which the large sizes count double.
static double allowance_for_guesses(const Nest *nest, double in_cache, double as_guessed) {
  for (int l = 0; l < nest->count; l++)
    if (!nest->loops[l].is_known && !nest->loops[l].bounds)
      return cbrt(in_cache / as_guessed);
  return 1;
}

static double total_cycles(const Scenario *sc, const Nest *nest, Plan *plan) {
  scenario_spend(sc, (int64_t)EFFORT_OF_STREAM * (nest->streams.count + 1) * plan->count);
  TileCost tile = tile_cost(sc, nest, plan);
  if (tile.spills)
    return INFINITY;
  double core =
      (tile.cycles + scaling_cycles(nest, plan)) * border_factor(nest, plan) * nest->executions;
  for (int level = 0; level < plan->count; level++)
    core *= level_trips(nest, plan, level);
  Traffic traffic = plan_traffic(sc, nest, plan);
  double packing = packing_cycles(sc, nest, plan);
  plan->serial_cycles = with_traffic(core, worst_traffic_cycles(&traffic)) + packing;
  return with_threads(sc, nest, plan, plan->serial_cycles, &traffic) * disturbance(sc, nest, plan) *
         (1 - saving_of_rows(nest, plan, &traffic)) *
         allowance_for_guesses(nest, core + packing, plan->serial_cycles);
}

double plan_cost(const Scenario *sc, const Nest *nest, Plan *plan) {
  plan->pack_count = 0;
  plan->cycles = total_cycles(sc, nest, plan);
  for (int i = 0; i < nest->streams.count && plan->pack_count < COUNT_OF(plan->packs); i++) {
    const Stream *stream = &nest->streams.at[i];
    int level = can_pack(nest, plan, stream) ? pack_level(sc, nest, plan, stream) : -1;
    if (level < 0)
      continue;
    Plan packed = *plan;
    packed.packs[packed.pack_count].stream = i;
    packed.packs[packed.pack_count++].level = level;
    packed.cycles = total_cycles(sc, nest, &packed);
    if (packed.cycles < worth_packing * plan->cycles)
      *plan = packed;
  }
  return plan->cycles;
}

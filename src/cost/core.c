// The cost model of a core: what one register tile takes, limited by arithmetic, loads, stores or
// the latency of its accumulators; and from that and the traffic, what a whole plan takes.
#include "cost/plan.h"

#include <math.h>

enum {
  SUM_LATENCY = 4,
  LOOP_ENTRY_CYCLES = 4,
  FOLD_LANES_CYCLES = 8,
  THREAD_START_CYCLES = 6000,
  SPARE_REGISTERS = 2,
  SHORT_SUM = 64,
  BORDER_SLOWDOWN = 4,
  UNROLLED_TRIPS = 8
};

static const double trip_cycles = 0.4;

int plan_tile(const Plan *plan, int loop) {
  return loop == plan->vector     ? plan->lanes * plan->vectors
         : loop == plan->unrolled ? plan->rows
                                  : 1;
}

double level_trips(const Nest *nest, const Plan *plan, int level) {
  Level l = plan->levels[level];
  double trips = nest->loops[l.loop].trips;
  return ceil(trips / l.step) / ceil(trips / l.span);
}

int plan_levels_without(const Plan *plan, LoopSet varies) {
  int count = 0;
  while (count < plan->count && !has_loop(varies, plan->levels[plan->count - 1 - count].loop))
    count++;
  return count;
}

void plan_spans(const Nest *nest, const Plan *plan, int level, double *spans) {
  for (int l = 0; l < nest->count; l++)
    spans[l] = fmin(plan_tile(plan, l), nest->loops[l].trips);
  for (int inner = plan->count - 1; inner >= level; inner--) {
    int l = plan->levels[inner].loop;
    spans[l] = fmin(plan->levels[inner].span, nest->loops[l].trips);
  }
}

bool plan_packs(const Plan *plan, int stream) {
  for (int i = 0; i < plan->pack_count; i++)
    if (plan->packs[i].stream == stream)
      return true;
  return false;
}

Plan plan_as_is(const Nest *nest) {
  Plan plan = {nest->count, .vector = -1, .lanes = 1, .vectors = 1, .unrolled = -1, .rows = 1};
  for (int l = 0; l < nest->count; l++)
    plan.levels[plan.count++] = (Level){l, nest->loops[l].trips, 1};
  return plan;
}

static double copies(const Plan *plan, LoopSet varies) {
  return (has_loop(varies, plan->unrolled) ? plan->rows : 1) *
         (has_loop(varies, plan->vector) ? plan->vectors : 1);
}

// The vectors of a tile that can take over part of their work from the row before.
static double followers(const Nest *nest, const Plan *plan) {
  bool shares = plan->vector == nest->count - 1 && plan->unrolled == nest->count - 2;
  return shares ? (plan->rows - 1) * plan->vectors : 0;
}

// For how many tiles in a row something that varies with these loops stays the same.
static double lifetime(const Nest *nest, const Plan *plan, LoopSet varies) {
  double tiles = 1;
  for (int level = plan->count - plan_levels_without(plan, varies); level < plan->count; level++)
    tiles *= level_trips(nest, plan, level);
  return tiles;
}

bool plan_transposes(const Plan *plan, const Stream *stream) {
  return plan->rows == plan->lanes && plan->rows > 1 && has_loop(stream->unit, plan->unrolled) &&
         stream_stride(stream, plan->unrolled) == 1 && has_loop(stream->varies, plan->vector) &&
         fabs(stream_stride(stream, plan->vector)) > 4;
}

// In plain loads or stores.
static double access_weight(const Plan *plan, const Stream *stream, bool is_store) {
  if (!has_loop(stream->varies, plan->vector))
    return 1;
  double stride = has_loop(stream->unit, plan->vector) ? stream_stride(stream, plan->vector) : NAN;
  const StreamDim *last = &stream->dims[stream->var->rank - 1];
  if (stride == 1)
    return last->low || last->high ? 1.5 : 1; // most such vectors straddle two lines
  if (fabs(stride) <= 4)
    return 2 * fabs(stride);
  if (!is_store && plan_transposes(plan, stream))
    return 1 + log2(plan->lanes);
  return (is_store ? 2.0 : 2.5) * plan->lanes;
}

// A sum into cells that two lanes may share is done lane by lane.
static bool lanes_collide(const Plan *plan, const Stream *stream) {
  return stream->stores && has_loop(stream->varies, plan->vector) &&
         isnan(stream_stride(stream, plan->vector));
}

// Sums that stay in registers are loaded before and stored after, with little to overlap that with.
static double spill_cycles(const Nest *nest, const Plan *plan) {
  double cycles = 0;
  EACH (stream, nest->streams) {
    double life = lifetime(nest, plan, stream.varies);
    if (stream.reduces && life > 1)
      cycles += copies(plan, stream.varies) *
                (access_weight(plan, &stream, false) + access_weight(plan, &stream, true)) / life;
  }
  // A scalar sum is cut short only by being moved into memory, and ends there in any case.
  EACH (sum, nest->sums) {
    double life = lifetime(nest, plan, sum.varies);
    if (!sum.var->rank && life > 1)
      cycles += copies(plan, sum.varies) *
                (has_loop(sum.varies & ~sum.dense, plan->vector) ? 2 * plan->lanes : 2) / life;
  }
  return cycles;
}

static double memory_cycles(const Nest *nest, const Plan *plan, double *registers) {
  double loads = 0, stores = 0;
  for (int i = 0; i < nest->streams.count; i++) {
    const Stream *stream = &nest->streams.at[i];
    bool is_kept = stream->reduces || stream->is_read_only;
    double count =
        copies(plan, stream->varies) / (is_kept ? lifetime(nest, plan, stream->varies) : 1);
    loads += (count * stream->loads - followers(nest, plan) * stream->shared_loads) *
             (plan_packs(plan, i) ? 1 : access_weight(plan, stream, false));
    stores += count * stream->stores * access_weight(plan, stream, true) *
              (lanes_collide(plan, stream) ? 2 : 1);
    if (plan->rows > 1 && has_loop(stream->varies, plan->vector) &&
        !has_loop(stream->varies, plan->unrolled))
      *registers += plan->vectors * (stream->reduces ? 0 : 1);
  }
  return fmax(loads / 2, plan->vector < 0 ? stores / 2 : stores);
}

// Whether so many of the innermost levels have so few trips that they will be unrolled.
static bool are_unrolled(const Nest *nest, const Plan *plan, int levels) {
  for (int level = plan->count - levels; level < plan->count; level++)
    if (nest->loops[plan->levels[level].loop].most_trips > UNROLLED_TRIPS)
      return false;
  return true;
}

double tile_cycles(const Scenario *sc, const Nest *nest, const Plan *plan) {
  double arithmetic = 0, chain = 0, latency = 1, upkeep = trip_cycles,
         overhead = spill_cycles(nest, plan), registers = SPARE_REGISTERS;
  EACH (work, nest->work) {
    double cycles = has_loop(work.varies, plan->vector) ? work.vector : work.scalar;
    arithmetic += cycles * copies(plan, work.varies) / fmin(lifetime(nest, plan, work.varies), 4);
    chain += cycles;
  }
  arithmetic -= followers(nest, plan) * nest->shared_cycles;
  EACH (sum, nest->sums) {
    double life = lifetime(nest, plan, sum.varies);
    double accumulators = (has_loop(sum.varies, plan->unrolled) ? plan->rows : 1) * plan->vectors;
    if (plan->vector >= 0 && !has_loop(sum.varies, plan->vector))
      overhead += (FOLD_LANES_CYCLES + plan->vectors) * copies(plan, sum.varies) / life;
    if (life > 1) {
      registers += accumulators;
      // Short chains overlap with those of the next tile, the more so with no branch between.
      bool is_straight = are_unrolled(nest, plan, plan_levels_without(plan, sum.varies));
      double exposed = fmin(life / (is_straight ? 48 : 16), 1);
      latency = fmax(latency, type_is_float(sum.var->type) ? SUM_LATENCY * exposed : 1);
      upkeep = is_straight ? fmin(upkeep, trip_cycles / life) : upkeep;
    }
  }
  if (plan->count) {
    const NestLoop *inner = &nest->loops[plan->levels[plan->count - 1].loop];
    double trips = level_trips(nest, plan, plan->count - 1);
    if (inner->kind == LOOP_SERIAL)
      latency = fmax(latency, 4 + 4 * chain);
    if (inner->most_trips > UNROLLED_TRIPS)
      overhead += (LOOP_ENTRY_CYCLES + (plan->rows > 1 ? 4 * SUM_LATENCY : 0)) / trips;
  }
  double memory = memory_cycles(nest, plan, &registers);
  if (registers > sc->target->vector_registers + 1 && plan->rows * plan->vectors > 1)
    return INFINITY;
  return fmax(fmax(arithmetic, memory), latency) + 0.15 * fmin(arithmetic, memory) + upkeep +
         overhead;
}

double thread_speedup(int threads, double trips, double cycles) {
  trips = ceil(trips - 0.01);
  return fmax(cycles / (cycles * ceil(trips / threads) / trips + THREAD_START_CYCLES), 1);
}

static double best_speedup(const Scenario *sc, const Nest *nest, const Plan *plan, double cycles) {
  double best = 1;
  cycles /= nest->executions;
  for (int level = 0; level < plan->count; level++) {
    double trips = level_trips(nest, plan, level);
    LoopKind kind = nest->loops[plan->levels[level].loop].kind;
    // Threads further in than a packed copy wait while it is made.
    double share = kind == LOOP_REDUCES                                ? 0.9
                   : plan->pack_count && level >= plan->packs[0].level ? 0.95
                                                                       : 1;
    if (kind != LOOP_SERIAL)
      best = fmax(best, share * thread_speedup(sc->threads, trips, cycles));
    cycles /= trips;
  }
  return best;
}

// Whether the stream is a plain box, a loop to a dimension, that the rows of a tile share.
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
  return stream->is_read_only && !stream->stays_put && stream->loads == 1 &&
         has_loop(used, plan->vector) && !has_loop(used, plan->unrolled);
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
    if (reuse >= 3 &&
        stream_extent(stream, nest, spans).bytes <= 1.05 * (double)sc->target->l2_bytes)
      return level;
  }
  return -1;
}

static double packing_cycles(const Nest *nest, const Plan *plan) {
  double cycles = 0;
  for (int i = 0; i < plan->pack_count; i++) {
    const Stream *stream = &nest->streams.at[plan->packs[i].stream];
    double spans[MAX_NEST_LOOPS], cells = nest->executions;
    plan_spans(nest, plan, plan->packs[i].level, spans);
    for (int l = 0; l < nest->count; l++)
      cells *= has_loop(stream->varies, l) ? spans[l] : 1;
    for (int level = 0; level < plan->packs[i].level; level++)
      cells *= level_trips(nest, plan, level);
    cycles += cells / plan->lanes * (3 + fmin(access_weight(plan, stream, false) / 2, 8));
  }
  return cycles;
}

// Moving loops past other statements gives those loops of their own, and a pass over memory.
static double disturbance(const Scenario *sc, const Nest *nest, const Plan *plan) {
  double size = plan->rows > 1 ? 0.0005 * plan->rows * plan->vectors : 0.012 * plan->vectors;
  double factor = 1 + size + 0.01 * (plan->count - nest->count);
  for (int l = 0; l < nest->count; l++)
    factor *= plan->blocks[l] && nest->loops[l].kind == LOOP_REDUCES && plan->rows > 1 &&
                      plan->blocks[l] < SHORT_SUM
                  ? 1.2
                  : 1;
  for (int l = plan->first; l < nest->count - 1; l++) {
    // The locals between grow by a dimension, of the tile's size.
    if (plan_tile(plan, l) > 1)
      factor *=
          1 +
          fmin(nest->loops[l].array_bytes * plan_tile(plan, l) / (double)sc->target->l2_bytes, 8);
    if (nest->loops[l].has_sibling_loops)
      factor *= 1.15;
    else if (nest->loops[l].has_others)
      factor *= 1.02;
  }
  return factor;
}

// Tiles that touch a border keep their tests and masks, and the larger they are, the more do.
static double border_factor(const Nest *nest, const Plan *plan) {
  double inside = 1;
  for (int l = 0; l < nest->count; l++)
    if (has_loop(nest->borders, l) && nest->loops[l].most_trips > UNROLLED_TRIPS)
      inside *= fmax(1 - 2 * plan_tile(plan, l) / nest->loops[l].trips, 0);
  return inside + BORDER_SLOWDOWN * (1 - inside);
}

static double total_cycles(const Scenario *sc, const Nest *nest, const Plan *plan) {
  double core = tile_cycles(sc, nest, plan) * border_factor(nest, plan) * nest->executions;
  if (isinf(core))
    return core;
  for (int level = 0; level < plan->count; level++)
    core *= level_trips(nest, plan, level);
  double traffic = traffic_cycles(sc, nest, plan);
  double cycles = fmax(core, traffic) + 0.3 * fmin(core, traffic) + packing_cycles(nest, plan);
  return cycles * disturbance(sc, nest, plan) / best_speedup(sc, nest, plan, cycles);
}

double plan_cost(const Scenario *sc, const Nest *nest, Plan *plan) {
  plan->pack_count = 0;
  plan->cycles = total_cycles(sc, nest, plan);
  for (int i = 0; i < nest->streams.count && plan->pack_count < COUNT_OF(plan->packs); i++) {
    const Stream *stream = &nest->streams.at[i];
    int level = can_pack(nest, plan, stream) ? pack_level(sc, nest, plan, stream) : -1;
    if (level < 0)
      continue;
    plan->packs[plan->pack_count].stream = i;
    plan->packs[plan->pack_count++].level = level;
    double cycles = total_cycles(sc, nest, plan);
    if (cycles < 0.98 * plan->cycles)
      plan->cycles = cycles;
    else
      plan->pack_count--;
  }
  return plan->cycles;
}

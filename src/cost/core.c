// What one register tile takes with its data at hand: the longest of its arithmetic, its loads and
// stores, and the latency of its sums.
#include "cost/core.h"
#include "support/number.h"

#include <math.h>

enum { SPARE_REGISTERS = 2, UNROLLED_TRIPS = 8 };
// The tiles in a row that a sum must last for its whole latency to show. Shorter chains overlap
// with those of the next tile, the more so with no branch between.
enum { LONG_CHAIN = 16, LONG_STRAIGHT_CHAIN = 48 };
// Registers are scarce, so arithmetic that could be moved out of a loop is still repeated this
// often.
enum { HOISTED_TRIPS = 4 };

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

double access_weight(const Plan *plan, const Stream *stream, bool is_store) {
  if (!has_loop(stream->varies, plan->vector))
    return 1;
  double stride = has_loop(stream->unit, plan->vector) ? stream_stride(stream, plan->vector) : NAN;
  const StreamDim *last = &stream->dims[stream->var->rank - 1];
  if (stride == 1)
    return last->low || last->high ? core_costs.straddling_access : 1;
  if (fabs(stride) <= WIDEST_SHUFFLE)
    return 2 * fabs(stride);
  if ((stride == 8 || stride == 16) && stride == (is_store ? stream->stores : stream->loads))
    return 1 + log2(stride); // whole records are transposed
  if (!is_store && plan_transposes(plan, stream))
    return 1 + log2(plan->lanes);
  return (is_store ? core_costs.scattered_lane : core_costs.gathered_lane) * plan->lanes;
}

static bool is_gathered(const Plan *plan, const Stream *stream) {
  return access_weight(plan, stream, false) >= core_costs.gathered_lane * plan->lanes;
}

// For how many tiles in a row the stream stays in registers. LLVM moves no gather out of a loop.
static double register_life(const Nest *nest, const Plan *plan, const Stream *stream) {
  bool is_kept = stream->reduces || (stream->is_read_only && !is_gathered(plan, stream));
  return is_kept ? lifetime(nest, plan, stream->varies) : 1;
}

// A sum into cells that two lanes may share is done lane by lane.
static bool lanes_collide(const Plan *plan, const Stream *stream) {
  return stream->stores && has_loop(stream->varies, plan->vector) &&
         isnan(stream_stride(stream, plan->vector));
}

// Under a mask, cells that are not moved as whole vectors take a branch for each lane.
static bool branches_for_each_lane(const Nest *nest, const Plan *plan, const Stream *stream) {
  int widest = stream->stores && ft_type_size(stream->var->type) < 4 ? 1 : WIDEST_SHUFFLE;
  return has_loop((nest->guards | stream->masked) & stream->varies, plan->vector) &&
         !(fabs(stream_stride(stream, plan->vector)) <= widest);
}

static double load_weight(const Nest *nest, const Plan *plan, const Stream *stream) {
  return branches_for_each_lane(nest, plan, stream)
             ? core_costs.masked_lane * core_costs.gathered_lane * plan->lanes
             : access_weight(plan, stream, false);
}

static double store_weight(const Nest *nest, const Plan *plan, const Stream *stream) {
  return branches_for_each_lane(nest, plan, stream)
             ? core_costs.masked_lane * core_costs.scattered_lane * plan->lanes
             : access_weight(plan, stream, true) * (lanes_collide(plan, stream) ? 2 : 1);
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
    double count =
        copies(plan, stream->varies | stream->renewed) / register_life(nest, plan, stream);
    loads += (count * stream->loads - followers(nest, plan) * stream->shared_loads) *
             (plan_packs(plan, i) ? 1 : load_weight(nest, plan, stream));
    stores += count * stream->stores * store_weight(nest, plan, stream);
    if (plan->rows > 1 && has_loop(stream->varies, plan->vector) &&
        !has_loop(stream->varies, plan->unrolled))
      *registers += plan->vectors * (stream->reduces ? 0 : 1);
  }
  return fmax(loads / core_costs.loads_per_cycle,
              stores / (plan->vector < 0 ? core_costs.scalar_stores_per_cycle
                                         : core_costs.vector_stores_per_cycle));
}

// Whether so many of the innermost levels have so few trips that they will be unrolled.
static bool are_unrolled(const Nest *nest, const Plan *plan, int levels) {
  for (int level = plan->count - levels; level < plan->count; level++)
    if (nest->loops[plan->levels[level].loop].most_trips > UNROLLED_TRIPS)
      return false;
  return true;
}

// `chain` gets the cycles of one copy of the work.
static double arithmetic_cycles(const Nest *nest, const Plan *plan, double *chain) {
  double total = 0;
  EACH (work, nest->work) {
    double cycles = has_loop(work.varies, plan->vector) ? work.cycles.vector : work.cycles.scalar;
    double life = lifetime(nest, plan, work.varies);
    total +=
        cycles * copies(plan, work.varies) / (work.is_address ? life : fmin(life, HOISTED_TRIPS));
    *chain += work.is_address ? 0 : cycles;
  }
  return total - followers(nest, plan) * nest->shared_cycles;
}

static double by_lane_cycles(const Nest *nest, const Plan *plan) {
  double cycles = 0;
  EACH (stream, nest->streams) {
    double load = access_weight(plan, &stream, false), store = access_weight(plan, &stream, true);
    if (is_gathered(plan, &stream))
      cycles += copies(plan, stream.varies) / register_life(nest, plan, &stream) *
                (stream.loads * load / core_costs.loads_per_cycle + stream.stores * store);
  }
  return cycles;
}

// SSE has no load that fills all lanes with one number, so each such load needs a shuffle. Its
// instructions also overwrite an operand, and a product is made apart from its sum.
static bool has_only_sse(const Target *target) {
  return target->arch == FT_ARCH_X86_64 && target->vector_bytes == 16;
}

static double broadcast_cycles(const Nest *nest, const Plan *plan) {
  double count = 0;
  EACH (stream, nest->streams)
    if (plan->vector >= 0 && !has_loop(stream.varies, plan->vector))
      count += stream.loads * copies(plan, stream.varies) / register_life(nest, plan, &stream);
  return count * core_costs.simple.vector;
}

TileCost tile_cost(const Scenario *sc, const Nest *nest, const Plan *plan) {
  const CoreCosts *c = &core_costs;
  double chain = 0, arithmetic = arithmetic_cycles(nest, plan, &chain), latency = 1;
  double upkeep = c->trip, overhead = spill_cycles(nest, plan), registers = SPARE_REGISTERS;
  if (has_only_sse(sc->target)) {
    arithmetic += broadcast_cycles(nest, plan);
    registers += SPARE_REGISTERS;
  }
  EACH (sum, nest->sums) {
    double life = lifetime(nest, plan, sum.varies);
    if (plan->vector >= 0 && !has_loop(sum.varies, plan->vector))
      overhead += (c->fold_lanes + plan->vectors) * copies(plan, sum.varies) / life;
    if (life <= 1)
      continue;
    registers += (has_loop(sum.varies, plan->unrolled) ? plan->rows : 1) * plan->vectors;
    bool is_straight = are_unrolled(nest, plan, plan_levels_without(plan, sum.varies));
    double exposed = fmin(life / (is_straight ? LONG_STRAIGHT_CHAIN : LONG_CHAIN), 1);
    latency = fmax(latency, type_is_float(sum.var->type) ? c->sum_latency * exposed : 1);
    upkeep = is_straight ? fmin(upkeep, c->trip / life) : upkeep;
  }
  if (plan->count) {
    const NestLoop *inner = &nest->loops[plan->levels[plan->count - 1].loop];
    if (inner->kind == LOOP_SERIAL)
      latency = fmax(latency, c->sum_latency * (1 + chain));
    // A tile of several rows also waits for its last sums.
    if (inner->most_trips > UNROLLED_TRIPS)
      overhead += (c->loop_entry + (plan->rows > 1 ? 4 * c->sum_latency : 0)) /
                  level_trips(nest, plan, plan->count - 1);
  }
  double memory = memory_cycles(nest, plan, &registers);
  double spilled =
      plan->rows * plan->vectors > 1 ? fmax(registers - sc->target->vector_registers - 1, 0) : 0;
  memory += spilled * c->spilled_register;
  return (TileCost){fmax(fmax(arithmetic, memory), latency) +
                        c->exposed_in_core * fmin(arithmetic, memory) + upkeep + overhead,
                    by_lane_cycles(nest, plan), spilled > 0};
}

// Tiles that touch a border keep their tests and masks, and the larger they are, the more do. Of
// a row of vectors, only the outermost is slow, unless the rows have tests of their own.
double border_factor(const Nest *nest, const Plan *plan) {
  double inside = 1;
  for (int l = 0; l < nest->count; l++)
    if (has_loop(nest->borders, l) &&
        nest->loops[l].most_trips > max64(UNROLLED_TRIPS, plan_tile(plan, l)))
      inside *= fmax(1 - 2 * plan_tile(plan, l) / nest->loops[l].trips, 0);
  double slow_part = has_loop(nest->borders, plan->unrolled) ? 1 : 1.0 / plan->vectors;
  return 1 + (core_costs.border_slowdown - 1) * (1 - inside) * slow_part;
}

double divergence_factor(const Nest *nest, int vector) {
  for (int inner = vector + 1; inner < nest->count; inner++)
    if (has_loop(nest->loops[inner].bounds, vector))
      return core_costs.divergence_slowdown;
  return 1;
}

double with_traffic(double core, double traffic) {
  return fmax(core, traffic) + core_costs.exposed_traffic * fmin(core, traffic);
}

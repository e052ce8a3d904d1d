// Reads a loop's marks as a plan, so that the core prices it as it prices a plan that is only
// proposed. A loop without marks is priced as LLVM's -O3 would run it.
#include "ast/instruction.h"
#include "cost/core.h"
#include "cost/summary.h"

#include <math.h>

// LLVM unrolls a loop of a few trips and vectorizes the one around it, with several vectors a trip.
enum { COMPILER_UNROLLS = 16, COMPILER_VECTORS = 4 };
static const double library_efficiency = 0.8;

// Of the runs that have any.
static double mean_trips(const Summary *loop) {
  return loop->trips > 0 ? fmax(loop->trips / (loop->entries - loop->empty_entries), 1) : 1;
}

// The innermost unrolled loop of the tile that no sum runs along.
static int find_rows(const Nest *nest) {
  for (int l = nest->count - 1; l >= 0; l--) {
    LoopMarks marks = nest->loops[l].stmt->marks;
    if (marks.vector_width)
      continue;
    if (marks.unroll != UNROLL_FULL)
      return -1;
    bool is_free = true;
    EACH (sum, nest->sums)
      is_free &= has_loop(sum.varies, l);
    if (is_free)
      return l;
  }
  return -1;
}

// Leaves out the loops that the tile covers whole.
static Plan plan_with_tile(const Nest *nest, int vector, int lanes, int vectors) {
  Plan plan = {nest->count, vector, lanes, vectors, find_rows(nest), 1};
  if (plan.unrolled == vector)
    plan.unrolled = -1;
  if (plan.unrolled >= 0)
    plan.rows = (int)ceil(nest->loops[plan.unrolled].trips);
  for (int l = 0; l < nest->count; l++) {
    double step = plan_tile(&plan, l), trips = nest->loops[l].trips;
    if (l != plan.unrolled && !(l == vector && nest->loops[l].most_trips <= (int64_t)step))
      plan.levels[plan.count++] = (Level){l, fmax(trips, step), step};
  }
  return plan;
}

static Plan plan_as_marked(const Scenario *sc, const Nest *nest) {
  int l = nest->count - 1;
  while (l >= 0 && !nest->loops[l].stmt->marks.vector_width)
    l--;
  if (l < 0)
    return plan_with_tile(nest, -1, 1, 1);
  LoopMarks marks = nest->loops[l].stmt->marks;
  int lanes = (int)fmin(marks.vector_width, target_lanes(sc->target, nest->type));
  while (lanes > 2 && nest->loops[l].most_trips <= lanes / 2)
    lanes /= 2;
  double needed = ceil(nest->loops[l].trips / lanes),
         per_copy = ceil((double)marks.vector_width / lanes);
  double vectors =
      marks.unroll == UNROLL_FULL ? needed : fmin(fmax(marks.unroll, 1) * per_copy, needed);
  return plan_with_tile(nest, l, lanes, (int)vectors);
}

void read_marks(const Scenario *sc, Summary *summary) {
  const Summary *outer = summary->outer;
  summary->lanes = outer ? outer->lanes : 1;
  if (outer && outer->stmt->marks.vector_width)
    summary->lanes = fmin(outer->stmt->marks.vector_width * fmax(outer->stmt->marks.unroll, 1),
                          mean_trips(outer));
  Nest *nest = summary->nest;
  if (!nest)
    return;
  for (const Summary *loop = summary; loop; loop = loop->outer) {
    int l = nest_position(nest, loop->stmt);
    if (l >= 0) {
      nest->loops[l].trips = mean_trips(loop);
      nest->loops[l].kind = LOOP_FREE;
    }
  }
  summary->plan = plan_as_marked(sc, nest);
}

// For each trip of the innermost loop. A vector that is partly empty costs as much as a full one,
// except that its gathers test each lane and skip those that are off.
static double trip_cycles(const Scenario *sc, const Nest *nest, const Plan *plan) {
  TileCost tile = tile_cost(sc, nest, plan);
  double factor =
      border_factor(nest, plan) / (plan->unrolled >= 0 ? nest->loops[plan->unrolled].trips : 1);
  if (plan->vector < 0)
    return tile.cycles * factor;
  const NestLoop *loop = &nest->loops[plan->vector];
  double width = fmax(loop->stmt->marks.vector_width, plan->lanes);
  double masked = loop->trips == (double)loop->most_trips ? 0 : fmod(loop->trips, width);
  double cycles =
      fmax(tile.cycles - tile.by_lane, 0) * ceil(loop->trips / plan->lanes) +
      tile.by_lane / plan->lanes * (loop->trips + masked * (core_costs.masked_lane - 1));
  return cycles / plan->vectors / loop->trips * factor * divergence_factor(nest, plan->vector);
}

// LLVM tests at run time whether two moving accesses to an array overlap, but gives up on one that
// stands still.
static bool may_alias_fixed_cell(const Nest *nest, int l) {
  for (int i = 0; i < nest->streams.count; i++)
    for (int k = 0; k < nest->streams.count && !has_loop(nest->streams.at[i].varies, l); k++)
      if (k != i && nest->streams.at[k].var == nest->streams.at[i].var &&
          (nest->streams.at[i].stores || nest->streams.at[k].stores))
        return true;
  return false;
}

// In `y[i] += a[i][j] * x[j]`, the sum must be stored in every trip if `a` or `x` may hold it.
static bool sums_in_shared_memory(const Scenario *sc, const Nest *nest, int l) {
  EACH (sum, nest->streams) {
    const Buffer *target = func_buffer(sc->func, sum.var);
    if (!target || target->is_restrict || !sum.stores || has_loop(sum.varies, l))
      continue;
    EACH (other, nest->streams) {
      const Buffer *buffer = func_buffer(sc->func, other.var);
      if (buffer && !buffer->is_restrict && other.var->type == sum.var->type &&
          has_loop(other.varies, l))
        return true;
    }
  }
  return false;
}

static bool compiler_vectorizes(const Scenario *sc, const Nest *nest, int l) {
  if (sc->arrays_may_overlap && sums_in_shared_memory(sc, nest, l))
    return false;
  LoopKind kind = loop_kind(sc, nest->loops[l].stmt, (StmtList){0});
  return kind == LOOP_FREE ||
         (kind == LOOP_REDUCES && !(nest->has_float_sum && sc->fp & FT_FP_NO_REASSOCIATE));
}

// The trips that do not fill a vector stay scalar.
static double compiler_trip_cycles(const Scenario *sc, const Nest *nest, int l, double scalar) {
  int lanes = target_lanes(sc->target, nest->type);
  double trips = nest->loops[l].trips, whole = floor(trips / lanes);
  if (whole < 1)
    return scalar;
  // It tests at run time for a stride of 1.
  Nest tested = *nest;
  tested.streams = LIST_COPY(sc->arena, nest->streams);
  for (Stream *stream = tested.streams.at; stream < tested.streams.at + nest->streams.count;
       stream++)
    stream->unit |= stream_stride(stream, l) == 1 ? 1U << l : 0;
  tested.loops[l].trips = whole * lanes;
  Plan plan = plan_with_tile(&tested, l, lanes, whole >= COMPILER_VECTORS ? COMPILER_VECTORS : 1);
  double share = whole * lanes / trips;
  return share * trip_cycles(sc, &tested, &plan) + (1 - share) * scalar;
}

static double best_of_compiler(const Scenario *sc, const Nest *nest, double scalar) {
  double best = scalar;
  for (int l = nest->count - 1; l >= 0 && !nest->loops[l].has_sibling_loops; l--) {
    double cycles = compiler_trip_cycles(sc, nest, l, scalar);
    if (cycles < best && !may_alias_fixed_cell(nest, l) && compiler_vectorizes(sc, nest, l))
      best = cycles;
    if (nest->loops[l].most_trips > COMPILER_UNROLLS)
      break;
  }
  return best;
}

static double atomic_cycles(const Summary *summary) {
  for (const Summary *loop = summary; loop; loop = loop->outer) {
    if (!loop->stmt->marks.parallel || loop->stmt->marks.reduce != REDUCE_ATOMIC)
      continue;
    double updates = 0;
    EACH (sum, summary->nest->sums)
      updates += !has_loop(sum.varies, nest_position(summary->nest, loop->stmt));
    return updates * core_costs.atomic_update;
  }
  return 0;
}

// The end of a long loop is guessed wrong if its length differs from run to run.
static double exit_cycles(const Summary *summary) {
  const Nest *nest = summary->nest;
  const Plan *plan = &summary->plan;
  const NestLoop *loop = plan->count ? &nest->loops[plan->levels[plan->count - 1].loop] : NULL;
  if (!loop || !nest->is_innermost || !loop->bounds || loop->most_trips != INT64_MAX)
    return 0;
  bool is_vector = loop - nest->loops == plan->vector;
  return core_costs.wrong_branch / loop->trips / plan->rows /
         (is_vector ? 1 : plan->lanes * plan->vectors);
}

// For each trip of the innermost loop of a tensorized nest; else 0. Its inputs and the addition
// that may follow it take about half as long again as the instruction. One that does not reduce
// keeps nothing in registers, so each operand also costs a load or a store.
static double instruction_cycles(const Summary *summary) {
  for (const Summary *loop = summary; loop; loop = loop->outer) {
    Instruction *in = loop->stmt->marks.instruction;
    if (!in)
      continue;
    double accesses = instruction_reduces(in) ? 0 : 0.5 * (in->inputs.count + 1);
    return (1.5 * in->facts.cycles + accesses) / instruction_trips(in, 0, in->loop_count);
  }
  return 0;
}

double own_core_cycles(const Scenario *sc, Summary *summary) {
  Nest *nest = summary->nest;
  const Plan *plan = &summary->plan;
  if (summary->is_in_library)
    return nest ? summary->work_trips * core_costs.simple.vector /
                      target_lanes(sc->target, nest->type) / library_efficiency
                : 0;
  if (instruction_cycles(summary))
    return summary->work_trips * instruction_cycles(summary);
  if (!nest || !summary->work_trips)
    return summary->stmt->marks.unroll || summary->stmt->marks.vector_width
               ? 0
               : summary->trips / summary->lanes * core_costs.trip;
  // Only the innermost level can make the core wait for the trip before.
  NestLoop *inner = plan->count ? &nest->loops[plan->levels[plan->count - 1].loop] : NULL;
  if (inner && !inner->stmt->marks.vector_width && !inner->stmt->marks.parallel &&
      nest->is_innermost)
    inner->kind = summary->stmt->kind == FT_STMT_WHILE ? LOOP_SERIAL
                                                       : loop_kind(sc, inner->stmt, nest->stmts);
  double cycles = trip_cycles(sc, nest, plan);
  if (plan->vector < 0 && plan->unrolled < 0 && summary->stmt->kind == FT_STMT_FOR &&
      nest->is_innermost && !nest->stays_scalar)
    cycles = best_of_compiler(sc, nest, cycles);
  return summary->work_trips * (cycles + exit_cycles(summary) + atomic_cycles(summary));
}

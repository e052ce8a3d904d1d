// Adds up the work of a launch, nest by nest. The unit is a warp: an instruction takes as long for
// one of its lanes as for all, and an access costs what the pieces of memory do that it touches.
#include "cost/gpu/demand.h"
#include "ast/scopes.h"
#include "ast/walk.h"
#include "support/number.h"

#include <math.h>

enum { L1_LINE_BYTES = 128, L1_BYTES_OF_A_BLOCK = 32 << 10 };
enum {
  BASE_REGISTERS = 24,
  LARGEST_OWN_ARRAY = 4 * MAX_THREAD_REGISTERS,
  LARGEST_IN_SHARED = 8 << 10
};
// Instructions for an access's address, and for a trip of a loop; and how many trips of a serial
// loop have their loads under way together.
enum { ADDRESS_WORK = 1, TRIP_WORK = 2, THREAD_START_WORK = 16, OVERLAPPED_TRIPS = 4 };

static int thread_axis(Stmt *s) {
  return scope_is_in(s->marks.parallel, THREAD_SCOPES) ? (int)s->marks.parallel - FT_THREAD_X : -1;
}

static int block_threads(const Demand *d) {
  return d->threads[0] * d->threads[1] * d->threads[2];
}

static double mean_trips(const Summary *loop) {
  return loop->entries > loop->empty_entries ? loop->trips / (loop->entries - loop->empty_entries)
                                             : 1;
}

// How the trips of a nest lie over a block's threads.
typedef struct {
  const Summary *summary;
  int along[3];    // the nest's loop for each axis, or -1
  double lanes[3]; // the threads of a warp that are at work along each
  double width;    // the trips along x that one thread makes as a vector
  double threads;  // that are at work in a block
  double trips;    // of all those threads together, in a launch
  double warp_trips;
  bool is_copy, uses_tensor_cores;
} Spread;

// A copy into or out of shared memory, which is not made once for each thread.
static bool is_block_copy(const Demand *d, const Summary *loop, const int *along) {
  bool found = false;
  EACH (stream, loop->nest->streams) {
    StmtList declared = scenario_path_to_def(d->sc, stream.var);
    found |= declared.count && LAST(declared)->memory == FT_MEM_SHARED &&
             (stream.stores || along[0] < 0);
  }
  for (int axis = 0; axis < 3; axis++)
    EACH (stream, loop->nest->streams)
      for (int k = 0; k < stream.var->rank && along[axis] >= 0; k++)
        found &= stream.dims[k].reach[along[axis]] == 0;
  return found;
}

static Spread spread_of(const Demand *d, const Summary *summary) {
  Spread s = {summary, {-1, -1, -1}, {1, 1, 1}, 1, 1};
  double active[3] = {1, 1, 1};
  for (const Summary *loop = summary; loop != d->root->outer; loop = loop->outer) {
    int axis = thread_axis(loop->stmt);
    s.width *= fmax(loop->stmt->marks.vector_width, 1);
    s.uses_tensor_cores |= loop->stmt->marks.instruction != NULL;
    if (axis < 0)
      continue;
    s.along[axis] = nest_position(summary->nest, loop->stmt);
    active[axis] = fmax(mean_trips(loop) / fmax(loop->stmt->marks.vector_width, 1), 1);
  }
  s.trips = summary->work_trips / d->launches / s.width;
  // The whole block shares out a copy, with its last loop running fastest.
  if (is_block_copy(d, summary, s.along)) {
    double lanes = fmin(fmin(mean_trips(summary), WARP_THREADS), block_threads(d));
    s = (Spread){summary,          {summary->nest->count - 1, -1, -1},
                 {lanes, 1, 1},    1,
                 block_threads(d), s.trips / (active[0] * active[1] * active[2]),
                 .is_copy = true};
    s.warp_trips = s.trips / fmin(WARP_THREADS, block_threads(d));
    return s;
  }
  for (int axis = 0, room = WARP_THREADS; axis < 3; room /= d->threads[axis++]) {
    s.lanes[axis] = active[axis] / ceil(active[axis] / fmax(room, 1));
    s.threads *= active[axis];
  }
  s.warp_trips = s.trips / (s.lanes[0] * s.lanes[1] * s.lanes[2]);
  return s;
}

// In what part of the nest's trips something is done that varies with only these loops: it is moved
// out of the serial ones further in.
static double part_of_trips(const Demand *d, const Spread *s, LoopSet varies) {
  double part = 1;
  for (const Summary *loop = s->summary; loop != d->root->outer; loop = loop->outer) {
    if (loop->stmt->marks.parallel || loop->stmt->kind != FT_STMT_FOR ||
        has_loop(varies, nest_position(s->summary->nest, loop->stmt)))
      break;
    part /= fmax(mean_trips(loop), 1);
  }
  return part;
}

double sectors_of(double lanes, double size, double stride) {
  if (isnan(stride) || fabs(stride) >= SECTOR_BYTES)
    return lanes;
  return ceil((fabs(stride) * (lanes - 1) + size) / SECTOR_BYTES);
}

// Where a subscript is a quotient or a remainder, it mostly moves as its average does.
static double byte_stride(const Stream *stream, int l) {
  double stride = 0;
  for (int k = 0; k < stream->var->rank && l >= 0; k++)
    stride += stream->dims[k].reach[l] * stream->dims[k].stride;
  return stride * (double)ft_type_size(stream->var->type);
}

// A warp's lanes may lie in several rows of the block.
static double rows_touched(const Spread *s, const Stream *stream) {
  return (byte_stride(stream, s->along[1]) != 0 ? s->lanes[1] : 1) *
         (byte_stride(stream, s->along[2]) != 0 ? s->lanes[2] : 1);
}

// Lanes whose words are a multiple of 2^k apart use only one bank in 2^k.
static double bank_passes(const Spread *s, const Stream *stream) {
  enum { OF_SCATTERED_LANES = 3 };
  double words = fabs(byte_stride(stream, s->along[0])) * s->width / BANK_BYTES;
  double clashing = isnan(words) ? OF_SCATTERED_LANES
                    : words < 1  ? 1
                                 : (double)gcd64((int64_t)words, SHARED_BANKS);
  return ceil(clashing * s->lanes[0] / SHARED_BANKS);
}

typedef enum { IN_REGISTERS, IN_SHARED_MEMORY, IN_SCRATCH_MEMORY, IN_MAIN_MEMORY } Residence;

static double local_bytes(const Scenario *sc, Var *var) {
  double cells = var->rank ? estimate_extents(sc, var)[0] * estimate_strides(sc, var)[0] : 1;
  return (isfinite(cells) ? cells : LARGEST_IN_SHARED) * (double)ft_type_size(var->type);
}

static Residence residence_of(const Demand *d, Var *var) {
  StmtList declared = scenario_path_to_def(d->sc, var);
  if (!CONTAINS(declared, d->root->stmt))
    return IN_MAIN_MEMORY;
  Stmt *def = LAST(declared);
  if (def->memory == FT_MEM_SHARED)
    return IN_SHARED_MEMORY;
  bool is_fixed = true, is_own = true;
  EACH (extent, def->index)
    is_fixed &= expr_interval(d->sc->arena, NULL, extent).high < INT32_MAX;
  EACH (s, stmts_flatten(d->sc->arena, declared.at[declared.count - 2]->body))
    is_own &= thread_axis(s) < 0 || !stmts_write(s->body, var);
  double bytes = is_fixed ? local_bytes(d->sc, var) : INFINITY;
  return is_own && bytes <= LARGEST_OWN_ARRAY    ? IN_REGISTERS
         : !is_own && bytes <= LARGEST_IN_SHARED ? IN_SHARED_MEMORY
                                                 : IN_SCRATCH_MEMORY;
}

// What one block touches of a stream, in whole lines, while the loops from `first` on run.
static double block_footprint(const Spread *s, const Stream *stream, int first) {
  const Nest *nest = s->summary->nest;
  double spans[MAX_NEST_LOOPS];
  for (int l = 0; l < nest->count; l++) {
    ft_parallel_scope scope = nest->loops[l].stmt->marks.parallel;
    bool runs = scope ? scope_is_in(scope, THREAD_SCOPES) : l >= first;
    spans[l] = runs ? nest->loops[l].trips : 1;
  }
  return stream_extent(stream, nest, spans).bytes;
}

// The first cache keeps what a block uses again, for as many of its serial loops as fit.
static double bytes_past_l1(const Demand *d, const Spread *s, const Stream *stream) {
  const Nest *nest = s->summary->nest;
  double runs = d->blocks;
  for (int l = (int)max64(nest_position(nest, d->root->stmt), 0); l < nest->count; l++) {
    if (block_footprint(s, stream, l) <= L1_BYTES_OF_A_BLOCK)
      return runs * block_footprint(s, stream, l);
    runs *= nest->loops[l].stmt->marks.parallel ? 1 : nest->loops[l].trips;
  }
  return runs * block_footprint(s, stream, nest->count);
}

// Returns how long a trip waits for it.
static double add_stream(Demand *d, const Spread *s, const Stream *stream) {
  Residence residence = residence_of(d, stream->var);
  if (residence == IN_REGISTERS)
    return 0;
  double part = part_of_trips(d, s, stream->varies);
  double requests = (stream->loads + stream->stores) * part * s->warp_trips;
  d->issue += requests * (1 + ADDRESS_WORK) / card_costs.issued_warps;
  if (residence == IN_SHARED_MEMORY) {
    d->l1 += requests * bank_passes(s, stream);
    return stream->loads ? part * card_costs.shared_latency : 0;
  }
  double size = (double)ft_type_size(stream->var->type), stride = byte_stride(stream, s->along[0]);
  if (has_loop(stream->renewed, s->along[0])) // each thread has a slice of scratch
    stride = NAN;
  double sectors = sectors_of(s->lanes[0] * s->width, size, stride) * rows_touched(s, stream);
  bool is_dense = fabs(stride) < SECTOR_BYTES;
  d->l1 += requests * fmax(is_dense ? sectors * SECTOR_BYTES / L1_LINE_BYTES : sectors,
                           rows_touched(s, stream));
  // Stores go through to the second cache.
  double each = part * s->warp_trips * sectors * SECTOR_BYTES;
  double loaded = has_loop(stream->renewed, s->along[0]) ? INFINITY : bytes_past_l1(d, s, stream);
  d->l2_bytes += fmin(stream->loads * each, loaded) + stream->stores * each;
  return stream->loads ? part * card_costs.memory_latency : 0;
}

static bool updates_other_cells(const Nest *nest, Sum sum, int l) {
  EACH (stream, nest->streams)
    if (stream.var == sum.var && isnan(byte_stride(&stream, l)))
      return false;
  return has_loop(sum.varies, l);
}

// Threads combine what they have for one cell, and all other shared updates are atomic.
static void add_sum(Demand *d, const Spread *s, Sum sum) {
  StmtList declared = scenario_path_to_def(d->sc, sum.var);
  double updates = s->trips * s->width, rivals = 1;
  for (const Summary *loop = s->summary; loop != d->root->outer; loop = loop->outer) {
    int l = nest_position(s->summary->nest, loop->stmt);
    if (!loop->stmt->marks.parallel || CONTAINS(declared, loop->stmt) ||
        updates_other_cells(s->summary->nest, sum, l))
      continue;
    bool is_one_cell = true;
    for (int inner = l; inner < s->summary->nest->count; inner++)
      is_one_cell &= !has_loop(sum.varies, inner);
    if (thread_axis(loop->stmt) < 0 || !is_one_cell) {
      rivals *= mean_trips(loop);
      continue;
    }
    double threads = d->threads[thread_axis(loop->stmt)], steps = log2(threads);
    updates = loop->entries / d->launches;
    d->issue += updates * threads / WARP_THREADS * 2 * steps / card_costs.issued_warps;
    d->chain +=
        updates / d->blocks * threads / block_threads(d) *
        (steps * card_costs.shuffle + (threads > WARP_THREADS ? 2 * card_costs.barrier : 0));
  }
  if (rivals <= 1)
    return;
  if (residence_of(d, sum.var) != IN_MAIN_MEMORY) {
    d->l1 += updates / WARP_THREADS * 2 * card_costs.atomic_update;
    return;
  }
  double bytes = summary_footprint(d->root, sum.var, false);
  d->l2_bytes += updates * SECTOR_BYTES;
  d->contention += updates * card_costs.atomic_update / fmax(bytes / SECTOR_BYTES, 1);
}

// The nest's operators have their costs on a CPU, in which a multiply-add is the unit.
static double instructions_of(const Demand *d, const Spread *s, Work work) {
  double count = work.cycles.scalar / core_costs.simple.scalar;
  bool is_double = s->summary->nest->type == FT_F64 && !work.is_address;
  return count * (work.is_address ? card_costs.divide_integers / 8 : s->width) *
         (is_double ? card_costs.issued_warps * WARP_THREADS / d->card->double_rate : 1);
}

static void add_nest(Demand *d, const Summary *summary) {
  const Nest *nest = summary->nest;
  Spread s = spread_of(d, summary);
  if (s.uses_tensor_cores) {
    d->issue += s.trips / d->card->tensor_rate;
    return;
  }
  bool is_serial = !summary->stmt->marks.parallel;
  double instructions = is_serial && !summary->stmt->marks.unroll ? TRIP_WORK : 0, wait = 0;
  EACH (work, nest->work)
    instructions += instructions_of(d, &s, work) * part_of_trips(d, &s, work.varies);
  d->issue += s.warp_trips * instructions / card_costs.issued_warps;
  for (int i = 0; i < nest->streams.count; i++)
    wait = fmax(wait, add_stream(d, &s, &nest->streams.at[i]));
  EACH (sum, nest->sums)
    add_sum(d, &s, sum);
  // Unrolled trips all load together, and so do those of a copy.
  double overlap =
      is_serial && nest->is_innermost ? fmin(mean_trips(summary), OVERLAPPED_TRIPS) : 1;
  overlap = s.is_copy || summary->stmt->marks.unroll ? 4 * OVERLAPPED_TRIPS : overlap;
  d->chain += s.trips / d->blocks / s.threads *
              (instructions * card_costs.arithmetic_latency / 2 + wait / fmax(overlap, 1));
}

static void add_loops(Demand *d, const Summary *loop) {
  if (loop->nest && loop->work_trips > 0)
    add_nest(d, loop);
  if (thread_axis(loop->stmt) == 0 && loop->outer->inner.count > 1)
    d->chain += loop->entries / d->launches / d->blocks * card_costs.barrier / d->threads[1];
  EACH (inner, loop->inner)
    add_loops(d, inner);
}

static void size_launch(Demand *d, const Summary *loop) {
  Stmt *s = loop->stmt;
  int axis = thread_axis(s);
  if (axis >= 0) {
    double most = fmin((double)loop_max_trips(d->sc->arena, NULL, s), 16 * MAX_BLOCK_THREADS);
    d->threads[axis] = (int)fmax(d->threads[axis], ceil(most / fmax(s->marks.vector_width, 1)));
  } else if (s->marks.parallel) {
    d->blocks = fmax(d->blocks, loop->trips / d->launches);
  }
  EACH (inner, loop->inner)
    size_launch(d, inner);
}

static void add_local(Demand *d, Stmt *def) {
  double bytes = local_bytes(d->sc, def->var), copies = 1;
  EACH (around, def->tag->derivation ? (StmtList){0} : scenario_path(d->sc, def->tag->id))
    copies *= thread_axis(around) >= 0 ? d->threads[thread_axis(around)] : 1;
  switch (residence_of(d, def->var)) {
  case IN_REGISTERS: d->registers += (int)ceil(bytes / BANK_BYTES); break;
  case IN_SHARED_MEMORY: d->shared_bytes += bytes * copies; break;
  default: d->scratch_bytes += bytes * copies * d->blocks;
  }
}

Demand launch_demand(const Scenario *sc, const Summary *root) {
  Demand d = {sc,        sc->target->card,           root, root->entries - root->empty_entries, 1,
              {1, 1, 1}, .registers = BASE_REGISTERS};
  if (d.launches <= 0)
    return d;
  size_launch(&d, root);
  EACH (s, stmts_flatten(sc->arena, root->stmt->body))
    if (s->kind == FT_STMT_VAR_DEF && s->var->rank)
      add_local(&d, s);
  d.issue = d.blocks * ceil((double)block_threads(&d) / WARP_THREADS) * THREAD_START_WORK /
            card_costs.issued_warps;
  add_loops(&d, root);
  return d;
}

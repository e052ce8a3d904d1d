// Adds up the price of a tree of loops: each loop's own work and traffic, then the teams of
// threads.
#include "arith/trips.h"
#include "ast/walk.h"
#include "cost/core.h"
#include "cost/gpu/gpu.h"
#include "cost/summary.h"

#include <math.h>

static void add_cost(Cost *sum, const Cost *part) {
  sum->cycles += part->cycles;
  sum->serial += part->serial;
  sum->span += part->span;
  sum->core += part->core;
  traffic_add(&sum->traffic, &part->traffic);
  for (int cache = 0; cache < CACHE_COUNT; cache++)
    sum->cold_bytes[cache] += part->cold_bytes[cache];
}

// malloc keeps up to twice its largest block between calls. Beyond that, memory is mapped anew each
// time, and each of its pages faults.
static double fault_cycles(const Scenario *sc, const Summary *loop) {
  double total = 0, largest = 0;
  EACH (s, loop->uses.count ? loop->stmt->body : (StmtList){0}) {
    if (s->kind != FT_STMT_VAR_DEF || !s->var->rank)
      continue;
    double bytes = estimate_extents(sc, s->var)[0] * estimate_strides(sc, s->var)[0] *
                   (double)ft_type_size(s->var->type);
    total += isfinite(bytes) ? bytes : 0;
    largest = isfinite(bytes) ? fmax(largest, bytes) : largest;
  }
  bool is_trimmed = total > 1.99 * largest && total > memory_costs.largest_kept_block;
  return is_trimmed || largest > memory_costs.largest_kept_block
             ? total / memory_costs.page_bytes * memory_costs.page_fault
             : 0;
}

static double sum_bytes(const Scenario *sc, const Summary *loop) {
  double bytes = 0;
  EACH (use, loop->uses) {
    const Stream *stream = use->flow.stream;
    int l = nest_position(use->owner->nest, loop->stmt);
    StmtList declared = scenario_path_to_def(sc, stream->var);
    bool is_own = CONTAINS(declared, loop->stmt);
    for (int d = 0; d < stream->var->rank && l >= 0; d++)
      is_own |= fabs(stream->dims[d].reach[l]) > 0;
    if (stream->reduces && !is_own)
      bytes += use->in_run[loop->depth].clean * use->flow.at[loop->depth].bytes;
  }
  return bytes;
}

// One of the sampled runs of a loop, shared as `how` says.
static SharedLoop sampled_run(const Summary *loop, RunSample run, double all_work, SharedLoop how) {
  double part = all_work > 0 ? run.work / all_work / run.count : 1 / loop->entries;
  double lanes = fmax(loop->stmt->marks.vector_width, 1) * fmax(loop->stmt->marks.unroll, 1);
  SharedLoop shared = shared_loop(loop->cost.serial, &loop->cost.traffic, part,
                                  ceil(run.trips / lanes) * how.trips);
  shared.peak = run.peak;
  shared.is_rising = run.is_rising != how.is_rising;
  shared.private_bytes = how.private_bytes;
  shared.chunk = ceil(how.chunk / lanes);
  shared.is_dynamic = how.is_dynamic;
  return shared;
}

static double work_of(const Summary *loop) {
  double work = 0;
  EACH (run, loop->runs)
    work += run.work;
  return work;
}

static void scale_times(Summary *loop, double cycles, double span) {
  loop->cost.cycles = loop->cost.serial * cycles;
  loop->cost.span = loop->cost.serial * span;
  EACH (inner, loop->inner)
    scale_times(inner, cycles, span);
}

static void share_loop(const Scenario *sc, Summary *loop) {
  LoopMarks marks = loop->stmt->marks;
  SharedLoop how = {.trips = 1, .chunk = (double)marks.chunk, .is_dynamic = marks.dynamic};
  how.private_bytes = marks.reduce == REDUCE_ATOMIC ? 0 : sum_bytes(sc, loop);
  double cycles = 0, span = 0, work = work_of(loop);
  // For each statement that runs. Runs that differ are taken to differ in proportion.
  double measure = marks.min_work ? estimate(sc, SLICE(loop->path, 0, loop->path.count - 1),
                                             innermost_trips(sc->arena, loop->stmt)) *
                                        loop->entries / work
                                  : NAN;
  EACH (run, loop->runs) {
    SharedLoop shared = sampled_run(loop, run, work, how);
    bool is_small = run.trips < fmax((double)marks.min_trips, 2) ||
                    measure * run.work / run.count < (double)marks.min_work;
    int threads = is_small ? 1 : sc->threads;
    cycles += run.count * team_cycles(sc->target, threads, &shared);
    span += run.count * shared.cycles * team_span(threads, &shared);
  }
  scale_times(loop, cycles / loop->cost.serial, span / loop->cost.serial);
}

static void price(const Scenario *sc, Summary *loop) {
  Cost *cost = &loop->cost;
  cost->core = own_core_cycles(sc, loop);
  cost->serial = with_traffic(cost->core, traffic_cycles(&cost->traffic)) + fault_cycles(sc, loop);
  cost->cycles = cost->span = cost->serial;
  EACH (inner, loop->inner) {
    price(sc, inner);
    add_cost(cost, &inner->cost);
  }
  bool calls_library = loop->is_in_library && !loop->outer->is_in_library;
  if ((loop->stmt->marks.parallel || calls_library) && sc->threads > 1 && cost->serial > 0)
    share_loop(sc, loop);
}

static const Summary *priced(const Scenario *sc, Stmt *s) {
  SummaryTree *tree = summarize(sc, s);
  if (!tree->is_priced) {
    EACH (loop, tree->all)
      loop->cost = (Cost){0};
    add_traffic(sc, tree);
    price(sc, tree->root);
    tree->is_priced = true;
  }
  return summary_in(sc, tree, s);
}

const Cost *cost_of(const Scenario *sc, Stmt *s) {
  return &priced(sc, s)->cost;
}

const Cost *cost_in_kernel(const Scenario *sc, Stmt *s) {
  priced(sc, sc->func->root);
  return &summary_in(sc, summarize(sc, sc->func->root), s)->cost;
}

double kernel_cycles(const Scenario *sc) {
  if (sc->target->card)
    return gpu_seconds(sc, sc->func->root) * core_costs.hertz;
  if (!sc->threads_are_guessed)
    return cost_of(sc, sc->func->root)->cycles + core_costs.call_entry;
  const int teams[] = {2, 16, most_threads(sc)};
  double product = 1;
  for (int i = 0; i < COUNT_OF(teams); i++) {
    Scenario sized = *sc;
    scenario_set_func(&sized, sc->func);
    sized.threads = teams[i];
    sized.threads_are_guessed = false;
    product *= kernel_cycles(&sized);
  }
  return pow(product, 1.0 / COUNT_OF(teams));
}

// How many rows of its table a stream reaches.
static double rows_reached(const Nest *nest, const Stream *stream, Var *table) {
  double rows = 1;
  for (int l = 0; l < nest->count; l++)
    if (exprs_use(SLICE(stream->index, 0, table->rank), nest->loops[l].stmt->var))
      rows *= nest->loops[l].trips;
  return rows;
}

// The entry compares the range of each written array with that of every other, unless one of the
// two is `restrict`. Where a subscript is data, it finds the range by a scan. Each row of a table
// has a range of its own.
double entry_cycles(const Scenario *sc) {
  double unsure = 0, written = 0, scanned = 0, rows = 0;
  VarList seen = {0};
  EACH (use, summarize(sc, sc->func->root)->root->uses) {
    const Stream *stream = use->flow.stream;
    const Buffer *buffer = func_buffer(sc->func, stream->var);
    if (!buffer || buffer->is_restrict)
      continue;
    if (!CONTAINS(seen, stream->var)) {
      PUSH(sc->arena, seen, stream->var);
      unsure++;
      rows += buffer->table ? rows_reached(use->owner->nest, stream, buffer->table) : 0;
    }
    written += stream->stores > 0 && use->in_run[0].clean > 0;
    double indexes = 1;
    for (int l = 0; l < use->owner->nest->count; l++)
      indexes *= isnan(stream->dims[0].reach[l]) && expr_reads_memory(stream->index.at[0])
                     ? use->owner->nest->loops[l].trips
                     : 1;
    scanned += indexes - 1;
  }
  if (!written || (unsure < 2 && !rows))
    return 0;
  return core_costs.range_test * written * unsure + core_costs.scanned_index * scanned +
         core_costs.tested_row * rows;
}

Cost cost_if_shared(const Scenario *sc, Stmt *loop, SharedLoop how) {
  const Summary *summary = priced(sc, loop);
  Cost cost = {.serial = summary->cost.serial};
  double work = work_of(summary);
  EACH (run, summary->runs) {
    SharedLoop shared = sampled_run(summary, run, work, how);
    cost.cycles += run.count * planned_team_cycles(sc, &shared);
    cost.span += run.count * shared.cycles * team_span(sc->threads, &shared);
  }
  return cost;
}

double busy_part(const Scenario *sc, const Cost *cost) {
  if (sc->target->card) // its price has counted what is idle
    return 1;
  return (cost->span > 0 ? cost->serial / cost->span : 1) / sc->threads;
}

double shared_sum_bytes(const Scenario *sc, Stmt *loop) {
  return sum_bytes(sc, summary_in(sc, summarize(sc, loop), loop));
}

double estimate_cycles(const Scenario *sc, Stmt *s) {
  const Summary *summary = priced(sc, s);
  return summary->entries > 0 ? summary->cost.core / summary->entries : 0;
}

static double least_total(const Scenario *sc, const Summary *loop) {
  double arithmetic = 0, accesses = 0, cycles = 0;
  if (loop->nest) {
    EACH (work, loop->nest->work)
      arithmetic += work.is_address ? 0 : work.cycles.vector;
    EACH (stream, loop->nest->streams)
      accesses += stream.loads + stream.stores;
    cycles = loop->work_trips * fmax(arithmetic, accesses / core_costs.loads_per_cycle) /
             target_lanes(sc->target, loop->nest->type);
  }
  EACH (inner, loop->inner)
    cycles += least_total(sc, inner);
  return cycles;
}

double least_cycles(const Scenario *sc, Stmt *s) {
  const Summary *summary = summary_in(sc, summarize(sc, s), s);
  return summary->entries > 0 ? least_total(sc, summary) / summary->entries : 0;
}

double estimate_footprint(const Scenario *sc, Stmt *s, Var *var) {
  return summary_footprint(summary_in(sc, summarize(sc, s), s), var, true);
}

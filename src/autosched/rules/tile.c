// Plans the innermost loops one after another, the busiest first. A plan that moves loops past
// other statements gives those loops of their own, which then get plans in their turn.
#include "autosched/tile/tile.h"
#include "ast/walk.h"
#include "autosched/tile/wavefront.h"
#include "cost/core.h"
#include "cost/cost.h"
#include "cost/operators.h"

#include <math.h>

// Bounds on the work of the search itself.
enum { MAX_ATTEMPTS = 3, MAX_PRICED = 5, MAX_NESTS = 200, ALTERNATIVES = 6 };
enum { HEAVY_CYCLES = 12, LONGEST_BUFFER = 1 << 14 };
// As parts of the time: what a plan must promise, how far it may fall short of that once it is
// applied, and how much worse than the plain loops the model may find it.
static const double least_gain = 0.95, kept_promise = 1.5, tolerated_loss = 1.25;
static const double clearly_better = 0.8; // for a plan to displace one that promised more
static const double worth_tuning = 0.08;  // of the busiest nest's time

typedef enum { APPLIED, REFUSED, MET_OBSTACLE } PlanFate;

typedef struct {
  Auto *au;
  IntList finished; // loops that have had their turn, and that no later plan may move
  int nests;
  double most_cycles; // that a nest has been planned to take; only for a tuner
  Map work;           // of each loop, by its selector
} Tiling;

// The loops that a plan may touch are those inside every finished or marked one. A tile across a
// guard would have to test each of its rows, and note which cells it has written.
static int first_open_loop(const Tiling *t, const Nest *nest) {
  int first = nest->count;
  while (first > 0) {
    Stmt *loop = nest->loops[first - 1].stmt;
    if (loop->tag->hidden || CONTAINS(t->finished, loop->tag->id) ||
        stmts_have_marks(STMTS(loop)) || has_loop(nest->guards, first - 1))
      break;
    first--;
  }
  return first;
}

static double cycles_as_is(const Auto *au, const Nest *nest) {
  Plan plan = plan_as_is(nest);
  return plan_cost(auto_scenario(au), nest, &plan);
}

// All that is inside loop l runs on its lanes, in the order as written.
static double cycles_on_lanes(const Auto *au, const Nest *nest, int l, int lanes, int vectors) {
  Plan plan = plan_as_is(nest);
  plan.vector = l;
  plan.lanes = lanes;
  plan.vectors = vectors;
  plan.levels[l].step = lanes * vectors;
  plan.levels[l].span = fmax(plan.levels[l].span, plan.levels[l].step);
  return divergence_factor(nest, l) * plan_cost(auto_scenario(au), nest, &plan);
}

typedef struct {
  double apart;       // with the best plan for each innermost loop
  double together[3]; // on 1, 2 and 4 vectors of the outer loop
  int lanes;
} Comparison;

static Comparison compare(const Tiling *t, Stmt *outer, int depth) {
  Auto *au = t->au;
  LIST(Nest *) nests = {0};
  Comparison c = {.lanes = target_lanes(au->target, FT_I8)};
  EACH (s, stmts_flatten(au->arena, STMTS(outer))) {
    Nest *nest = s->kind == FT_STMT_FOR ? nest_of(auto_scenario(au), s) : NULL;
    if (nest && !nest->hidden_loops) {
      PUSH(au->arena, nests, nest);
      c.lanes = (int)fmin(c.lanes, target_lanes(au->target, nest->type));
    }
  }
  EACH (nest, nests) {
    nest_classify(auto_scenario(au), nest);
    PlanList plans =
        nest->is_innermost ? plan_search(au, nest, first_open_loop(t, nest)) : (PlanList){0};
    c.apart += plans.count ? plans.at[0].cycles : cycles_as_is(au, nest);
    for (int i = 0; i < COUNT_OF(c.together); i++)
      c.together[i] += cycles_on_lanes(au, nest, depth, c.lanes, 1 << i);
  }
  return c;
}

// A loop whose body is many short loops, or work between loops, is best vectorized as it stands.
static void try_outer_lanes(Tiling *t, int id) {
  Auto *au = t->au;
  Stmt *loop = auto_find(au, id);
  if (auto_is_settled(au, id) || stmts_have_marks(STMTS(loop)) || loop->body.count < 2 ||
      !stmts_contain_kind(loop->body, FT_STMT_FOR))
    return;
  int depth = -1;
  EACH (s, auto_path(au, id))
    depth += s->kind == FT_STMT_FOR;
  bool is_dense = false;
  EACH (s, stmts_flatten(au->arena, loop->body))
    is_dense |= stmt_is_write(s) && s->index.count && expr_uses(LAST(s->index), loop->var);
  if (!is_dense || depth >= MAX_NEST_LOOPS ||
      loop_kind(auto_scenario(au), loop, (StmtList){0}) == LOOP_SERIAL)
    return;
  Comparison c = compare(t, loop, depth);
  int best = 0;
  for (int i = 1; i < COUNT_OF(c.together); i++)
    best = c.together[i] < 0.9 * c.together[best] ? i : best;
  // Where memory sets the pace the two tie, and these lanes would gather for nothing.
  if ((c.together[best] < least_gain * c.apart) ==
      auto_fork(au, format(au->arena, "lanes of %s", loop->var->name), 2))
    return;
  Scenario before = *auto_scenario(au);
  double plain = cost_of(&before, loop)->serial;
  auto_try(au,
           "%d x %d lanes along %s, around the loops inside: %.1f times as fast as lanes in each, "
           "by the model",
           1 << best, c.lanes, loop->var->name, c.apart / c.together[best]);
  ft_vectorize_with(au->s, auto_selector(au, id), &(ft_vectorize_options){c.lanes << best});
  if (!ft_schedule_status(au->s) && plain + auto_added_cycles(au, &before) > tolerated_loss * plain)
    auto_undo(au);
  else
    auto_keep(au);
}

// Plans leave the work of a loop as it is, so it is found once.
static double work_of(Tiling *t, Stmt *loop) {
  const char *key = auto_selector(t->au, loop->tag->id);
  double *work = map_get_string(&t->work, key);
  if (!work) {
    const Scenario *sc = auto_scenario(t->au);
    work =
        MAKE(t->au->arena, double, estimate_executions(sc, loop->tag->id) * least_cycles(sc, loop));
    map_put_string(t->au->arena, &t->work, key, work);
  }
  return *work;
}

static Stmt *busiest_loop(Tiling *t) {
  Stmt *best = NULL;
  double most = 0;
  EACH (id, auto_loop_ids(t->au)) {
    Stmt *loop = auto_find(t->au, id);
    if (CONTAINS(t->finished, id) || loop_is_marked(loop) ||
        stmts_contain_kind(loop->body, FT_STMT_FOR) || auto_is_settled(t->au, id))
      continue;
    double cycles = work_of(t, loop);
    if (!best || cycles > most) {
      best = loop;
      most = cycles;
    }
  }
  return best;
}

// LLVM cannot keep a cell in a register while other cells of its array are read.
static void keep_scalar_sums(Auto *au, const Nest *nest) {
  const NestLoop *loop = &nest->loops[nest->count - 1];
  EACH (stream, nest->streams) {
    bool is_shared = false;
    EACH (other, nest->streams)
      is_shared |= other.var == stream.var && !other.reduces;
    if (!is_shared || !stream.reduces || has_loop(stream.varies, nest->count - 1) ||
        loop->kind != LOOP_REDUCES || loop->trips < 8)
      continue;
    auto_try(au, "the sum into %s stays in a register", stream.var->name);
    ft_cache_reduction(au->s, auto_selector(au, loop->stmt->tag->id), stream.var->name);
    auto_keep(au);
  }
}

// What plans have asked for in vain, and the next search will do without.
static int known_obstacles(const Nest *nest) {
  int count = 0;
  EACH (stream, nest->streams)
    count += stream.stays_put;
  EACH (sum, nest->sums)
    count += sum.stays_whole;
  return count;
}

// Where many threads would wait for memory either way, a plan still frees their cores.
static bool is_gain(const Plan *plan, const Plan *as_is) {
  return plan->cycles < least_gain * as_is->cycles ||
         (plan->serial_cycles < least_gain * as_is->serial_cycles &&
          plan->cycles * least_gain < as_is->cycles);
}

// A plan may become a worse program than it promised: a step may leave out a copy, or the loops
// that it passes may suffer. Returns the cycles of the nest's work as it really is, or infinity if
// the plan is refused. Leaves a transaction open.
static double price_as_applied(Tiling *t, const Nest *nest, const Plan *plan, double plain) {
  Scenario before = *auto_scenario(t->au);
  auto_begin(t->au);
  if (!plan_apply(t->au, nest, plan, &t->finished))
    return INFINITY;
  return plain + auto_added_cycles(t->au, &before);
}

// Takes the first plan that is about as good as it promised, or else the best as applied.
static PlanFate apply_best(Tiling *t, const Nest *nest, PlanList plans) {
  Auto *au = t->au;
  double plain = cost_of(auto_scenario(au), nest->loops[nest->count - 1].stmt)->serial;
  double least = tolerated_loss * plain;
  int finished = t->finished.count, obstacles = known_obstacles(nest), best = -1, refusals = 0;
  for (int i = 0; i < plans.count && i < MAX_PRICED && refusals < MAX_ATTEMPTS; i++) {
    if (best >= 0 && plans.at[i].serial_cycles > least)
      break;
    double cycles = price_as_applied(t, nest, &plans.at[i], plain);
    if (cycles <= least && cycles <= kept_promise * plans.at[i].serial_cycles)
      return auto_keep(au) ? APPLIED : REFUSED;
    auto_undo(au);
    t->finished.count = finished;
    if (known_obstacles(nest) > obstacles)
      return MET_OBSTACLE;
    refusals += isinf(cycles);
    if (cycles <= least) {
      best = i;
      least = clearly_better * cycles;
    }
  }
  return best >= 0 && plan_apply(au, nest, &plans.at[best], &t->finished) ? APPLIED : REFUSED;
}

// A tuner's choice is for the clock to judge. It has none in a nest with little of the work.
static bool apply_tuned(Tiling *t, const Nest *nest, PlanList plans, int first) {
  Auto *au = t->au;
  if (!plans.count || !auto_is_tuned(au))
    return false;
  t->most_cycles = fmax(t->most_cycles, plans.at[0].serial_cycles);
  if (plans.at[0].serial_cycles < worth_tuning * t->most_cycles)
    return false;
  const char *name = format(au->arena, "nest %d.%d", t->nests, first);
  int chosen = auto_choose(au, format(au->arena, "plan of %s", name),
                           plans.count < ALTERNATIVES ? plans.count : ALTERNATIVES);
  Plan plan = plans.at[chosen];
  bool is_varied = plan_vary(au, nest, &plan, name);
  return (chosen || is_varied) && plan_apply(au, nest, &plan, &t->finished);
}

// Tries the best plans that touch no loop outside `*first`. If none is taken, moves that further
// in.
static bool try_plans(Tiling *t, const Nest *nest, int *first) {
  Auto *au = t->au;
  PlanList plans = plan_search(au, nest, *first);
  Plan as_is = plan_as_is(nest);
  plan_cost(auto_scenario(au), nest, &as_is);
  int worthy = 0;
  while (worthy < plans.count && is_gain(&plans.at[worthy], &as_is))
    worthy++;
  if (apply_tuned(t, nest, SLICE(plans, 0, worthy), *first))
    return true;
  PlanFate fate = worthy ? apply_best(t, nest, SLICE(plans, 0, worthy)) : REFUSED;
  if (fate == MET_OBSTACLE)
    return try_plans(t, nest, first);
  if (fate == REFUSED)
    *first = worthy ? (int)fmax(*first, plans.at[0].first) + 1 : nest->count;
  return fate == APPLIED;
}

static void plan_nest(Tiling *t, Nest *nest) {
  int first = first_open_loop(t, nest);
  nest_classify(auto_scenario(t->au), nest);
  note_scalings(t->au->arena, nest);
  if (try_wavefront(t->au, nest, first, &t->finished))
    return;
  while (first < nest->count)
    if (try_plans(t, nest, &first))
      return;
  keep_scalar_sums(t->au, nest);
}

static void plan_nests(Tiling *t) {
  for (Stmt *loop; t->nests < MAX_NESTS && (loop = busiest_loop(t)); t->nests++) {
    Nest *nest = nest_of(auto_scenario(t->au), loop);
    if (nest)
      plan_nest(t, nest);
    PUSH(t->au->arena, t->finished, loop->tag->id);
  }
}

// Scalar work after a short inner loop, such as the exponential of a dot product, may take as long
// as that loop. In a loop of its own it can have vectors too.
static void separate_scalar_tail(Auto *au, int id) {
  Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
  int cut = loop && !loop_is_marked(loop) ? loop->body.count : 0;
  while (cut > 0 && !stmts_contain_kind(SLICE(loop->body, cut - 1, cut), FT_STMT_FOR))
    cut--;
  if (!cut || cut == loop->body.count || loop->body.at[cut - 1]->tag->hidden)
    return;
  StmtList tail = SLICE(loop->body, cut, loop->body.count);
  double cycles = 0, trips = loop_typical_trips(auto_scenario(au), loop);
  EACH (s, stmts_flatten(au->arena, tail))
    cycles += expr_cycles(s->value, false) + expr_cycles(s->cond, false);
  if (cycles < HEAVY_CYCLES || cycles * trips < 0.2 * estimate_cycles(auto_scenario(au), loop) ||
      trips < 8 || trips > LONGEST_BUFFER ||
      loop_kind(auto_scenario(au), loop, tail) == LOOP_SERIAL)
    return;
  auto_try(au, "the scalar work at the end of %s could use vectors in a loop of its own",
           loop->var->name);
  ft_fission(au->s, auto_selector(au, id), FT_AFTER,
             auto_selector(au, loop->body.at[cut - 1]->tag->id));
  auto_keep(au);
}

void rule_tile(Auto *au) {
  Tiling t = {au};
  EACH (id, auto_loop_ids(au))
    try_outer_lanes(&t, id);
  plan_nests(&t);
  EACH (id, auto_loop_ids(au))
    separate_scalar_tail(au, id);
  plan_nests(&t);
}

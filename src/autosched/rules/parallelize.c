// Threads go to the loops that save the most time, counting the cost of starting them at each run
// of the loop, trips that do not divide evenly, and private copies of what is reduced.
#include "arith/trips.h"
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "cost/cost.h"
#include "support/number.h"

#include <ft/affine.h>
#include <math.h>

enum { CHUNK_CYCLES = 20000, FEW_GUESSED_TRIPS = 64 };
// The parts of the time that are left by threads, and by a merge, that are worth having.
static const double worth_threads = 0.85, worth_merging = 0.98;
static const double worth_looking_inside = 0.95, worth_going_inside = 0.97;
// Data must also pass between the cores, which the model does not see.
static const double least_over_break_even = 2, long_over_break_even = 100;
// The trips of a sum also contend for lines that the model does not see.
static const double shared_sum_slowdown = 1.05;

typedef struct {
  Stmt *loop;
  double saved;         // cycles in a call
  double trips, cycles; // in a run
  double core;          // the part of those cycles that remains with all data in cache
  int merges;           // loops directly inside that must join it to give enough trips
  ft_parallelize_options options;
  bool is_uneven, is_reversed;
  double score; // its time, marked down if threads would be idle
} Candidate;
typedef LIST(Candidate) Candidates;

static Stmt *mergeable_child(const Auto *au, Stmt *loop) {
  Stmt *child = loop->body.count == 1 ? loop->body.at[0] : NULL;
  if (!child || child->kind != FT_STMT_FOR || child->tag->hidden || loop_is_marked(child) ||
      expr_uses(child->begin, loop->var) || expr_uses(child->end, loop->var) ||
      !stmts_contain_kind(child->body, FT_STMT_FOR))
    return NULL;
  return loop_kind(auto_scenario(au), child, (StmtList){0}) == LOOP_FREE ? child : NULL;
}

// Whether a bound sets the iterator against another, as in a triangle. At the edge of a tile they
// pull the same way.
static bool has_diagonal(Arena *a, Expr *bound, Var *iterator) {
  int64_t own = 0, least = 0, most = 0;
  EACH (term, linear_of(a, bound).terms) {
    EACH (arg, term.atom->args)
      if (arg->type == FT_I64 && has_diagonal(a, arg, iterator))
        return true;
    if (expr_is_symbol(term.atom, iterator)) {
      own = term.coefficient;
    } else if (term.atom->kind == EXPR_SYMBOL && term.atom->var->kind == VAR_ITERATOR) {
      least = min64(least, term.coefficient);
      most = max64(most, term.coefficient);
    }
  }
  return (own > 0 && least < 0) || (own < 0 && most > 0);
}

// Whether trips differ in their work, other than by the last tile being short.
static bool is_uneven(const Auto *au, Stmt *loop) {
  EACH (s, stmts_flatten(au->arena, loop->body)) {
    if (s->kind == FT_STMT_WHILE ||
        (s->kind == FT_STMT_FOR && (has_diagonal(au->arena, s->begin, loop->var) ||
                                    has_diagonal(au->arena, s->end, loop->var))))
      return true;
    if (s->kind != FT_STMT_FOR || loop_max_trips(au->arena, NULL, s) != INT64_MAX)
      continue;
    Expr *span =
        linear_expr(au->arena, linear_of(au->arena, expr_sub(au->arena, s->end, s->begin)));
    if (expr_uses(span, loop->var) || stmts_change(loop->body, span))
      return true;
  }
  return false;
}

static ft_parallelize_options options_for(const Auto *au, const Candidate *c) {
  const Scenario *sc = auto_scenario(au);
  double trip = c->cycles / c->trips;
  ft_parallelize_options options = {.dynamic = c->is_uneven};
  if (options.dynamic)
    options.chunk =
        (int64_t)fmax(fmin(ceil(CHUNK_CYCLES / trip), c->trips / (4 * most_threads(sc))), 1);
  // Cores differ, and are interrupted. Long trips are worth taking one at a time.
  options.dynamic |=
      trip > 10 * CHUNK_CYCLES && c->trips > au->threads && !stays_memory_bound(au, c->loop);
  return options;
}

// Sets the options, the saving and the score.
static void price_sharing(const Auto *au, Candidate *c, double own_trips, LoopKind kind) {
  const Scenario *sc = auto_scenario(au);
  c->options = options_for(au, c);
  SharedLoop how = {.trips = c->trips / own_trips,
                    .chunk = (double)c->options.chunk,
                    .is_dynamic = c->options.dynamic};
  how.private_bytes = kind == LOOP_REDUCES ? shared_sum_bytes(sc, c->loop) : 0;
  Cost cost = cost_if_shared(sc, c->loop, how);
  // Long trips are best taken first, so that short ones fill the gaps at the end.
  how.is_rising = true;
  Cost reversed = c->is_uneven && kind == LOOP_FREE && !loop_is_marked(c->loop)
                      ? cost_if_shared(sc, c->loop, how)
                      : cost;
  c->is_reversed = reversed.span < worth_merging * cost.span;
  cost = c->is_reversed ? reversed : cost;
  cost.cycles *= kind == LOOP_REDUCES ? shared_sum_slowdown : 1;
  c->saved = cost.serial - cost.cycles;
  c->score = cost.cycles * idle_factor(sc, busy_part(sc, &cost));
}

// The most that threads could save, with trips to spare.
static double ideal_saving(const Auto *au, Stmt *loop) {
  const Scenario *sc = auto_scenario(au);
  double plenty = fmax(FEW_GUESSED_TRIPS * most_threads(sc) / loop_typical_trips(sc, loop), 1);
  return cost_of(sc, loop)->serial -
         cost_if_shared(sc, loop, (SharedLoop){.trips = plenty, .chunk = 1}).cycles;
}

static Candidate assess(const Auto *au, Stmt *loop) {
  const Scenario *sc = auto_scenario(au);
  LoopKind kind = loop->tag->hidden || loop->marks.unroll == UNROLL_FULL
                      ? LOOP_SERIAL
                      : loop_kind(sc, loop, (StmtList){0});
  if (kind == LOOP_SERIAL)
    return (Candidate){loop};
  double serial = cost_of(sc, loop)->serial, trips = loop_typical_trips(sc, loop);
  Candidate best = {loop,
                    0,
                    trips,
                    serial / estimate_executions(sc, loop->tag->id),
                    estimate_cycles(sc, loop),
                    .is_uneven = is_uneven(au, loop)};
  price_sharing(au, &best, trips, kind);
  // A count that is only guessed may turn out to be 1, as that of a batch often does.
  bool may_be_few = !trips_are_known(sc, loop) && loop->depth > 5 && trips <= FEW_GUESSED_TRIPS;
  Candidate merged = best;
  for (Stmt *inner = loop;
       kind == LOOP_FREE && !loop_is_marked(loop) && merged.merges < MOST_MERGES &&
       (may_be_few || serial - ideal_saving(au, loop) < worth_merging * best.score) &&
       (inner = mergeable_child(au, inner));
       may_be_few = false) {
    merged.merges++;
    merged.trips *= loop_typical_trips(sc, inner);
    merged.is_uneven |= is_uneven(au, inner);
    price_sharing(au, &merged, trips, kind);
    if (may_be_few || merged.score < worth_merging * best.score)
      best = merged;
  }
  // In a long loop threads cost nothing, and memory may well be less of a limit than it seems.
  double worth = best.cycles > long_over_break_even * break_even_cycles(sc) ? 1 : worth_threads;
  if (serial - best.saved > worth * serial ||
      best.cycles < least_over_break_even * break_even_cycles(sc))
    best.saved = 0;
  return best;
}

static bool has_threads(StmtList list) {
  EACH (s, list)
    if (s->marks.parallel || s->kind == FT_STMT_MATMUL || has_threads(s->body) ||
        has_threads(s->orelse))
      return true;
  return false;
}

// Adds the best loops in the list to `chosen`, and returns what they save.
static double choose(const Auto *au, StmtList list, const IntList *refused, Candidates *chosen) {
  double saved = 0;
  EACH (loop, outermost_loops(au->arena, list)) {
    if (loop->marks.parallel)
      continue;
    bool open = !has_threads(loop->body) && !CONTAINS(*refused, loop->tag->id);
    double serial = cost_of(auto_scenario(au), loop)->serial,
           ideal = open ? ideal_saving(au, loop) : serial;
    if (ideal <= 0)
      continue;
    Candidate own = open ? assess(au, loop) : (Candidate){0};
    int before = chosen->count;
    bool looks_inside =
        !loop->marks.vector_width && serial - ideal < worth_looking_inside * (serial - own.saved);
    double inside = looks_inside ? choose(au, loop->body, refused, chosen) : 0;
    if (own.saved > 0 && serial - inside > worth_going_inside * (serial - own.saved)) {
      chosen->count = before;
      PUSH(au->arena, *chosen, own);
      inside = own.saved;
    }
    saved += inside;
  }
  return saved;
}

// A run may well be smaller than the typical one. Below this work, a team takes longer to start
// than it saves, since so small a run has its data in cache. 0 if the work is always the same.
static int64_t least_work(const Auto *au, Stmt *loop, double core) {
  const Scenario *sc = auto_scenario(au);
  Expr *work = innermost_trips(au->arena, loop);
  StmtList path = auto_path(au, loop->tag->id);
  double least = estimate(sc, SLICE(path, 0, path.count - 1), work) *
                 fmin(least_over_break_even * break_even_cycles(sc) / core, 0.5);
  if (simplify_expr(au->arena, NULL, work)->kind == EXPR_CONST || !(least >= 2))
    return 0;
  double unit = pow(10, floor(log10(least))); // one digit is all that the model knows
  return (int64_t)fmin(round(least / unit) * unit, INT32_MAX);
}

static ft_parallelize_options other_sharing(const Auto *au, const Candidate *c) {
  if (c->options.dynamic)
    return (ft_parallelize_options){0};
  return (ft_parallelize_options){.dynamic = true,
                                  .chunk = (int64_t)ceil(c->trips / (16 * au->threads))};
}

static bool apply(Auto *au, Candidate c) {
  const char *loop = auto_selector(au, c.loop->tag->id);
  enum { AS_PLANNED, OTHER_SHARING, NO_THREADS, WAYS };
  int way = auto_choose(au, format(au->arena, "threads of %s", loop), WAYS);
  if (way == NO_THREADS)
    return false;
  if (way == OTHER_SHARING)
    c.options = other_sharing(au, &c);
  auto_try(au, "threads share %s: about %.0f trips%s, and %.2g cycles in all", c.loop->var->name,
           c.trips, c.is_uneven ? " of uneven length" : "", c.cycles);
  for (int i = 0; i < c.merges && loop; i++)
    loop = ft_merge(au->s, loop,
                    auto_selector(au, auto_find(au, selector_id(loop))->body.at[0]->tag->id));
  if (c.is_reversed)
    ft_reverse(au->s, loop);
  if (!ft_schedule_status(au->s))
    c.options.min_work = least_work(au, auto_find(au, selector_id(loop)), c.core);
  ft_parallelize_with(au->s, loop, FT_OPENMP, &c.options);
  return auto_keep(au);
}

void rule_parallelize(Auto *au) {
  IntList refused = {0};
  for (int before = -1; au->threads > 1 && before < refused.count;) {
    before = refused.count;
    Candidates chosen = {0};
    choose(au, auto_nests(au), &refused, &chosen);
    EACH (c, chosen) {
      bool done = apply(au, c);
      if (!done && (c.merges || c.is_reversed)) {
        c.merges = 0;
        c.is_reversed = false;
        done = apply(au, c);
      }
      if (!done)
        PUSH(au->arena, refused, c.loop->tag->id);
    }
  }
}

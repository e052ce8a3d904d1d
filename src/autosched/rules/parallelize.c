// Threads go to the loops that save the most time, counting the cost of starting them at each run
// of the loop, trips that do not divide evenly, and private copies of what is reduced.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "cost/estimate.h"
#include "cost/plan.h"
#include "support/number.h"

#include <math.h>

enum { CHUNK_CYCLES = 20000, MEMORY_BYTES_PER_CYCLE = 12, AMPLE_TRIPS = 16 };

typedef struct {
  Stmt *loop;
  double saved; // cycles in a call
  double trips, cycles;
  int merges; // loops directly inside that must join it to give enough trips
} Candidate;
typedef LIST(Candidate) Candidates;

static double run_cycles(const Auto *au, Stmt *loop) {
  double bytes = estimate_footprint(auto_scenario(au), loop, NULL);
  double transfer = bytes / (bytes > (double)au->target->l2_bytes ? MEMORY_BYTES_PER_CYCLE
                                                                  : 4 * MEMORY_BYTES_PER_CYCLE);
  return fmax(estimate_cycles(auto_scenario(au), loop), transfer);
}

// Each thread clears, fills and folds in a copy of every variable that the trips share.
static double private_copy_cycles(const Auto *au, Stmt *loop) {
  double cycles = 0;
  EACH (s, stmts_flatten(au->arena, loop->body)) {
    bool is_own = false;
    EACH (subscript, s->index)
      is_own |= expr_is_symbol(subscript, loop->var);
    if (s->kind == FT_STMT_REDUCE_TO && !is_own && !stmt_find_def(loop, s->var)) {
      double declared = (double)ft_type_size(s->var->type);
      EACH (extent, func_extents(auto_func(au), s->var))
        declared *=
            extent ? estimate(auto_scenario(au), auto_path(au, loop->tag->id), extent) : NAN;
      cycles += fmin(declared, estimate_footprint(auto_scenario(au), loop, s->var)) / 2;
    }
  }
  return cycles;
}

static Stmt *mergeable_child(const Auto *au, Stmt *loop) {
  Stmt *child = loop->body.count == 1 ? loop->body.at[0] : NULL;
  if (!child || child->kind != FT_STMT_FOR || child->tag->hidden || loop_is_marked(child) ||
      expr_uses(child->begin, loop->var) || expr_uses(child->end, loop->var) ||
      !stmts_contain_kind(child->body, FT_STMT_FOR))
    return NULL;
  return loop_kind(auto_scenario(au), child, (StmtList){0}) == LOOP_FREE ? child : NULL;
}

// A count that is only guessed may turn out to be 1, as that of a batch often does.
static bool wants_more_trips(const Auto *au, Stmt *loop, double trips) {
  if (!trips_are_known(auto_scenario(au), loop))
    return loop->depth > 5 && trips <= 64;
  return trips < AMPLE_TRIPS * au->threads && fmod(trips, au->threads) != 0;
}

static Candidate assess(const Auto *au, Stmt *loop) {
  Candidate c = {loop, .trips = loop_typical_trips(auto_scenario(au), loop),
                 .cycles = run_cycles(au, loop)};
  if (loop->tag->hidden || loop->marks.unroll == UNROLL_FULL ||
      thread_speedup(au->threads, 1e9, c.cycles) <= 1)
    return c;
  LoopKind kind = loop_kind(auto_scenario(au), loop, (StmtList){0});
  if (kind == LOOP_SERIAL)
    return c;
  for (Stmt *inner = loop;
       kind == LOOP_FREE && !loop_is_marked(loop) && c.merges < 2 &&
       (c.merges == 0 || trips_are_known(auto_scenario(au), loop)) &&
       wants_more_trips(au, loop, c.trips) && (inner = mergeable_child(au, inner));
       c.merges++)
    c.trips *= loop_typical_trips(auto_scenario(au), inner);
  double after = c.cycles / thread_speedup(au->threads, c.trips, c.cycles);
  after += kind == LOOP_REDUCES ? 0.05 * after + private_copy_cycles(au, loop) : 0;
  if (after < 0.85 * c.cycles)
    c.saved = (c.cycles - after) * estimate_executions(auto_scenario(au), loop->tag->id);
  return c;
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
    Candidate own = open ? assess(au, loop) : (Candidate){0};
    double ideal = own.cycles * (1 - 1.0 / au->threads) *
                   estimate_executions(auto_scenario(au), loop->tag->id);
    int before = chosen->count;
    bool looks_inside =
        !loop->marks.vector_width &&
        (!open || (own.saved < 0.93 * ideal && thread_speedup(au->threads, 1e9, own.cycles) > 1));
    double inside = looks_inside ? choose(au, loop->body, refused, chosen) : 0;
    if (own.saved > 0 && own.saved >= 0.97 * inside) {
      chosen->count = before;
      PUSH(au->arena, *chosen, own);
    }
    saved += fmax(own.saved, inside);
  }
  return saved;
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

static bool apply(Auto *au, Candidate c) {
  const char *loop = auto_selector(au, c.loop->tag->id);
  bool uneven = is_uneven(au, c.loop);
  ft_parallelize_options options = {.dynamic = uneven};
  if (options.dynamic)
    options.chunk = (int64_t)fmax(
        fmin(ceil(CHUNK_CYCLES / (c.cycles / c.trips)), c.trips / (4 * au->threads)), 1);
  // Cores differ, and are interrupted. Long trips are worth taking one at a time.
  bool is_long = c.cycles / c.trips > 10 * CHUNK_CYCLES && c.trips > au->threads &&
                 !stays_memory_bound(au, c.loop);
  options.dynamic |= is_long;
  // The call may well be smaller than was guessed.
  if (!trips_are_known(auto_scenario(au), c.loop) && c.cycles / c.trips < CHUNK_CYCLES / 4.0)
    options.min_trips = (int64_t)(CHUNK_CYCLES / (c.cycles / c.trips));
  auto_try(au, "threads share %s: about %.0f trips and %.2g cycles a run%s", c.loop->var->name,
           c.trips, c.cycles, uneven ? ", unevenly spread" : "");
  for (int i = 0; i < c.merges && loop; i++)
    loop = ft_merge(au->s, loop,
                    auto_selector(au, auto_find(au, selector_id(loop))->body.at[0]->tag->id));
  ft_parallelize_with(au->s, loop, FT_OPENMP, &options);
  return auto_keep(au);
}

void rule_parallelize(Auto *au) {
  IntList refused = {0};
  for (int before = -1; au->threads > 1 && before < refused.count;) {
    before = refused.count;
    Candidates chosen = {0};
    choose(au, auto_func(au)->root->body, &refused, &chosen);
    EACH (c, chosen) {
      bool done = apply(au, c);
      if (!done && c.merges) {
        c.merges = 0;
        done = apply(au, c);
      }
      if (!done)
        PUSH(au->arena, refused, c.loop->tag->id);
    }
  }
}

// A size without a hint is taken to be large, and a plan for a large product packs its operands and
// works in wide tiles, which costs more than a small product does. So a deep nest gets a second
// version, chosen at run time, that is planned for a scenario in which those sizes are small.
#include "autosched/rules/small.h"

#include "ast/walk.h"
#include "autosched/forks.h"
#include "support/text.h"

#include <math.h>

enum { LARGEST_SMALL = 32, SMALL_PART_OF_GUESS = 4 };
enum { LEAST_DEPTH = 3, LARGEST_NEST = 60, MOST_VERSIONED = 2, PLANNING_SHARE = 1 };

typedef struct {
  const Scenario *sc;
  VarList params;
  bool is_found;
} SizeSearch;

static bool note_size(void *data, Expr *e) {
  SizeSearch *search = data;
  if (e->kind != EXPR_SYMBOL || !map_get(&search->sc->guessed, e->var))
    return true;
  search->is_found = true;
  if (!CONTAINS(search->params, e->var))
    PUSH(search->sc->arena, search->params, e->var);
  return true;
}

static void note_bounds(SizeSearch *search, Stmt *loop) {
  EACH (bound, EXPRS(loop->begin, loop->end))
    walk_expr(&(Walker){.expr = note_size, .data = search}, bound);
}

// The most loops with guessed bounds that lie one inside another.
static int guessed_depth(SizeSearch *search, Stmt *s) {
  int depth = 0;
  EACH (child, s->body)
    depth = (int)fmax(depth, guessed_depth(search, child));
  search->is_found = false;
  if (s->kind == FT_STMT_FOR)
    note_bounds(search, s);
  return depth + search->is_found;
}

static bool has_sum(Arena *a, Stmt *nest) {
  EACH (s, stmts_flatten(a, STMTS(nest)))
    if (s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD && expr_reads_memory(s->value))
      return true;
  return false;
}

static void plan_loops(Auto *au) {
  auto_run(au, rule_tile, PLANNING_SHARE);
  auto_run(au, rule_parallelize, PLANNING_SHARE);
}

// Sizes are as in the present scenario, but for `params`. It has no loop to plan but `nest`.
static View small_view(const Auto *au, int nest, VarList params, int64_t size) {
  Arena *a = au->arena;
  View view = {.scenario = *auto_scenario(au), .hints = au->view->hints ? au->view->hints : ""};
  EACH (param, params)
    view.hints = format(a, "%s %s=%d", view.hints, param->name, (int)size);
  view.scenario.sizes = view.scenario.guessed = (Map){0};
  view.scenario.flags = (VarList){0};
  scenario_set_func(&view.scenario, view.scenario.func);
  scenario_read_sizes(&view.scenario, view.hints);
  EACH (loop, outermost_loops(a, view.scenario.func->root->body))
    if (loop->tag->id != nest)
      PUSH(a, view.foreign, loop->tag->id);
  return view;
}

// Returns the ID of the copy that serves larger sizes, or -1.
static int version_up_to(Auto *au, Stmt *nest, VarList params, int64_t largest) {
  Arena *a = au->arena;
  StringList tests = {0};
  EACH (param, params)
    PUSH(a, tests, format(a, "%s <= %lld", param->name, (long long)largest));
  auto_try(au, "%s gets a version for small sizes, since no hint rules them out", nest->var->name);
  ft_stmt_pair copies =
      ft_specialize(au->s, auto_selector(au, nest->tag->id), join(a, tests, " && "));
  int small = selector_id(copies.first), large = selector_id(copies.second);
  if (!auto_keep(au))
    return -1;
  StmtList path = auto_path(au, small);
  int test = path.at[path.count - 2]->tag->id;
  auto_run_apart(au, plan_loops, small_view(au, small, params, (largest + 1) / 2));
  Stmt *planned = auto_find(au, test);
  EACH (loop, planned ? outermost_loops(a, planned->body) : (StmtList){0})
    PUSH(a, au->view->foreign, loop->tag->id);
  return large;
}

int version_for_few_trips(Auto *au, Stmt *loop, int64_t few) {
  SizeSearch search = {auto_scenario(au)};
  note_bounds(&search, loop);
  bool is_nest = CONTAINS(auto_nests(au), loop) && !loop->tag->hidden;
  int large = search.is_found && is_nest ? version_up_to(au, loop, search.params, few) : -1;
  return large < 0 ? loop->tag->id : large;
}

// The sides of an array of many dimensions are guessed to be short, and the plan for those is
// better down to a fraction of them.
static int64_t largest_small_size(const SizeSearch *search) {
  double most = 1;
  EACH (param, search->params) {
    const double *guess = map_get(&search->sc->sizes, param);
    most = fmax(most, guess ? *guess : INFINITY);
  }
  return (int64_t)fmin(ceil(most / SMALL_PART_OF_GUESS), LARGEST_SMALL);
}

// Returns whether the nest has got one.
static bool add_version(Auto *au, Stmt *nest) {
  SizeSearch search = {auto_scenario(au)};
  if (nest->size > LARGEST_NEST || nest->tag->hidden || stmts_have_marks(STMTS(nest)) ||
      guessed_depth(&search, nest) < LEAST_DEPTH || !has_sum(au->arena, nest))
    return false;
  return version_up_to(au, nest, search.params, largest_small_size(&search)) >= 0;
}

void rule_small_versions(Auto *au) {
  int made = 0;
  EACH (nest, auto_nests(au))
    made += made < MOST_VERSIONED && add_version(au, nest);
}

// A size without a hint is taken to be large, and a plan for a large product packs its operands and
// works in wide tiles, which costs more than a small product does. So a deep nest gets a second
// version, chosen at run time, that is planned for small sizes and left alone by later rules.
#include "ast/walk.h"
#include "autosched/forks.h"
#include "support/text.h"

#include <math.h>

enum { SMALL_SIZE = 16, LARGEST_SMALL = 32 };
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

// The most loops with guessed bounds that lie one inside another.
static int guessed_depth(SizeSearch *search, Stmt *s) {
  int depth = 0;
  EACH (child, s->body)
    depth = (int)fmax(depth, guessed_depth(search, child));
  search->is_found = false;
  if (s->kind == FT_STMT_FOR)
    EACH (bound, EXPRS(s->begin, s->end))
      walk_expr(&(Walker){.expr = note_size, .data = search}, bound);
  return depth + search->is_found;
}

static bool has_sum(Arena *a, Stmt *nest) {
  EACH (s, stmts_flatten(a, STMTS(nest)))
    if (s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD && expr_reads_memory(s->value))
      return true;
  return false;
}

static void make_version(Auto *au, Stmt *nest) {
  Arena *a = au->arena;
  SizeSearch search = {auto_scenario(au)};
  if (nest->size > LARGEST_NEST || nest->tag->hidden || stmts_have_marks(STMTS(nest)) ||
      guessed_depth(&search, nest) < LEAST_DEPTH || !has_sum(a, nest))
    return;
  StringList tests = {0};
  EACH (param, search.params)
    PUSH(a, tests, format(a, "%s <= %d", param->name, LARGEST_SMALL));
  auto_try(au, "%s gets a version for small sizes, since no hint rules them out", nest->var->name);
  ft_stmt_pair copies =
      ft_specialize(au->s, auto_selector(au, nest->tag->id), join(a, tests, " && "));
  int small = selector_id(copies.first);
  if (!auto_keep(au))
    return;
  StmtList path = auto_path(au, small);
  PUSH(a, au->small.tests, path.at[path.count - 2]->tag->id);
  APPEND(a, au->small.sizes, search.params);
}

static void make_versions(Auto *au) {
  EACH (nest, outermost_loops(au->arena, auto_func(au)->root->body))
    if (au->small.tests.count < MOST_VERSIONED)
      make_version(au, nest);
}

static void resize(Auto *au, const double *values) {
  Scenario *sc = &au->view->scenario;
  for (int i = 0; i < au->small.sizes.count; i++)
    *(double *)map_get(&sc->sizes, au->small.sizes.at[i]) = values ? values[i] : SMALL_SIZE;
  scenario_set_func(sc, sc->func);
}

void plan_small_versions(Auto *au) {
  auto_run(au, make_versions, PLANNING_SHARE);
  if (!au->small.tests.count)
    return;
  LIST(double) guesses = {0};
  EACH (size, au->small.sizes)
    PUSH(au->arena, guesses, *(double *)map_get(&au->view->scenario.sizes, size));
  resize(au, NULL);
  au->small.are_planned_now = true;
  auto_run(au, rule_tile, PLANNING_SHARE);
  auto_run(au, rule_parallelize, PLANNING_SHARE);
  au->small.are_planned_now = false;
  resize(au, guesses.at);
}

bool is_for_other_sizes(const Auto *au, StmtList path) {
  bool is_small = false;
  for (int i = 0; i + 1 < path.count; i++)
    is_small |= CONTAINS(au->small.tests, path.at[i]->tag->id) &&
                CONTAINS(path.at[i]->body, path.at[i + 1]);
  return is_small != au->small.are_planned_now;
}

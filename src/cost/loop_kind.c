#include "cost/loop_kind.h"
#include "analysis/dependence.h"
#include "analysis/proof.h"
#include "ast/walk.h"

// A result that only some trips set cannot be private, since the last may not be among them.
static bool is_set_sometimes(Arena *a, Func *f, Stmt *loop, Var *var) {
  EACH (s, loop->body)
    if (s->var == var)
      return false;
  return !stmts_read(loop->body, var) && var_is_live_after(a, f, loop, var);
}

// Under any flags a reduction is told from a recurrence, since other loops may move around it.
static DependenceQuery query_for(Arena *a, Func *f, Stmt *loop, StmtList part) {
  DependenceQuery query = carried_by(a, f, loop, 0);
  query.sources = query.sinks = part;
  EACH (var, vars_written(a, part.count ? part : loop->body))
    if (var->kind == VAR_LOCAL && !var->rank && !stmt_find_def(loop, var) &&
        reads_are_covered(a, f, loop->body, var) && !is_set_sometimes(a, f, loop, var))
      PUSH(a, query.ignored, var);
  return query;
}

LoopKind loop_kind(const Scenario *sc, Stmt *loop, StmtList part) {
  scenario_spend(sc, (int64_t)EFFORT_OF_STATEMENT * sc->func->root->size);
  SCRATCH(a, arena_context(sc->arena));
  DependenceQuery query = query_for(a, sc->func, loop, part);
  if (!dependence_may_exist(a, &query))
    return LOOP_FREE;
  query.ignore_reductions = true;
  return dependence_may_exist(a, &query) ? LOOP_SERIAL : LOOP_REDUCES;
}

bool loop_stays_free(const Scenario *sc, Stmt *loop, Stmt *outer, StmtList part) {
  scenario_spend(sc, (int64_t)EFFORT_OF_STATEMENT * sc->func->root->size);
  SCRATCH(a, arena_context(sc->arena));
  DependenceQuery query = query_for(a, sc->func, loop, part);
  query.within = outer;
  return !dependence_may_exist(a, &query);
}

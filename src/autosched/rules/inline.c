// A local array is worth its store and loads only if they save more than a few operations.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "cost/cost.h"
#include "cost/operators.h"

enum { ROUND_TRIP_CYCLES = 3, TYPICAL_ROWS = 4 };
enum { DEEPEST_READER = 64 }; // so that a long chain of stages does not become one huge expression

typedef struct {
  Var *var; // null to count loads of every array
  int count;
} Loads;

static bool count_load(void *data, Expr *e) {
  Loads *loads = data;
  loads->count += e->kind == EXPR_LOAD && (loads->var ? e->var == loads->var : e->var->rank > 0);
  return true;
}

static int loads_in(Stmt *s, Var *var) {
  Loads loads = {var};
  walk_own_exprs(&(Walker){.expr = count_load, .data = &loads}, s);
  return loads.count;
}

// The part of a statement's loads of `var` that is left once a register tile's rows share them.
static double unshared_part(const Auto *au, Stmt *s, Var *var) {
  Stmt *loop = NULL;
  EACH (around, auto_path(au, s->tag->id))
    loop = around->kind == FT_STMT_FOR ? around : loop;
  const Nest *nest = loop && loop != s ? nest_of(auto_scenario(au), loop) : NULL;
  if (!nest || !nest_shares_rows(au, nest))
    return 1;
  double loads = 0, shared = 0;
  EACH (stream, nest->streams) {
    loads += stream.var == var ? stream.loads : 0;
    shared += stream.var == var ? stream.shared_loads : 0;
  }
  return shared ? 1 - shared / loads * (TYPICAL_ROWS - 1) / TYPICAL_ROWS : 1;
}

static void consider(Auto *au, Stmt *def) {
  Stmt *store = NULL;
  double reads = 0;
  scenario_spend(auto_scenario(au), (int64_t)EFFORT_OF_VISIT * auto_func(au)->root->size);
  EACH (s, stmts_flatten(au->arena, auto_func(au)->root->body)) {
    if (stmt_is_write(s) && s->var == def->var) {
      if (store || s->kind != FT_STMT_STORE)
        return;
      store = s;
    }
    int loads = loads_in(s, def->var);
    if (loads && s->value && s->value->depth > DEEPEST_READER)
      return;
    if (loads)
      reads += loads * (loads > 1 ? unshared_part(au, s, def->var) : 1) *
               estimate_executions(auto_scenario(au), s->tag->id);
  }
  // A plain copy is there for its layout, or to keep values that are about to be overwritten.
  if (!store || store->value->kind == EXPR_LOAD || auto_is_settled(au, store->tag->id))
    return;
  double repeats = reads / estimate_executions(auto_scenario(au), store->tag->id);
  double cycles = expr_cycles(store->value, true) + loads_in(store, NULL) / 2.0;
  bool pays = (repeats - 1) * cycles <= ROUND_TRIP_CYCLES;
  if (repeats > 16 || pays == auto_fork(au, format(au->arena, "inline %s", def->var->name), 2))
    return;
  auto_try(au, "%s is read %.1f times a cell, and takes %.1f cycles to compute", def->var->name,
           repeats, cycles);
  ft_inline(au->s, auto_selector(au, def->tag->id));
  auto_keep(au);
}

// Consumers first, so that each producer is judged by how often it would really be computed.
void rule_inline(Auto *au) {
  StmtList all = stmts_flatten(au->arena, auto_func(au)->root->body);
  for (int i = all.count - 1; i >= 0; i--)
    if (all.at[i]->kind == FT_STMT_VAR_DEF && all.at[i]->var->rank && !all.at[i]->tag->hidden &&
        !all.at[i]->tag->derivation)
      consider(au, all.at[i]);
}

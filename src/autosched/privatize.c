// An array that every trip of a loop overwrites from the start ties the trips together for no
// reason.
#include "analysis/proof.h"
#include "ast/walk.h"
#include "autosched/auto.h"

// Whether its first use in the loop is a plain store, and no store depends on the trip.
static bool looks_like_scratch(Arena *a, Stmt *loop, Var *var) {
  bool stored = false;
  EACH (s, stmts_flatten(a, loop->body)) {
    if (!stmt_is_write(s) || s->var != var)
      continue;
    if (exprs_use(s->index, loop->var) ||
        (!stored && (s->kind != FT_STMT_STORE || expr_uses(s->value, var))))
      return false;
    stored = true;
  }
  return stored && stmts_read(loop->body, var) && !stmt_find_def(loop, var);
}

void rule_privatize(Auto *au) {
  IntList ids = auto_loop_ids(au);
  // From the inside out, so that the copy is as small and short-lived as it can be.
  for (int i = ids.count - 1; i >= 0; i--) {
    EACH (var, vars_written(au->arena, auto_find(au, ids.at[i])->body)) {
      Stmt *loop = auto_find(au, ids.at[i]);
      if (!var->rank || auto_is_settled(au, ids.at[i]) ||
          !looks_like_scratch(au->arena, loop, var) ||
          !reads_are_covered(au->arena, auto_func(au), loop->body, var))
        continue;
      auto_try(au, "each trip of %s uses %s only as scratch", loop->var->name, var->name);
      ft_privatize(au->s, auto_selector(au, ids.at[i]), var->name);
      auto_keep(au);
    }
  }
}

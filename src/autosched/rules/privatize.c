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

static void privatize_in(Auto *au, Stmt *loop) {
  VarList scratch = {0};
  EACH (var, vars_written(au->arena, loop->body))
    if (var->rank && looks_like_scratch(au->arena, loop, var) &&
        reads_are_covered(au->arena, auto_func(au), loop->body, var))
      PUSH(au->arena, scratch, var);
  if (!scratch.count)
    return;
  auto_try(au, "the trips of %s share only scratch", loop->var->name);
  EACH (var, scratch)
    ft_privatize(au->s, auto_selector(au, loop->tag->id), var->name);
  if (!ft_schedule_status(au->s) &&
      loop_kind(auto_scenario(au), auto_find(au, loop->tag->id), (StmtList){0}) == LOOP_SERIAL)
    auto_undo(au);
  else
    auto_keep(au);
}

// From the inside out, so that each copy is as small and short-lived as it can be.
void rule_privatize(Auto *au) {
  IntList ids = auto_loop_ids(au);
  for (int i = ids.count - 1; i >= 0; i--)
    if (!auto_is_settled(au, ids.at[i]))
      privatize_in(au, auto_find(au, ids.at[i]));
}

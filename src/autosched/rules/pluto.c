// Fuses each nest with the next, if that reads what it writes, wherever isl's scheduler finds a way
// that leaves a parallel loop outermost.
#include "ast/walk.h"
#include "autosched/memory_bound.h"

#include <ft/affine.h>

static bool feeds(Arena *a, Stmt *first, Stmt *second) {
  EACH (var, vars_written(a, STMTS(first)))
    if (var->rank && stmts_read(STMTS(second), var))
      return true;
  return false;
}

void rule_pluto(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *first = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    Stmt *second = first ? next_neighbour(au, first) : NULL;
    if (!second || stmts_have_marks(STMTS(first, second)) || !feeds(au->arena, first, second))
      continue;
    bool was_free = loop_kind(auto_scenario(au), first, (StmtList){0}) == LOOP_FREE;
    auto_try(au, "the nest of %s feeds the next", first->var->name);
    ft_nest fused =
        ft_pluto_fuse(au->s, auto_selector(au, id), auto_selector(au, second->tag->id), NULL);
    if (was_free && !fused.parallel)
      auto_undo(au);
    else
      auto_keep(au);
  }
}

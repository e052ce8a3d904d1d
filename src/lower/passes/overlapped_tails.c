// Where the target has no masks for a type, a tail's loads and stores go a lane at a time, and can
// take as long as all the whole vectors before it. The last vector can instead step back to be
// whole, if the trips that it then runs again change nothing.
#include "lower/passes/passes.h"

static bool lacks_masks(const Pass *p, Var *var) {
  Target *t = p->target;
  return !t->has_masked_memory || (ft_type_size(var->type) < 4 && t->vector_bytes < 64);
}

// The cells get the same values again, in the same order, since the loop reads none of them.
static bool is_only_stored(const Pass *p, Stmt *loop, Var *var, VarList read) {
  EACH (s, stmts_flatten(p->arena, loop->body))
    if (s->kind == FT_STMT_REDUCE_TO && s->var == var)
      return false;
  EACH (other, read)
    if (other == var || (CONTAINS(p->aliased, var) && CONTAINS(p->aliased, other)))
      return false;
  return true;
}

bool tail_may_step_back(const Pass *p, Stmt *loop) {
  if (stmts_have_effects(loop->body) || stmts_jump_out(loop->body))
    return false;
  VarList read = vars_read(p->arena, loop->body);
  bool pays = false;
  EACH (var, read)
    pays |= var->rank && lacks_masks(p, var);
  EACH (var, vars_written(p->arena, loop->body)) {
    if (stmt_find_def(loop, var))
      continue;
    if (!var->rank || !is_only_stored(p, loop, var, read))
      return false;
    pays |= lacks_masks(p, var);
  }
  return pays;
}

#include "autosched/memory_bound.h"
#include "ast/walk.h"
#include "cost/cost.h"

Stmt *next_neighbour(const Auto *au, Stmt *loop) {
  StmtList path = auto_path(au, loop->tag->id),
           list = stmt_siblings(path.at[path.count - 2], LAST(path));
  EACH (s, SLICE(list, INDEX_OF(list, LAST(path)) + 1, list.count))
    if (s->kind != FT_STMT_VAR_DEF)
      return s->kind == FT_STMT_FOR && !s->tag->hidden ? s : NULL;
  return NULL;
}

// Below this, moving a byte takes longer than the work on it, or not much less.
static const double most_cycles_per_byte = 0.5;

bool does_little_per_byte(const Auto *au, Stmt *loop) {
  const Scenario *sc = auto_scenario(au);
  return least_cycles(sc, loop) < most_cycles_per_byte * estimate_footprint(sc, loop, NULL);
}

bool is_memory_bound(const Auto *au, Stmt *loop) {
  return estimate_footprint(auto_scenario(au), loop, NULL) > (double)au->target->l2_bytes / 2 &&
         does_little_per_byte(au, loop);
}

bool stays_memory_bound(const Auto *au, Stmt *s) {
  const Scenario *sc = auto_scenario(au);
  return estimate_cycles(sc, s) < 2 * most_cycles_per_byte * estimate_footprint(sc, s, NULL);
}

static bool exceeds_last_cache(const Auto *au, double bytes) {
  return bytes >= 1.25 * (double)au->target->l3_bytes;
}

bool overflows_caches(const Auto *au) {
  Stmt *root = auto_func(au)->root;
  return exceeds_last_cache(au, estimate_footprint(auto_scenario(au), root, NULL)) &&
         stays_memory_bound(au, root);
}

bool arguments_overflow_caches(const Auto *au) {
  Func *f = auto_func(au);
  double *bytes = &au->view->argument_bytes;
  if (!*bytes)
    EACH (var, vars_free(au->arena, f->root->body))
      if (var->kind == VAR_BUFFER)
        *bytes += estimate_footprint(auto_scenario(au), f->root, var);
  return exceeds_last_cache(au, *bytes);
}

bool is_large_argument(const Auto *au, Var *var) {
  return var->kind == VAR_BUFFER && estimate_footprint(auto_scenario(au), auto_func(au)->root,
                                                       var) >= (double)au->target->l3_bytes / 4;
}

Var *shared_large_array(const Auto *au, Stmt *first, Stmt *second) {
  if (stmts_have_marks(STMTS(first, second)))
    return NULL;
  double large = (double)au->target->l2_bytes / 2;
  EACH (var, vars_free(au->arena, STMTS(first)))
    if (var->rank && stmts_use(STMTS(second), var) &&
        estimate_footprint(auto_scenario(au), first, var) > large &&
        estimate_footprint(auto_scenario(au), second, var) > large)
      return is_memory_bound(au, first) && is_memory_bound(au, second) ? var : NULL;
  return NULL;
}

// Several short rows at once defeat the hardware's prefetching, and cannot be streamed. Out of
// memory that costs more than sharing saves. So it does on narrow integers, where LLVM leaves wide
// the values that are used twice.
bool nest_shares_rows(const Auto *au, const Nest *nest) {
  return nest->rows_overlap && ft_type_size(nest->type) >= sizeof(float) &&
         !arguments_overflow_caches(au);
}

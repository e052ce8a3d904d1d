#include "autosched/neighbours.h"
#include "ast/walk.h"
#include "autosched/estimate.h"

Stmt *next_neighbour(const Auto *au, Stmt *loop) {
  StmtList path = auto_path(au, loop->tag->id),
           list = stmt_siblings(path.at[path.count - 2], LAST(path));
  EACH (s, SLICE(list, INDEX_OF(list, LAST(path)) + 1, list.count))
    if (s->kind != FT_STMT_VAR_DEF)
      return s->kind == FT_STMT_FOR && !s->tag->hidden ? s : NULL;
  return NULL;
}

bool is_memory_bound(const Auto *au, Stmt *loop) {
  double bytes = estimate_footprint(au, loop, NULL);
  return bytes > (double)au->target->l2_bytes / 2 &&
         estimate_cycles(au, loop) < MOST_CYCLES_PER_BYTE * bytes;
}

bool stays_memory_bound(const Auto *au, Stmt *s) {
  return estimate_cycles(au, s) < MOST_CYCLES_PER_BYTE / 8.0 * estimate_footprint(au, s, NULL);
}

static bool exceeds_last_cache(const Auto *au, double bytes) {
  return bytes >= 1.25 * (double)au->target->l3_bytes;
}

bool overflows_caches(const Auto *au) {
  Stmt *root = auto_func(au)->root;
  return exceeds_last_cache(au, estimate_footprint(au, root, NULL)) && stays_memory_bound(au, root);
}

bool arguments_overflow_caches(const Auto *au) {
  Func *f = auto_func(au);
  double bytes = 0;
  EACH (var, vars_free(au->arena, f->root->body))
    if (var->kind == VAR_BUFFER)
      bytes += estimate_footprint(au, f->root, var);
  return exceeds_last_cache(au, bytes);
}

Var *shared_large_array(const Auto *au, Stmt *first, Stmt *second) {
  if (stmts_have_marks(STMTS(first, second)))
    return NULL;
  double large = (double)au->target->l2_bytes / 2;
  EACH (var, vars_free(au->arena, STMTS(first)))
    if (var->rank && stmts_use(STMTS(second), var) && estimate_footprint(au, first, var) > large &&
        estimate_footprint(au, second, var) > large)
      return is_memory_bound(au, first) && is_memory_bound(au, second) ? var : NULL;
  return NULL;
}

// A recurrence along each row leaves lanes nothing to do but to take a row each, and those lie far
// apart. So a strip of rows is copied, transposed, into scratch that stays in cache. The same copy
// serves a strip of columns that is swept many times.
#include "ast/uses.h"
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/cost.h"

#include <math.h>

static const int strip_vectors[] = {4, 2, 1};
enum { SHORTEST_RECURRENCE = 16, MOST_COPIES = 8 };

// The one dimension in whose subscripts the iterator stands, in every use; or -1.
static int dimension_of(UseList uses, Var *iterator) {
  int found = -1;
  EACH (use, uses) {
    for (int d = 0; d < use.index.count; d++) {
      if (!expr_uses(use.index.at[d], iterator))
        continue;
      if (found >= 0 && found != d)
        return -1;
      found = d;
    }
    if (!exprs_use(use.index, iterator))
      return -1;
  }
  return found;
}

static bool runs_along_rows(Arena *a, Stmt *loop) {
  EACH (var, vars_free(a, loop->body))
    EACH (use, uses_of(a, loop->body, var))
      if (var->rank && exprs_use(SLICE(use.index, 0, var->rank - 1), loop->var))
        return false;
  return true;
}

// Lanes can then go along that, with no copies.
static bool holds_free_row(const Auto *au, Stmt *loop) {
  EACH (inner, outermost_loops(au->arena, loop->body))
    if (loop_typical_trips(auto_scenario(au), inner) >= SHORTEST_RECURRENCE &&
        runs_along_rows(au->arena, inner) &&
        loop_kind(auto_scenario(au), inner, (StmtList){0}) != LOOP_SERIAL)
      return true;
  return false;
}

// A long loop directly inside whose trips depend on each other; or null.
static Stmt *find_recurrence(const Auto *au, Stmt *loop) {
  const Scenario *sc = auto_scenario(au);
  EACH (inner, outermost_loops(au->arena, loop->body))
    if (loop_typical_trips(sc, inner) >= SHORTEST_RECURRENCE &&
        loop_kind(sc, inner, (StmtList){0}) == LOOP_SERIAL && !holds_free_row(au, inner))
      return inner;
  return NULL;
}

static bool stands_still(UseList uses, Stmt *loop) {
  EACH (use, uses)
    if (exprs_use(use.index, loop->var))
      return false;
  return uses.count > 0;
}

typedef struct {
  Var *var;
  int dense; // the dimension that is to come last in the copy
} StripCopy;
typedef LIST(StripCopy) StripCopies;

static StripCopies copies_for_lanes(Arena *a, Stmt *loop) {
  StripCopies copies = {0};
  EACH (var, vars_free(a, loop->body)) {
    int d = var->rank > 1 ? dimension_of(uses_of(a, loop->body, var), loop->var) : -1;
    bool is_swept_again = false;
    EACH (inner, outermost_loops(a, d >= 0 ? loop->body : (StmtList){0}))
      is_swept_again |= stands_still(uses_of(a, inner->body, var), inner);
    if (d >= 0 && (d < var->rank - 1 || is_swept_again))
      PUSH(a, copies, (StripCopy){var, d});
  }
  return copies;
}

// What all strips read, and an innermost loop reads down a column.
static StripCopies shared_columns(Arena *a, Stmt *loop) {
  StripCopies copies = {0};
  EACH (var, vars_read(a, loop->body)) {
    if (var->rank < 2 || stmts_write(loop->body, var) ||
        !stands_still(uses_of(a, loop->body, var), loop))
      continue;
    int d = -1;
    EACH (inner, stmts_flatten(a, loop->body))
      if (d < 0 && inner->kind == FT_STMT_FOR && !stmts_contain_kind(inner->body, FT_STMT_FOR))
        d = dimension_of(uses_of(a, inner->body, var), inner->var);
    if (d >= 0 && d < var->rank - 1)
      PUSH(a, copies, (StripCopy){var, d});
  }
  return copies;
}

static void make_copy(Auto *au, const char *around, StripCopy c) {
  const char *copy = ft_cache(au->s, around, c.var->name);
  int order[MAX_RANK];
  for (int k = 0; k < c.var->rank; k++)
    order[k] = k == c.var->rank - 1 ? c.dense : k + (k >= c.dense);
  if (c.dense < c.var->rank - 1)
    ft_var_reorder(au->s, copy, order, c.var->rank);
}

static void try_strips(Auto *au, Stmt *loop, StripCopies copies) {
  int lanes = target_lanes(au->target, FT_I8);
  EACH (c, copies)
    lanes = (int)fmin(lanes, target_lanes(au->target, c.var->type));
  if (loop_typical_trips(auto_scenario(au), loop) < 2 * lanes || !find_recurrence(au, loop) ||
      loop_kind(auto_scenario(au), loop, (StmtList){0}) != LOOP_FREE)
    return;
  int width = lanes * strip_vectors[auto_fork(au, "vectors in a strip", COUNT_OF(strip_vectors))];
  auto_try(au, "%d trips of %s share vectors, in copies that hold their cells side by side", width,
           loop->var->name);
  ft_loop_pair strips = ft_split(au->s, auto_selector(au, loop->tag->id), width);
  EACH (c, copies)
    make_copy(au, strips.inner, c);
  EACH (c, shared_columns(au->arena, loop))
    make_copy(au, strips.outer, c);
  ft_vectorize_with(au->s, strips.inner, &(ft_vectorize_options){width});
  auto_keep(au);
}

void rule_strips(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    if (!loop || !stmts_contain_kind(loop->body, FT_STMT_FOR) || stmts_have_marks(STMTS(loop)))
      continue;
    StripCopies copies = copies_for_lanes(au->arena, loop);
    if (copies.count && copies.count <= MOST_COPIES)
      try_strips(au, loop, copies);
  }
}

// A softmax goes over its row once for the maximum and again for the sum. Where the row does not
// stay in cache between the two, one pass with a running maximum does both.
#include "ast/walk.h"
#include "autosched/rules/stages.h"
#include "cost/cost.h"
#include "schedule/stages/exponentials.h"

#include <ft/stages.h>
#include <math.h>

enum { SHORTEST_BLOCK = 256 };

static Stmt *next_loop(const Auto *au, Stmt *loop) {
  StmtList path = auto_path(au, loop->tag->id);
  StmtList list = stmt_siblings(path.at[path.count - 2], LAST(path));
  EACH (s, SLICE(list, INDEX_OF(list, LAST(path)) + 1, list.count))
    if (s->kind == FT_STMT_FOR && loop_typical_trips(auto_scenario(au), s) >= SHORTEST_BLOCK)
      return s->tag->hidden || stmts_have_marks(STMTS(s)) ? NULL : s;
  return NULL;
}

static bool stores_powers(Stmt *loop) {
  EACH (s, loop->body)
    if (s->kind == FT_STMT_STORE && s->var->rank)
      return true;
  return false;
}

// The powers are then computed again, in the pass that divides them by the sum.
static void join_last_passes(Auto *au, int id) {
  Stmt *powers = auto_find(au, id), *next = powers ? next_loop(au, powers) : NULL;
  if (!next)
    return;
  auto_try(au, "the sum is known already, so the powers are used as they are computed");
  ft_fuse_with(au->s, auto_selector(au, id), auto_selector(au, next->tag->id),
               &(ft_fuse_options){.strict = true});
  auto_keep(au);
}

static void try_rescaling(Auto *au, Stmt *first) {
  const Scenario *sc = auto_scenario(au);
  double trips = loop_typical_trips(sc, first);
  Stmt *second = trips >= 4 * SHORTEST_BLOCK ? next_loop(au, first) : NULL;
  if (!second || !running_maximum(au->arena, first, second))
    return;
  double bytes = estimate_footprint(sc, first, NULL);
  if (bytes < (double)au->target->l2_bytes)
    return;
  // A second exponential costs more than a pass over the last cache.
  bool pays = !stores_powers(second) || bytes * au->threads > (double)au->target->l3_bytes / 2;
  // Threads can share the two loops, but not the blocks.
  bool has_rows = estimate_executions(sc, first->tag->id) >= au->threads;
  if ((pays && has_rows) == auto_fork(au, format(au->arena, "one pass #%d", first->tag->id), 2))
    return;
  double block = exp2(floor(log2((double)au->target->l1_bytes / 4 / (bytes / trips))));
  auto_try(au, "%.0f MB would be read twice, so the sums follow a running maximum", bytes / 1e6);
  ft_rescale(au->s, auto_selector(au, first->tag->id), auto_selector(au, second->tag->id),
             (int64_t)fmax(block, SHORTEST_BLOCK));
  if (auto_keep(au))
    join_last_passes(au, second->tag->id);
}

void rescale_long_sums(Auto *au) {
  EACH (id, au->fp & FT_FP_NO_REASSOCIATE ? (IntList){0} : auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    if (loop && !stmts_have_marks(STMTS(loop)))
      try_rescaling(au, loop);
  }
}

#include "autosched/tile/wavefront.h"
#include "analysis/dependence.h"
#include "analysis/proof.h"
#include "ast/walk.h"
#include "cost/cost.h"
#include "cost/plan.h"
#include "schedule/rewrite/loop_bounds.h"
#include "support/number.h"

#include <ft/affine.h>
#include <math.h>
#include <stdlib.h>

enum {
  MAX_SKEW = 16,
  ROWS_IN_FLIGHT = 8,
};
// For each thread. Wide tiles keep rows contiguous, and many flat ones keep the diagonals full.
enum { TILES_ACROSS = 2, TILES_DOWN = 12 };

int64_t skew_factor(const Auto *au, Stmt *outer, Stmt *inner, bool strictly) {
  SCRATCH(a, au->ctx);
  if (llabs(outer->step) != 1 || inner->step != 1)
    return -1;
  DependenceQuery query = {.func = auto_func(au),
                           .within = outer,
                           .sources = inner->body,
                           .sinks = inner->body,
                           .source_time = EXPRS(loop_time(a, outer), loop_time(a, inner))};
  EACH (var, vars_written(a, inner->body))
    if (!var->rank && reads_are_covered(a, query.func, inner->body, var))
      PUSH(a, query.ignored, var);
  int64_t factor = 0;
  EACH (distance, dependence_distances(a, &query)) {
    if (distance.high[0] < 1)
      continue;
    if (distance.low[1] < -MAX_SKEW)
      return -1;
    factor = max64(factor, strictly - distance.low[1]);
  }
  return factor;
}

bool try_wavefront(Auto *au, const Nest *nest, int first, IntList *finished) {
  if (nest->count - first < 2)
    return false;
  const NestLoop *rows = &nest->loops[nest->count - 2], *along = rows + 1;
  for (int l = first; l < nest->count; l++)
    if (nest->loops[l].kind == LOOP_FREE)
      return false;
  // A chain of integer operations is too short to be worth the overhead.
  if (along->kind != LOOP_SERIAL || rows->has_others || along->trips < 8 * ROWS_IN_FLIGHT ||
      !type_is_float(nest->type))
    return false;
  int64_t factor = skew_factor(au, rows->stmt, along->stmt, true);
  if (factor < 0)
    return false;
  int count = ROWS_IN_FLIGHT + 2 * auto_choose(au, "more rows in flight", 3);
  auto_try(au, "%s is a recurrence, so %d trips of %s run together along a diagonal",
           along->stmt->var->name, count, rows->stmt->var->name);
  ft_loop_pair group = ft_split(au->s, auto_selector(au, rows->stmt->tag->id), count);
  const char *diagonal = auto_selector(au, along->stmt->tag->id);
  if (factor)
    diagonal = ft_skew(au->s, group.inner, diagonal, factor);
  ft_reorder(au->s, FT_LIST(diagonal, group.inner));
  ft_unroll(au->s, group.inner);
  if (!auto_keep(au))
    return false;
  PUSH(au->arena, *finished, selector_id(diagonal));
  return true;
}

void share_diagonals(Auto *au, const char *outer, const char *inner) {
  const char *diagonal = ft_skew(au->s, outer, inner, 1);
  ft_reorder(au->s, FT_LIST(diagonal, outer));
  ft_parallelize_with(au->s, outer, FT_OPENMP,
                      &(ft_parallelize_options){.dynamic = true, .chunk = 1});
}

// Whether threads would have anything to do on a loop around or inside this one.
static bool offers_threads(const Auto *au, Stmt *loop) {
  StmtList related = auto_path(au, loop->tag->id);
  APPEND(au->arena, related, stmts_flatten(au->arena, loop->body));
  EACH (s, related)
    if (s->kind == FT_STMT_FOR &&
        (s->marks.parallel ||
         (thread_speedup(auto_scenario(au), loop_typical_trips(auto_scenario(au), s),
                         estimate_cycles(auto_scenario(au), s) / 4) > 1.2 &&
          loop_kind(auto_scenario(au), s, (StmtList){0}) != LOOP_SERIAL)))
      return true;
  return false;
}

void tile_for_threads(Auto *au, Stmt *outer) {
  Stmt *inner = outer->body.count == 1 ? outer->body.at[0] : NULL;
  if (au->threads == 1 || !inner || inner->kind != FT_STMT_FOR || inner->tag->hidden ||
      stmts_have_marks(STMTS(outer)))
    return;
  double across = TILES_ACROSS * au->threads, down = TILES_DOWN * au->threads;
  int64_t rows = (int64_t)(loop_typical_trips(auto_scenario(au), outer) / down / ROWS_IN_FLIGHT) *
                 ROWS_IN_FLIGHT;
  int64_t columns = (int64_t)(loop_typical_trips(auto_scenario(au), inner) / across) + 1;
  if (!rows || columns < ROWS_IN_FLIGHT ||
      thread_speedup(auto_scenario(au), across, estimate_cycles(auto_scenario(au), outer) / down) <
          0.85 * au->threads ||
      loop_kind(auto_scenario(au), inner, (StmtList){0}) != LOOP_SERIAL ||
      offers_threads(au, outer))
    return;
  int64_t factor = skew_factor(au, outer, inner, false);
  if (factor < 0)
    return;
  auto_try(au, "%s and %s are both recurrences, so threads share the tiles of each diagonal",
           outer->var->name, inner->var->name);
  const char *first = auto_selector(au, outer->tag->id),
             *second = auto_selector(au, inner->tag->id);
  if (factor)
    second = ft_skew(au->s, first, second, factor);
  ft_loop_pair i = ft_split(au->s, first, rows);
  ft_loop_pair j = ft_split_with(au->s, second, &(ft_split_options){columns, .aligned = true});
  ft_reorder(au->s, FT_LIST(j.outer, i.inner));
  share_diagonals(au, i.outer, j.outer);
  auto_keep(au);
}

#include "autosched/wavefront.h"
#include "analysis/dependence.h"
#include "analysis/proof.h"
#include "ast/walk.h"
#include "support/number.h"

#include <ft/affine.h>

enum { MAX_SKEW = 16, ROWS_IN_FLIGHT = 8 };

int64_t skew_factor(const Auto *au, Stmt *outer, Stmt *inner, bool strictly) {
  SCRATCH(a, au->ctx);
  if (outer->step != 1 || inner->step != 1)
    return -1;
  DependenceQuery query = {.func = auto_func(au),
                           .within = outer,
                           .sources = inner->body,
                           .sinks = inner->body,
                           .source_time =
                               EXPRS(expr_symbol(a, outer->var), expr_symbol(a, inner->var))};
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

bool try_wavefront(Auto *au, const Site *site, int first, IntList *finished) {
  if (site->count - first < 2)
    return false;
  const SiteLoop *rows = &site->loops[site->count - 2], *along = rows + 1;
  for (int l = first; l < site->count; l++)
    if (site->loops[l].kind == LOOP_FREE)
      return false;
  // A chain of integer operations is too short to be worth the overhead.
  if (along->kind != LOOP_SERIAL || rows->has_others || along->trips < 8 * ROWS_IN_FLIGHT ||
      !type_is_float(site->type))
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

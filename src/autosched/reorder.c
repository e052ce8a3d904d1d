// Orders the loops around each innermost one by how far they move through memory, and nothing more.
#include "ast/walk.h"
#include "autosched/site.h"

#include <math.h>

static double reach(const Site *site, int l) {
  double sum = 0;
  EACH (stream, site->streams)
    sum += fmin(fabs(stream_stride(&stream, l)), 1 << 20);
  return sum;
}

// Returns whether the loops from `first` in are now in order.
static bool try_order(Auto *au, const Site *site, int first) {
  const char *loops[MAX_SITE_LOOPS];
  int order[MAX_SITE_LOOPS], count = 0;
  bool moved = false;
  for (int l = first; l < site->count; l++) {
    int k = count++;
    for (; k > 0 && reach(site, order[k - 1]) < reach(site, l); k--, moved = true)
      order[k] = order[k - 1];
    order[k] = l;
  }
  if (!moved)
    return true;
  for (int k = 0; k < count; k++)
    loops[k] = auto_selector(au, site->loops[order[k]].stmt->tag->id);
  auto_try(au, "%s has the shortest strides", site->loops[order[count - 1]].stmt->var->name);
  ft_reorder(au->s, loops, count);
  return auto_keep(au);
}

void rule_reorder(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    const Site *site =
        loop && !stmts_contain_kind(loop->body, FT_STMT_FOR) ? site_of(au, loop) : NULL;
    for (int first = 0; site && first < site->count; first++)
      if (!stmts_have_marks(STMTS(site->loops[first].stmt)) && try_order(au, site, first))
        break;
  }
}

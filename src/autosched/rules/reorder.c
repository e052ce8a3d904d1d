// Orders the loops around each innermost one by how far they move through memory, and nothing more.
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/nest.h"

#include <math.h>

static double reach(const Nest *nest, int l) {
  double sum = 0;
  EACH (stream, nest->streams)
    sum += fmin(fabs(stream_stride(&stream, l)), 1 << 20);
  return sum;
}

// Returns whether the loops from `first` in are now in order.
static bool try_order(Auto *au, const Nest *nest, int first) {
  const char *loops[MAX_NEST_LOOPS];
  int order[MAX_NEST_LOOPS], count = 0;
  bool moved = false;
  for (int l = first; l < nest->count; l++) {
    int k = count++;
    for (; k > 0 && reach(nest, order[k - 1]) < reach(nest, l); k--, moved = true)
      order[k] = order[k - 1];
    order[k] = l;
  }
  if (!moved)
    return true;
  for (int k = 0; k < count; k++)
    loops[k] = auto_selector(au, nest->loops[order[k]].stmt->tag->id);
  auto_try(au, "%s has the shortest strides", nest->loops[order[count - 1]].stmt->var->name);
  ft_reorder(au->s, loops, count);
  return auto_keep(au);
}

void rule_reorder(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    const Nest *nest = loop && !stmts_contain_kind(loop->body, FT_STMT_FOR)
                           ? nest_of(auto_scenario(au), loop)
                           : NULL;
    for (int first = 0; nest && first < nest->count; first++)
      if (!stmts_have_marks(STMTS(nest->loops[first].stmt)) && try_order(au, nest, first))
        break;
  }
}

// Neighbouring nests that use one array become one launch, if that leaves their loops free. Each
// thread then finds in its registers or its cache what the second nest would fetch from memory.
#include "ast/walk.h"
#include "autosched/gpu/mapping.h"
#include "autosched/memory_bound.h"
#include "cost/gpu/gpu.h"

#include <math.h>

// Nests that only read one array may well run across it in different directions.
static Var *common_array(const Auto *au, Stmt *first, Stmt *second) {
  const Scenario *sc = auto_scenario(au);
  EACH (var, vars_free(au->arena, first->body))
    if (var->rank && stmts_use(second->body, var) &&
        (stmts_write(first->body, var) ||
         fabs(sectors_along(sc, first, first) - sectors_along(sc, second, second)) < 4))
      return var;
  return NULL;
}

static int leading_free_loops(const Band *band) {
  int count = 0;
  while (count < band->loops.count && band->kinds[count] == LOOP_FREE)
    count++;
  return count;
}

// Returns the fused loop, or null.
static Stmt *try_fusion(Auto *au, Stmt *first) {
  Stmt *second = next_neighbour(au, first);
  Var *common = second ? common_array(au, first, second) : NULL;
  if (!common)
    return NULL;
  Band x = band_at(au, first), y = band_at(au, second);
  int depth = leading_free_loops(&x);
  if (!depth || depth != leading_free_loops(&y))
    return NULL;
  auto_try(au, "both nests pass over %s", common->name);
  int id = -1;
  for (int i = 0; i < depth; i++) {
    const char *fused =
        ft_fuse_with(au->s, auto_selector(au, x.loops.at[i]->tag->id),
                     auto_selector(au, y.loops.at[i]->tag->id), &(ft_fuse_options){.strict = true});
    id = i ? id : selector_id(fused);
  }
  Band both = ft_schedule_status(au->s) ? (Band){0} : band_at(au, auto_find(au, id));
  if (leading_free_loops(&both) < depth ||
      auto_fork(au, format(au->arena, "keep apart #%d", first->tag->id), 2)) {
    auto_undo(au);
    return NULL;
  }
  return auto_keep(au) ? auto_find(au, id) : NULL;
}

static void fuse_in(Auto *au, StmtList list) {
  EACH (old, outermost_loops(au->arena, list)) {
    Stmt *loop = auto_find(au, old->tag->id);
    if (!loop || loop_is_marked(loop))
      continue;
    for (Stmt *fused; (fused = try_fusion(au, loop));)
      loop = fused;
    if (loop_kind(auto_scenario(au), loop, (StmtList){0}) == LOOP_SERIAL)
      fuse_in(au, loop->body);
  }
}

void rule_fuse_launches(Auto *au) {
  fuse_in(au, auto_func(au)->root->body);
}

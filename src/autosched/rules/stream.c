// An ordinary store first reads its line from memory. Where a result is never read back, and would
// be pushed out of the last cache before the caller could read it, streaming stores save that
// traffic.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "cost/cost.h"
#include "cost/nest.h"

// In a row. The lines at its ends are not streamed.
enum { LEAST_LINES = 16 };

// Whether a vector loop writes whole lines of the buffer, one after another.
static bool is_written_in_lines(const Auto *au, Stmt *loop, Var *var) {
  const Nest *nest = loop->marks.vector_width && stmts_write(loop->body, var)
                         ? nest_of(auto_scenario(au), loop)
                         : NULL;
  if (!nest || !trips_are_known(auto_scenario(au), loop))
    return false;
  int l = nest->count - 1;
  EACH (stream, nest->streams)
    if (stream.var == var &&
        (stream.stores != 1 || !has_loop(stream.unit, l) || stream_stride(&stream, l) != 1))
      return false;
  return loop->marks.vector_width * (int64_t)ft_type_size(var->type) >= 32 &&
         nest->loops[l].trips * (double)ft_type_size(var->type) >=
             (double)(LEAST_LINES * au->target->cache_line);
}

void rule_stream(Auto *au) {
  Func *f = auto_func(au);
  bool pays = overflows_caches(au);
  if (!pays && !auto_is_tuned(au))
    return;
  EACH (var, vars_written(au->arena, f->root->body)) {
    if (!is_large_argument(au, var) || stmts_read(f->root->body, var) ||
        pays == auto_choose(au, format(au->arena, "streaming of %s", var->name), 2))
      continue;
    double bytes = estimate_footprint(auto_scenario(au), f->root, var);
    EACH (id, auto_loop_ids(au)) {
      if (!is_written_in_lines(au, auto_find(au, id), var))
        continue;
      auto_try(au,
               "the %.0f MB of %s are never read back, and the kernel's data does not fit in cache",
               bytes / 1e6, var->name);
      ft_stream_stores(au->s, auto_selector(au, id), var->name);
      auto_keep(au);
    }
  }
}

// The hardware prefetches a long row that is read at an even pace. It is late where rows are short,
// and idle while a row that is already in cache is gone over again. There the busiest pass over a
// row asks for the next one.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "cost/cost.h"
#include "cost/nest.h"

#include <math.h>

enum { LEAST_TRIPS = 32, WIDEST_STRIDE = 4, AHEAD_BYTES = 2048, LONG_ROW_BYTES = 4096 };

// A vector loop that reads along the rows of an array.
typedef struct {
  Stmt *loop;
  double trips, bytes_per_trip, cycles;
} RowPass;

static RowPass pass_over(const Auto *au, Stmt *loop, Var *var) {
  bool is_long = loop->marks.vector_width && loop->marks.unroll != UNROLL_FULL &&
                 trips_are_known(auto_scenario(au), loop) &&
                 loop_typical_trips(auto_scenario(au), loop) >= LEAST_TRIPS;
  const Nest *nest =
      is_long && stmts_read(loop->body, var) ? nest_of(auto_scenario(au), loop) : NULL;
  if (!nest)
    return (RowPass){0};
  int l = nest->count - 1;
  double stride = 0;
  EACH (stream, nest->streams) {
    if (stream.var != var)
      continue;
    stride = has_loop(stream.unit, l) ? stream_stride(&stream, l) : 0;
    if (!(stride >= 1 && stride <= WIDEST_STRIDE))
      return (RowPass){0};
  }
  return (RowPass){stride ? loop : NULL, nest->loops[l].trips,
                   stride * (double)ft_type_size(var->type),
                   estimate_executions(auto_scenario(au), loop->tag->id) *
                       estimate_cycles(auto_scenario(au), loop)};
}

static void prefetch_rows(Auto *au, Var *var) {
  RowPass busiest = {0};
  int passes = 0;
  EACH (id, auto_loop_ids(au)) {
    RowPass pass = pass_over(au, auto_find(au, id), var);
    passes += pass.loop != NULL;
    if (pass.loop && pass.cycles > busiest.cycles)
      busiest = pass;
  }
  double row = busiest.trips * busiest.bytes_per_trip;
  double longest = passes > 1 ? (double)au->target->l2_bytes / 4 : LONG_ROW_BYTES;
  if (!busiest.loop || row >= longest ||
      auto_choose(au, format(au->arena, "leave %s to the hardware", var->name), 2))
    return;
  auto_try(au, "%s comes from memory, and its rows are %s", var->name,
           passes > 1 ? "read more than once" : "short");
  ft_prefetch(au->s, auto_selector(au, busiest.loop->tag->id), var->name,
              (int64_t)(fmax(row, AHEAD_BYTES) / busiest.bytes_per_trip));
  auto_keep(au);
}

void rule_prefetch(Auto *au) {
  Stmt *root = auto_func(au)->root;
  if (!overflows_caches(au))
    return;
  EACH (var, vars_read(au->arena, root->body))
    if (var->kind == VAR_BUFFER && estimate_footprint(auto_scenario(au), auto_func(au)->root,
                                                      var) >= (double)au->target->l3_bytes / 4)
      prefetch_rows(au, var);
}

// The hardware prefetches a long row that is read at an even pace. It is late where rows are short,
// and idle while a row that is already in cache is gone over again. There the busiest pass over a
// row asks for the next one. It also loses track where tiles step along several short rows that are
// all new, and there the loop over the rows asks.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "autosched/rules/stages.h"
#include "cost/cost.h"
#include "cost/nest.h"

#include <math.h>

enum { LEAST_TRIPS = 32, WIDEST_STRIDE = 4, AHEAD_BYTES = 2048, LONG_ROW_BYTES = 4096 };
enum { LEAST_ROWS = 8, ROWS_AHEAD_BYTES = 3072, MOST_BYTES_AT_ONCE = 8192 };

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

// A tuner may also do the opposite of what the model wants, or look further ahead or less far.
static void prefetch(Auto *au, Stmt *loop, Var *var, double distance, const char *why) {
  static const double scales[] = {1, 1, 2, 0.5};
  bool pays = overflows_caches(au);
  int way = auto_choose(au, format(au->arena, "prefetch of %s", var->name), pays ? 4 : 2);
  if (pays == (way == 1))
    return;
  auto_try(au, "%s comes from far, and its rows are %s", var->name, why);
  ft_prefetch(au->s, auto_selector(au, loop->tag->id), var->name,
              (int64_t)ceil(distance * scales[way]));
  auto_keep(au);
}

// Returns whether some long vector loop reads along its rows.
static bool prefetch_in_passes(Auto *au, Var *var) {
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
  if (busiest.loop && row < longest)
    prefetch(au, busiest.loop, var, floor(fmax(row, AHEAD_BYTES) / busiest.bytes_per_trip),
             passes > 1 ? "read more than once" : "short");
  return busiest.loop;
}

// The innermost loop over the rows of a stream, if each trip moves on by several short ones; or -1.
static int loop_over_rows(const Nest *nest, const Stream *stream) {
  if (stream->var->rank < 2)
    return -1;
  const StreamDim *last = &stream->dims[stream->var->rank - 1], *rows = last - 1;
  bool is_vectorized = false;
  for (int l = nest->count - 1; l >= 0; l--) {
    const NestLoop *loop = &nest->loops[l];
    double bytes = stream_stride(stream, l) * (double)ft_type_size(stream->var->type);
    if (is_vectorized && last->coefficients[l] == 0 && bytes != 0 && !loop->stmt->marks.unroll &&
        loop->trips >= LEAST_ROWS)
      return rows->coefficients[l] >= 2 && bytes < LONG_ROW_BYTES && loop->is_known ? l : -1;
    is_vectorized |= loop->stmt->marks.vector_width && last->coefficients[l] > 0;
  }
  return -1;
}

static void prefetch_for_tiles(Auto *au, Var *var) {
  EACH (id, auto_loop_ids(au)) {
    const Scenario *sc = auto_scenario(au);
    Stmt *inner = auto_find(au, id);
    bool uses = !stmts_contain_kind(inner->body, FT_STMT_FOR) && stmts_read(inner->body, var);
    const Nest *nest = uses ? nest_of(sc, inner) : NULL;
    for (int i = 0; nest && i < nest->streams.count; i++) {
      const Stream *stream = &nest->streams.at[i];
      int l = stream->var == var ? loop_over_rows(nest, stream) : -1;
      if (l < 0)
        continue;
      const NestLoop *rows = &nest->loops[l];
      double bytes = estimate_footprint(sc, rows->stmt, var) / rows->trips;
      if (bytes > MOST_BYTES_AT_ONCE)
        continue;
      prefetch(au, rows->stmt, var, ROWS_AHEAD_BYTES / bytes, "short");
      return;
    }
  }
}

void rule_prefetch(Auto *au) {
  VarList served = prefetch_rows_ahead(au);
  if (!overflows_caches(au) && !auto_is_tuned(au))
    return;
  EACH (var, vars_read(au->arena, auto_func(au)->root->body))
    if (!CONTAINS(served, var) && is_large_argument(au, var) && !prefetch_in_passes(au, var))
      prefetch_for_tiles(au, var);
}

// A transposition out of memory goes block by block, and in a block square tiles follow the rows
// that it reads, since loads stall the core and stores do not. If the rows that it writes are a
// power of two apart, they push each other out of the caches before their lines are full, and
// streaming stores are slower still unless they come in long runs. A block of such a result is
// collected in the second cache, and its rows are then copied out, which rule_stream can do past
// the caches.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "cost/cost.h"
#include "support/number.h"

#include <math.h>

enum { RUN_BYTES = 1024, LONGEST_SIDE = 512 };

static double stride_bytes(const Stream *stream, int l) {
  return fabs(stream_stride(stream, l)) * (double)ft_type_size(stream->var->type);
}

static bool runs_along(const Stream *stream, int l, int across) {
  return has_loop(stream->unit, l) && stream_stride(stream, l) == 1 &&
         stride_bytes(stream, across) >= RUN_BYTES;
}

// A large result that is dense along loop `l`, if a large input is dense along the other; or null.
static const Stream *transposed_result(const Auto *au, const Nest *nest, int l, int other) {
  const Stream *result = NULL;
  bool has_source = false;
  for (int i = 0; i < nest->streams.count; i++) {
    const Stream *stream = &nest->streams.at[i];
    if (!is_large_argument(au, stream->var))
      continue;
    has_source |= stream->is_read_only && runs_along(stream, other, l);
    if (stream->stores == 1 && !stream->reduces && !stream->masked && runs_along(stream, l, other))
      result = stream;
  }
  return has_source ? result : NULL;
}

static void make_blocks(Auto *au, const Nest *nest, int l, int other) {
  const Stream *result = transposed_result(au, nest, l, other);
  if (!result)
    return;
  Var *var = result->var;
  int64_t size = (int64_t)ft_type_size(var->type), side = min64(RUN_BYTES / size, LONGEST_SIDE);
  const NestLoop *written = &nest->loops[l], *read = &nest->loops[other];
  if (fmin(written->trips, read->trips) < (double)side)
    return;
  enum { AS_PLANNED, OTHER_STORES, NO_BLOCKS, WAYS };
  int way = auto_choose(au, format(au->arena, "blocks of %s", var->name), WAYS);
  if (way == NO_BLOCKS)
    return;
  bool is_crowded =
      rows_are_crowded(stride_bytes(result, other)) && !stmts_read(auto_func(au)->root->body, var);
  bool collects = is_crowded != (way == OTHER_STORES);
  auto_try(au, "%s is written across its rows, in blocks%s", var->name,
           collects ? " that are collected in cache" : "");
  ft_loop_pair x = ft_split(au->s, auto_selector(au, written->stmt->tag->id), side);
  ft_loop_pair y = ft_split(au->s, auto_selector(au, read->stmt->tag->id), side);
  int lanes = target_lanes(au->target, nest->type);
  ft_loop_pair columns = ft_split(au->s, x.inner, lanes), rows = ft_split(au->s, y.inner, lanes);
  ft_reorder(au->s,
             FT_LIST(x.outer, y.outer, columns.outer, rows.outer, rows.inner, columns.inner));
  if (collects)
    ft_var_pad(au->s, ft_cache(au->s, columns.outer, var->name), var->rank - 1,
               au->target->cache_line / size, 1);
  ft_unroll(au->s, rows.inner);
  ft_vectorize_with(au->s, columns.inner, &(ft_vectorize_options){lanes});
  auto_keep(au);
}

static bool is_plain_range(const NestLoop *loop) {
  return loop->kind == LOOP_FREE && loop->is_known && !loop->bounds && !loop_is_marked(loop->stmt);
}

void rule_block_transposes(Auto *au) {
  EACH (id, arguments_overflow_caches(au) ? auto_loop_ids(au) : (IntList){0}) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    if (!loop || stmts_contain_kind(loop->body, FT_STMT_FOR))
      continue;
    Nest *nest = nest_of(auto_scenario(au), loop);
    int inner = nest ? nest->count - 1 : 0;
    if (inner < 1 || nest->loops[inner - 1].has_others ||
        !does_little_per_byte(au, nest->loops[inner - 1].stmt))
      continue;
    nest_classify(auto_scenario(au), nest);
    if (!is_plain_range(&nest->loops[inner]) || !is_plain_range(&nest->loops[inner - 1]))
      continue;
    int l = transposed_result(au, nest, inner, inner - 1) ? inner : inner - 1;
    make_blocks(au, nest, l, 2 * inner - 1 - l);
  }
}

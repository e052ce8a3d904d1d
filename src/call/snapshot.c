// Saves and restores what a call writes.
#include "call/snapshot.h"
#include "support/number.h"

#include <string.h>

Memory reached_memory(ft_call *call, Array *array) {
  Memory memory = call_memory(call, array);
  if (!memory.base && array->buffer->table)
    fail(call->ctx, FT_UNSUPPORTED,
         "the rows of `%s` can only be checked where they are made up; leave that argument out",
         array->name);
  if (!memory.base)
    return (Memory){0};
  if (memory.bytes >= 0)
    return memory;
  Reach reach = call_reach(call, array);
  if (!reach.is_known || reach.begin < 0)
    fail(call->ctx, FT_UNPROVED,
         "there is no telling what the kernel accesses of `%s`; give a tensor", array->name);
  return (Memory){memory.base, reach.end * (int64_t)ft_type_size(array->buffer->var->type)};
}

Snapshot snapshot_take(Arena *a, ft_call *call) {
  Snapshot snapshot = {0};
  for (Array *array = call->arrays; array < call->arrays + call->func->buffers.count; array++) {
    if (!array->is_written)
      continue;
    Memory memory = reached_memory(call, array);
    PUSH(a, snapshot, (Saved){array, memory, arena_copy(a, memory.base, memory.bytes, 1)});
  }
  return snapshot;
}

static void put_back(Saved saved) {
  if (saved.memory.bytes)
    memcpy(saved.memory.base, saved.copy, saved.memory.bytes);
}

void snapshot_restore(Snapshot snapshot) {
  EACH (saved, snapshot)
    put_back(saved);
}

void snapshot_restore_inputs(Snapshot snapshot) {
  EACH (saved, snapshot)
    if (saved.array->is_read)
      put_back(saved);
}

static void restore_deferred(void *snapshot) {
  snapshot_restore(*(Snapshot *)snapshot);
}

Snapshot snapshot_protect(Arena *a, ft_call *call) {
  Snapshot snapshot = snapshot_take(a, call);
  arena_defer(a, restore_deferred, arena_copy(a, &snapshot, 1, sizeof snapshot));
  return snapshot;
}

typedef struct {
  Arena *arena;
  const ft_call *call;
  const Buffer *buffer;
  int64_t limit; // of offsets
  LIST(int64_t) offsets;
} FieldWalk;

static void list_cells(FieldWalk *w, int d, int64_t offset) {
  if (d == w->buffer->var->rank) {
    if (offset >= 0 && offset < w->limit)
      PUSH(w->arena, w->offsets, offset);
    return;
  }
  Expr *extent = w->buffer->extents.at[d];
  int64_t stride = call_integer(w->call, w->buffer->strides.at[d]);
  int64_t count = extent ? call_integer(w->call, extent) : INT64_MAX;
  count = min64(count, stride > 0 ? ceil_div(w->limit - offset, stride) : 1);
  for (int64_t i = 0; i < count; i++)
    list_cells(w, d + 1, offset + i * stride);
}

Cells array_cells(Arena *a, const ft_call *call, const Array *array, int64_t bytes) {
  FieldWalk w = {a, call, array->buffer, bytes / (int64_t)ft_type_size(array->buffer->var->type)};
  if (!array->buffer->is_field)
    return (Cells){w.limit};
  if (array->buffer->table) {
    int64_t row = array->row_bytes / (int64_t)ft_type_size(array->buffer->var->type), all = w.limit;
    for (w.limit = row; row && w.limit <= all; w.limit += row)
      list_cells(&w, array->buffer->table->rank,
                 w.limit - row + call_integer(call, array->buffer->offset));
    return (Cells){w.offsets.count, w.offsets.at};
  }
  list_cells(&w, 0, call_integer(call, array->buffer->offset));
  return (Cells){w.offsets.count, w.offsets.at};
}

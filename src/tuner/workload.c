// Copies all the memory that a call reaches. Arrays that overlap are copied as one region, and each
// region keeps its offset in a page, so the worker sees the same aliasing and the same alignment.
#include "tuner/workload.h"
#include "measure/comparison.h"
#include "support/number.h"
#include "tuner/protocol.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 1 << 16, ALIGNMENT_KEPT = 4096 };

typedef struct {
  uintptr_t begin, end;
  int64_t at;
} Region;

typedef struct {
  Arena *arena;
  ft_call *call;
  Workload *workload;
  Memory *memory; // of each buffer
  LIST(Region) regions;
  int64_t size;
  LIST(PassedValue) values;
  LIST(WrittenSpan) spans;
  LIST(Relocation) relocations;
  LIST(Import) imports;
} Packer;

static int by_begin(const void *x, const void *y) {
  uintptr_t first = ((const Region *)x)->begin, second = ((const Region *)y)->begin;
  return (first > second) - (first < second);
}

static void find_regions(Packer *p) {
  int count = p->call->func->buffers.count;
  p->memory = NEW_ARRAY(p->arena, Memory, count);
  Region *all = NEW_ARRAY(p->arena, Region, count + 1);
  for (int k = 0; k < count; k++) {
    Array *array = &p->call->arrays[k];
    Memory memory = p->memory[k] =
        array->buffer->data ? (Memory){0} : reached_memory(p->call, array);
    all[k] = (Region){(uintptr_t)memory.base, (uintptr_t)memory.base + memory.bytes};
  }
  qsort(all, count, sizeof *all, by_begin);
  for (Region *next = all; next < all + count; next++) {
    if (p->regions.count && next->begin <= LAST(p->regions).end)
      LAST(p->regions).end = next->end > LAST(p->regions).end ? next->end : LAST(p->regions).end;
    else if (next->begin)
      PUSH(p->arena, p->regions, *next);
  }
  for (Region *r = p->regions.at; r && r < p->regions.at + p->regions.count; r++) {
    r->at =
        ceil_div(p->size, ALIGNMENT_KEPT) * ALIGNMENT_KEPT + (int64_t)(r->begin % ALIGNMENT_KEPT);
    p->size = r->at + (int64_t)(r->end - r->begin);
  }
  p->size = (p->size / PAGE + 1) * PAGE;
}

// -1 if the kernel accesses nothing there.
static int64_t place_of(const Packer *p, const void *address) {
  EACH (r, p->regions)
    if (r.begin <= (uintptr_t)address && (uintptr_t)address <= r.end)
      return r.at + (int64_t)((uintptr_t)address - r.begin);
  return -1;
}

static void add_import(Packer *p, const char *name, int64_t at) {
  Import import = {.at = at};
  if (snprintf(import.name, sizeof import.name, "%s", name) >= MAX_WORKER_TEXT)
    fail(p->call->ctx, FT_LIMIT, "the name `%.60s...` is too long", name);
  PUSH(p->arena, p->imports, import);
}

static void describe_buffer(Packer *p, const Array *array, Memory memory) {
  const Buffer *buffer = array->buffer;
  int64_t at = place_of(p, memory.base);
  if (buffer->global)
    add_import(p, buffer->global, at);
  if (buffer->table) {
    const Array *table = call_array(p->call, buffer->table);
    Memory pointers = call_memory(p->call, table);
    Cells cells = array_cells(p->arena, p->call, table, pointers.bytes);
    for (int64_t i = 0; i < cells.count; i++) {
      void **cell = (void **)pointers.base + (cells.offsets ? cells.offsets[i] : i);
      PUSH(p->arena, p->relocations, (Relocation){place_of(p, cell), place_of(p, *cell)});
    }
  }
  if (buffer->base && buffer->base->kind == EXPR_LOAD) {
    int64_t pointer = place_of(p, call_address(p->call, buffer->base));
    if (pointer >= 0)
      PUSH(p->arena, p->relocations, (Relocation){pointer, at});
  }
  if (!array->is_written)
    return;
  PUSH(p->arena, p->spans, (WrittenSpan){at, memory.bytes, array->is_read});
  if (buffer->var->type != FT_POINTER) // the worker has other addresses
    PUSH(p->arena, p->workload->places,
         (OutputPlace){array->name, buffer->var->type, at,
                       array_cells(p->arena, p->call, array, memory.bytes)});
}

static void describe_params(Packer *p) {
  Arena *a = p->arena;
  StringList sizes = {0}, all = {0};
  for (int i = 0; i < p->call->func->params.count; i++) {
    Var *var = p->call->func->params.at[i].var;
    Value value = p->call->values[i];
    int64_t at = var->type == FT_POINTER ? place_of(p, value.p) : -1;
    PUSH(a, p->values, at < 0 ? (PassedValue){value} : (PassedValue){{.i = at}, true});
    if (type_is_float(var->type) || var->type == FT_POINTER)
      continue;
    PUSH(a, all, format(a, "%s=%" PRId64, var->name, value.i));
    if (type_is_integer(var->type) && value.i > 0)
      PUSH(a, sizes, LAST(all));
  }
  for (int k = 0; k < p->call->func->buffers.count; k++) {
    const Array *array = &p->call->arrays[k];
    int64_t length = p->memory[k].bytes / (int64_t)ft_type_size(array->buffer->var->type);
    if (p->memory[k].base)
      PUSH(a, all, format(a, "%s[%" PRId64 "]", array->name, length));
  }
  p->workload->sizes = join(a, sizes, " ");
  p->workload->description = join(a, all, " ");
}

static void close_memory(void *data) {
  Workload *w = data;
  if (w->mapped != MAP_FAILED)
    munmap(w->mapped, w->mapped_size);
  if (w->file >= 0)
    close(w->file);
}

#define ADD_ITEMS(text, list)                                                                      \
  EACH (item, list)                                                                                \
  text_add_bytes(text, &item, sizeof item)

static void write_memory(Packer *p) {
  Layout layout = {FT_VERSION,     p->workload->threads, p->values.count,
                   p->spans.count, p->relocations.count, p->imports.count};
  Text lists = {p->arena};
  ADD_ITEMS(&lists, p->values);
  ADD_ITEMS(&lists, p->spans);
  ADD_ITEMS(&lists, p->relocations);
  ADD_ITEMS(&lists, p->imports);
  layout.data_at = ceil_div((int64_t)(sizeof layout + lists.length), PAGE) * PAGE;
  layout.data_size = p->size;
  Workload *w = p->workload;
  w->mapped_size = layout.data_at + 2 * layout.data_size;
  w->mapped = MAP_FAILED;
  w->file = memfd_create("finetile-arguments", MFD_CLOEXEC);
  arena_defer(p->arena, close_memory, w);
  if (w->file >= 0 && !ftruncate(w->file, (off_t)w->mapped_size))
    w->mapped = mmap(NULL, w->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, w->file, 0);
  if (w->mapped == MAP_FAILED)
    fail(p->call->ctx, FT_IO, "cannot share the arguments with a worker: %s", strerror(errno));
  memcpy(w->mapped, &layout, sizeof layout);
  memcpy(w->mapped + sizeof layout, text_string(&lists), lists.length);
  EACH (r, p->regions)
    memcpy(w->mapped + layout.data_at + r.at, (const void *)r.begin, r.end - r.begin);
  w->outputs = w->mapped + layout.data_at + layout.data_size;
}

static void choose_tolerance(ft_call *call, Workload *w) {
  double elements = type_is_float(w->result);
  EACH (place, w->places)
    elements += type_is_float(place.type) ? (double)place.cells.count : 0;
  w->tolerance = call_tolerance(call, elements);
}

// In the call's context, and in an arena of its own there.
static Arena *pack(ft_call *call, const char *const *libraries, int threads, Workload **made) {
  GUARD(call->ctx, NULL);
  call_prepare(call);
  Arena *a = arena_new(call->ctx);
  Workload *w = *made = MAKE(a, Workload, .result = call->func->result, .threads = threads);
  Packer p = {a, call, w};
  find_regions(&p);
  for (; libraries && *libraries; libraries++)
    add_import(&p, *libraries, -1);
  for (int k = 0; k < call->func->buffers.count; k++)
    if (p.memory[k].base)
      describe_buffer(&p, &call->arrays[k], p.memory[k]);
  describe_params(&p);
  write_memory(&p);
  choose_tolerance(call, w);
  w->reference = variant_reference(call, a, 0);
  return a;
}

static void release_arena(void *a) {
  arena_release(a);
}

const Workload *workload_new(Arena *a, ft_call *call, const char *const *libraries, int threads) {
  Workload *w;
  Arena *own = pack(call, libraries, threads, &w);
  if (!own)
    fail_at(arena_context(a), ft_error_status(call->ctx), ft_error_place(call->ctx), "%s",
            ft_error_reason(call->ctx));
  arena_defer(a, release_arena, own);
  return w;
}

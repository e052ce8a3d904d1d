#include "support/context.h"

#include <stdalign.h>
#include <string.h>

enum { FIRST_CHUNK = 2 << 10, LARGEST_CHUNK = 256 << 10, ALIGNMENT = alignof(max_align_t) };

// Under ASan, a poisoned gap after each allocation makes an overrun visible.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = ALIGNMENT };
#else
#define ASAN_POISON_MEMORY_REGION(at, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, bytes) ((void)0)
enum { RED_ZONE = 0 };
#endif

typedef struct Chunk {
  struct Chunk *older;
  size_t size;
  max_align_t data[];
} Chunk;

typedef struct Deferred {
  void (*cleanup)(void *);
  void *data;
  struct Deferred *older;
} Deferred;

struct Arena {
  ft_context *ctx;
  Arena *older, *newer;
  uint64_t serial;
  int references;
  bool on_loan;
  Deferred *deferred;
  Chunk *chunks;
  char *next;
  size_t room, chunk_size;
};

static void *allocate(ft_context *ctx, size_t size) {
  return ctx->allocator.allocate(ctx->allocator.user, size);
}

static _Noreturn void out_of_memory(ft_context *ctx) {
  fail(ctx, FT_NO_MEMORY, "out of memory");
}

Arena *arena_new(ft_context *ctx) {
  Arena *a = allocate(ctx, sizeof *a);
  if (!a)
    out_of_memory(ctx);
  *a = (Arena){.ctx = ctx,
               .older = ctx->newest,
               .serial = ++ctx->serial,
               .references = 1,
               .on_loan = true,
               .chunk_size = FIRST_CHUNK};
  if (ctx->newest)
    ctx->newest->newer = a;
  return ctx->newest = a;
}

static void unlink_arena(Arena *a) {
  if (a->older)
    a->older->newer = a->newer;
  *(a->newer ? &a->newer->older : &a->ctx->newest) = a->older;
}

static void run_deferred(Arena *a) {
  while (a->deferred) {
    Deferred *d = a->deferred;
    a->deferred = d->older;
    d->cleanup(d->data);
  }
}

static void free_memory(Arena *a) {
  const ft_allocator *allocator = &a->ctx->allocator;
  unlink_arena(a);
  for (Chunk *chunk = a->chunks, *older; chunk; chunk = older) {
    older = chunk->older;
    ASAN_UNPOISON_MEMORY_REGION(chunk->data, chunk->size);
    allocator->release(allocator->user, chunk);
  }
  allocator->release(allocator->user, a);
}

void arena_release(Arena *a) {
  if (!a || --a->references > 0)
    return;
  run_deferred(a);
  free_memory(a);
}

Arena *arena_retain(Arena *a) {
  a->references++;
  return a;
}

// If something else holds it, it lives on, and a later failure must not release it again.
void arena_leave(Arena **a) {
  arena_keep(*a);
  arena_release(*a);
}

static void release_held(void *a) {
  arena_release(a);
}

void arena_hold(Arena *a, Arena *other) {
  other->references++;
  arena_defer(a, release_held, other);
}

void arena_keep(Arena *a) {
  a->on_loan = false;
}

void arena_outlive_all(Arena *a) {
  arena_keep(a);
  a->serial = 0;
  if (!a->older)
    return;
  Arena *oldest = a->older;
  while (oldest->older)
    oldest = oldest->older;
  unlink_arena(a);
  oldest->older = a;
  a->newer = oldest;
  a->older = NULL;
}

// A cleanup may release any other arena, so the search starts again after each release.
void arenas_unwind(ft_context *ctx, uint64_t serial) {
  for (Arena *a = ctx->newest; a && a->serial >= serial;) {
    if (a->on_loan) {
      a->on_loan = false;
      arena_release(a);
      a = ctx->newest;
    } else {
      a = a->older;
    }
  }
}

void arenas_keep(ft_context *ctx, uint64_t serial) {
  for (Arena *a = ctx->newest; a && a->serial >= serial; a = a->older)
    arena_keep(a);
}

// Arenas may hold one another in any order, so none is freed until every cleanup has run.
void arenas_free(ft_context *ctx) {
  for (Arena *a = ctx->newest; a; a = a->older)
    a->references = INT32_MAX;
  for (Arena *a = ctx->newest; a; a = a->older)
    run_deferred(a);
  while (ctx->newest)
    free_memory(ctx->newest);
}

ft_context *arena_context(const Arena *a) {
  return a->ctx;
}

static char *add_chunk(Arena *a, size_t size) {
  Chunk *chunk = allocate(a->ctx, sizeof *chunk + size);
  if (!chunk)
    return NULL;
  *chunk = (Chunk){a->chunks, size};
  a->chunks = chunk;
  ASAN_POISON_MEMORY_REGION(chunk->data, size);
  return (char *)chunk->data;
}

// A large block gets a chunk to itself, so that the room left in the current one is not wasted.
static char *carve(Arena *a, size_t size) {
  if (size > a->room) {
    if (size > a->chunk_size / 2)
      return add_chunk(a, size);
    char *fresh = add_chunk(a, a->chunk_size);
    if (!fresh)
      return NULL;
    a->next = fresh;
    a->room = a->chunk_size;
    if (a->chunk_size < LARGEST_CHUNK)
      a->chunk_size *= 2;
  }
  a->room -= size;
  a->next += size;
  return a->next - size;
}

static void *try_alloc(Arena *a, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
    return NULL;
  size_t rounded = bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
  char *block = carve(a, rounded + RED_ZONE);
  if (!block)
    return NULL;
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  return memset(block, 0, bytes);
}

void *arena_alloc(Arena *a, size_t count, size_t size) {
  void *block = try_alloc(a, count, size);
  if (!block)
    out_of_memory(a->ctx);
  return block;
}

void arena_defer(Arena *a, void (*cleanup)(void *), void *data) {
  Deferred *d = try_alloc(a, 1, sizeof *d);
  if (!d) {
    cleanup(data);
    out_of_memory(a->ctx);
  }
  *d = (Deferred){cleanup, data, a->deferred};
  a->deferred = d;
}

void *arena_copy(Arena *a, const void *data, size_t count, size_t size) {
  return count ? memcpy(arena_alloc(a, count, size), data, count * size) : NULL;
}

char *arena_substring(Arena *a, const char *text, size_t length) {
  char *copy = arena_alloc(a, length + 1, 1);
  return length ? memcpy(copy, text, length) : copy;
}

char *arena_string(Arena *a, const char *text) {
  return text ? arena_substring(a, text, strlen(text)) : NULL;
}

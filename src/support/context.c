#include "support/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Slot {
  void *(*create)(Arena *a);
  void *state;
  struct Slot *next;
} Slot;

const char *ft_version(void) {
  return FT_VERSION;
}

static void *system_allocate(void *user, size_t size) {
  (void)user;
  return malloc(size);
}

static void system_release(void *user, void *block) {
  (void)user;
  free(block);
}

static void print_to_stderr(void *user, const char *text) {
  (void)user;
  fputs(text, stderr);
}

ft_context *ft_context_new(void) {
  return ft_context_new_with(NULL);
}

ft_context *ft_context_new_with(const ft_allocator *allocator) {
  ft_allocator from = allocator ? *allocator : (ft_allocator){system_allocate, system_release};
  ft_context *ctx = from.allocate && from.release ? from.allocate(from.user, sizeof *ctx) : NULL;
  if (!ctx)
    return NULL;
  memset(ctx, 0, sizeof *ctx);
  ctx->allocator = from;
  ctx->verbose.print = print_to_stderr;
  return ctx;
}

void ft_context_free(ft_context *ctx) {
  if (!ctx)
    return;
  arenas_free(ctx);
  ctx->allocator.release(ctx->allocator.user, ctx);
}

void ft_context_on_verbose(ft_context *ctx, ft_print_fn *print, void *user) {
  if (ctx)
    ctx->verbose = (Sink){print ? print : print_to_stderr, user};
}

void ft_context_on_warning(ft_context *ctx, ft_print_fn *print, void *user) {
  if (ctx)
    ctx->warning = (Sink){print, user};
}

void *context_state(ft_context *ctx, void *(*create)(Arena *a)) {
  for (Slot *slot = ctx->slots; slot; slot = slot->next)
    if (slot->create == create)
      return slot->state;
  Arena *a = arena_new(ctx);
  void *state = create(a);
  ctx->slots = MAKE(a, Slot, create, state, ctx->slots);
  arena_outlive_all(a);
  return state;
}

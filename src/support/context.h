// The inside of a context.
#pragma once

#include "support/arena.h"
#include "support/error.h"

typedef struct {
  ft_print_fn *print;
  void *user;
} Sink;

struct ft_context {
  ft_allocator allocator;
  Arena *newest;   // of the live arenas
  uint64_t serial; // of the latest arena
  // A count of the work done so far, for budgets that must not depend on a clock. One is about ten
  // nanoseconds.
  int64_t effort;
  Guard *guard;
  struct Slot *slots;
  Sink verbose, warning;
  Error error;
};

// A layer's state for this context, such as its JIT or its solver: made by `create` on first use,
// in an arena that is freed after every ordinary one. `create` itself is the key.
void *context_state(ft_context *ctx, void *(*create)(Arena *a));

// For arena.c: moves an arena to the end of the order in which a context frees them.
void arena_outlive_all(Arena *a);

// Arguments that stay on a card, so that a call's time is the kernel's alone and not that of moving
// its arrays.
#pragma once

#include "runtime/gpu/host.h"
#include "support/arena.h"

typedef struct {
  ft_context *ctx;
  GpuKernel holder; // of the card's context
  GpuCall call;     // that lasts as long as the copy
  Address base;
} CardCopy;

// One block, which is freed with the arena. Each of these fails with the driver's error.
CardCopy *card_copy_new(Arena *a, size_t size);
// They wait for the card. `at` counts from the block's start.
void card_copy_put(CardCopy *copy, int64_t at, const void *from, size_t size);
void card_copy_get(CardCopy *copy, void *to, int64_t at, size_t size);
void card_copy_wait(CardCopy *copy);

// The limits are those of cuda_occupancy.h in CUDA 13.0 and of the table of architectures in
// NVIDIA's CCCL. The rates are the products' nominal ones. No number here was measured on a card,
// and those of `card_costs` that are marked as assumed are only typical.
#include "target/cards.h"
#include "support/number.h"
#include "support/text.h"

#include <strings.h>

// clang-format off
Card cards[] = {
    //             one processor holds                                            multiply-adds
    //             threads blocks shared        processors hertz  memory   L2     f32 f64 tensor
    {"sm_80",  80,  2048, 32, 164 << 10, "A100",     108, 1.41e9, 1555e9, 40e6,   64, 32, 1024},
    {"sm_86",  86,  1536, 16, 100 << 10, "RTX 3090",  82, 1.70e9,  936e9,  6e6,  128,  2,  256},
    {"sm_89",  89,  1536, 24, 100 << 10, "RTX 4090", 128, 2.52e9, 1008e9, 72e6,  128,  2,  256},
    {"sm_90",  90,  2048, 32, 228 << 10, "H100",     132, 1.98e9, 3350e9, 50e6,  128, 64, 2048},
    {"sm_100", 100, 2048, 32, 228 << 10, "B200",     148, 1.96e9, 8000e9, 126e6, 128, 64, 4096},
    {"sm_120", 120, 1536, 24, 100 << 10, "RTX 5090", 170, 2.41e9, 1792e9, 96e6,  128,  2,  256},
};
// clang-format on
const int card_count = COUNT_OF(cards);

const CardCosts card_costs = {
    .issued_warps = 4,
    .integer_rate = 64,
    .divide = 8,           // assumed
    .divide_integers = 30, // assumed
    .math = 25,            // assumed
    .l1_bytes_per_cycle = SHARED_BANKS * BANK_BYTES,
    .l2_bytes_per_cycle = 32,  // assumed
    .memory_latency = 500,     // assumed
    .shared_latency = 30,      // assumed
    .arithmetic_latency = 4,   // assumed
    .reached_bandwidth = 0.88, // assumed
    .barrier = 30,             // assumed
    .shuffle = 25,             // assumed
    .atomic_update = 2,        // assumed
    .launch_seconds = 4e-6,    // assumed
};

Card *card_named(ft_context *ctx, const char *name) {
  if (!name || !*name)
    return &cards[0];
  SCRATCH(a, ctx);
  StringList known = {0};
  for (int i = 0; i < card_count; i++) {
    const char *number = format(a, "%d", cards[i].capability);
    if (!strcasecmp(name, cards[i].name) || !strcasecmp(name, number))
      return &cards[i];
    PUSH(a, known, cards[i].name);
  }
  fail(ctx, FT_INVALID, "unknown GPU '%s'; the known ones are %s", name, join(a, known, ", "));
}

static int64_t round_up(int64_t x, int64_t unit) {
  return ceil_div(x, unit) * unit;
}

int card_resident_blocks(Card *card, int threads, int thread_registers, int64_t shared_bytes) {
  enum { QUARTERS = 4, SHARED_UNIT = 128 };
  if (threads < 1 || threads > MAX_BLOCK_THREADS || thread_registers > MAX_THREAD_REGISTERS)
    return 0;
  int64_t warps = round_up(threads, WARP_THREADS) / WARP_THREADS;
  int64_t warp_registers = round_up(max64(thread_registers, 1) * WARP_THREADS, WARP_REGISTER_UNIT);
  // A warp's registers all lie in one quarter of the processor.
  int64_t by_registers = PROCESSOR_REGISTERS / QUARTERS / warp_registers * QUARTERS / warps;
  int64_t by_threads = card->processor_threads / WARP_THREADS / warps;
  int64_t by_shared =
      card->processor_shared_bytes / round_up(shared_bytes + RESERVED_SHARED_BYTES, SHARED_UNIT);
  return (int)min64(min64(by_registers, by_threads), min64(by_shared, card->processor_blocks));
}

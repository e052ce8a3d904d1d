// NVIDIA's cards: what a launch may ask for, and how fast the parts are. cards.c says where each
// number comes from.
#pragma once

#include "target/target.h"

// The same on every card.
enum {
  WARP_THREADS = 32,
  MAX_BLOCK_THREADS = 1024, // in all, and along x or y
  MAX_BLOCK_THREADS_Z = 64,
  MAX_GRID_BLOCKS_X = INT32_MAX,
  MAX_GRID_BLOCKS_YZ = 65535,
  MAX_THREAD_REGISTERS = 255,
  PROCESSOR_REGISTERS = 65536,
  WARP_REGISTER_UNIT = 256,       // a warp is given registers in multiples of this
  STATIC_SHARED_BYTES = 48 << 10, // a launch that wants more must first ask the driver
  RESERVED_SHARED_BYTES = 1024,   // of each block, for the driver
  SHARED_BANKS = 32,
  BANK_BYTES = 4,
  SECTOR_BYTES = 32, // the unit in which global memory is moved
  MAX_ACCESS_BYTES = 16
};

// A compute capability, with the rates of one product that has it. A "processor" is a streaming
// multiprocessor.
typedef const struct ft_card {
  const char *name; // "sm_90"
  int capability;   // 90
  int processor_threads, processor_blocks, processor_shared_bytes;
  const char *product;
  int processors;
  double hertz, memory_bytes_per_second, l2_bytes;
  // Multiply-adds of one processor in a cycle. The last is of 16-bit floats into float sums.
  double float_rate, double_rate, tensor_rate;
} Card;

// In cycles of one processor, for all cards.
typedef struct {
  double issued_warps;                  // instructions that it starts in a cycle, each for a warp
  double integer_rate;                  // threads in a cycle, as a card's `float_rate`
  double divide, divide_integers, math; // in plain instructions
  double l1_bytes_per_cycle;            // which shared memory also has
  double l2_bytes_per_cycle;
  double memory_latency, shared_latency, arithmetic_latency;
  double reached_bandwidth; // the part of the memory's that a copy gets
  double barrier, shuffle;
  double atomic_update; // between two of one cell
  double launch_seconds;
} CardCosts;

extern Card cards[];
extern const int card_count;
extern const CardCosts card_costs;

// `name` is "sm_90", or just "90"; null is the oldest card, whose code runs on all.
Card *card_named(ft_context *ctx, const char *name);

static inline int card_block_shared_bytes(Card *card) {
  return card->processor_shared_bytes - RESERVED_SHARED_BYTES;
}

// How many such blocks one processor holds at a time; 0 if not even one fits.
int card_resident_blocks(Card *card, int threads, int thread_registers, int64_t shared_bytes);

// Integer helpers, and seeded random numbers that are the same on every machine.
#pragma once

#include <stdint.h>

static inline int64_t min64(int64_t x, int64_t y) {
  return x < y ? x : y;
}

static inline int64_t max64(int64_t x, int64_t y) {
  return x > y ? x : y;
}

static inline int64_t floor_div(int64_t x, int64_t y) {
  return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

static inline int64_t floor_mod(int64_t x, int64_t y) {
  return x % y + (x % y != 0 && (x < 0) != (y < 0) ? y : 0);
}

static inline int64_t ceil_div(int64_t x, int64_t y) {
  return x / y + (x % y != 0 && (x < 0) == (y < 0));
}

static inline int64_t gcd64(int64_t x, int64_t y) {
  return y ? gcd64(y, x % y) : x < 0 ? -x : x;
}

// SplitMix64. Any state is a good seed.
typedef struct {
  uint64_t state;
} Random;

static inline uint64_t random_bits(Random *r) {
  uint64_t z = r->state += 0x9e3779b97f4a7c15U;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
  z = (z ^ z >> 27) * 0x94d049bb133111ebU;
  return z ^ z >> 31;
}

// From `low` to `high`, both included.
static inline int64_t random_between(Random *r, int64_t low, int64_t high) {
  return low + (int64_t)(random_bits(r) % (uint64_t)(high - low + 1));
}

// In [0, 1).
static inline double random_unit(Random *r) {
  return (double)(random_bits(r) >> 11) * 0x1p-53;
}

// Makes a call with gcc's kernel and again with Finetile's, and compares what they leave.
#include "call.h"

#include <fenv.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { GUARD_BYTES = 1 << 20, FENCE_BYTES = 128, FENCE = 0xa5 };

static bool zeros_have_signs;
static double seconds;

bool call_reference(Driver *drive, Kernel *reference, uint64_t seed, Scale scale, const Case *c) {
  Random r = {~seed};
  bool is_strict = c->fp == FT_FP_STRICT, is_timed = scale == SIZES_TIMED;
  bool has_fractions = is_strict || strstr(c->source, "allow_rounding") ||
                       !(strcasestr(c->source, "float") || strstr(c->source, "double"));
  call.seed = seed;
  call.scale = scale;
  call.count = 0;
  call.may_round = false;
  call.has_overlaps = !is_timed && chance(&r, 30);
  call.values = is_timed || chance(&r, 50)        ? VALUES_SMALL
                : has_fractions && chance(&r, 70) ? VALUES_WIDE
                                                  : VALUES_SPECIAL;
  // C lets fmin and fmax choose between 0 and -0, and a sum in another order may start from 0.
  zeros_have_signs = is_strict && !strstr(c->source, "fmin") && !strstr(c->source, "fmax");
  begin_call(true);
  feclearexcept(FE_INEXACT);
  if (!trace(drive, reference, is_timed ? 20000000 : 400000))
    return false;
  return is_strict || call.may_round || !fetestexcept(FE_INEXACT);
}

// Each buffer has a window of its own, between pages that cannot be touched.
static char *guarded_window(int index) {
  static char *windows[MAX_BUFFERS];
  if (!windows[index]) {
    char *all = mmap(NULL, WINDOW_BYTES + 2 * GUARD_BYTES, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED || mprotect(all + GUARD_BYTES, WINDOW_BYTES, PROT_READ | PROT_WRITE))
      give_up("out of memory");
    windows[index] = all + GUARD_BYTES;
  }
  return windows[index];
}

static bool is_at_start(const Buffer *b) {
  return b->origin + b->low == guarded_window((int)(b - call.buffers));
}

// The end of a buffer that has no guard page has known bytes beside it.
static char *fence_of(const Buffer *b) {
  return is_at_start(b) ? b->origin + b->high : b->origin + b->low - FENCE_BYTES;
}

static void place(Buffer *b, bool at_start) {
  char *window = guarded_window((int)(b - call.buffers));
  b->origin = at_start ? window - b->low : window + WINDOW_BYTES - b->high;
  // A masked access beside a guard page is slow, and so are arrays that are aligned alike.
  if (call.scale == SIZES_TIMED)
    b->origin = window + WINDOW_BYTES / 2 + (b - call.buffers) * 832;
  memset(fence_of(b), FENCE, FENCE_BYTES);
  if (b->kind != ROWS)
    fill(b, b->low, b->high);
}

// What C does not write may be in read-only memory, so storing the same value back is a fault.
static void protect_inputs(int protection) {
  uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
  for (const Buffer *b = call.buffers; b < call.buffers + call.count; b++) {
    char *start = b->origin + b->low - (uintptr_t)(b->origin + b->low) % page;
    if (!b->is_written && b->kind != ROWS && b->high > b->low)
      mprotect(start, b->origin + b->high - start, protection);
  }
}

static long double value_at(const Buffer *b, const char *cell) {
  if (b->kind == FLOATING && b->bytes == 2)
    return (float)*(const _Float16 *)cell;
  if (b->kind == FLOATING)
    return b->bytes == 4 ? *(const float *)cell : *(const double *)cell;
  uint64_t bits = 0;
  memcpy(&bits, cell, b->bytes);
  int unused = 64 - 8 * b->bytes;
  return b->kind == UNSIGNED ? (long double)bits
                             : (long double)((int64_t)(bits << unused) >> unused);
}

static bool agree(long double expected, long double got, long double slack) {
  if (isnan(expected) || isnan(got))
    return isnan(expected) && isnan(got);
  if (expected == got)
    return !zeros_have_signs || !signbit(expected) == !signbit(got);
  return fabsl(expected - got) <= slack;
}

static long double slack_for(long double largest) {
  return call.may_round && !zeros_have_signs ? 1e-3L * largest : 0;
}

static long double largest_finite(const Buffer *b) {
  long double largest = 1;
  for (long at = b->low; at < b->high; at += b->bytes)
    if (isfinite(value_at(b, b->expected + at)))
      largest = fmaxl(largest, fabsl(value_at(b, b->expected + at)));
  return largest;
}

static const char *difference_in(const Buffer *b) {
  int index = (int)(b - call.buffers);
  for (int at = 0; at < FENCE_BYTES; at++)
    if ((unsigned char)fence_of(b)[at] != FENCE)
      return format("a store lands beside array %d", index);
  if (b->kind == ROWS || memcmp(b->expected + b->low, b->origin + b->low, b->high - b->low) == 0)
    return NULL;
  long double slack = b->kind == FLOATING ? slack_for(largest_finite(b)) : 0;
  for (long at = b->low; at < b->high; at += b->bytes) {
    long double expected = value_at(b, b->expected + at), got = value_at(b, b->origin + at);
    if (!agree(expected, got, slack))
      return format("element %ld of array %d is %.20Lg, and gcc makes it %.20Lg", at / b->bytes,
                    index, got, expected);
  }
  return NULL;
}

static const char *first_difference(void) {
  if (call.observed_count[0] != call.observed_count[1])
    return "the caller sees another number of results";
  for (int k = 0; k < call.observed_count[1]; k++) {
    long double expected = call.observed[1][k], got = call.observed[0][k];
    if (!agree(expected, got, isfinite(expected) ? slack_for(fmaxl(1, fabsl(expected))) : 0))
      return format("result %d is %.20Lg, and gcc makes it %.20Lg", k, got, expected);
  }
  const char *difference = NULL;
  for (int i = 0; i < call.count && !difference; i++)
    difference = difference_in(&call.buffers[i]);
  return difference;
}

static double thread_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *call_again(Driver *drive, Kernel *kernel) {
  Random r = {scramble(call.seed, 1)};
  for (int i = 0; i < call.count; i++)
    place(&call.buffers[i], chance(&r, 35));
  bool protects = call.scale != SIZES_TIMED && chance(&r, 30);
  if (protects)
    protect_inputs(PROT_READ);
  begin_call(false);
  double start = thread_seconds();
  drive(kernel);
  seconds = thread_seconds() - start;
  if (protects)
    protect_inputs(PROT_READ | PROT_WRITE);
  return first_difference();
}

double seconds_of_call(void) {
  return seconds;
}

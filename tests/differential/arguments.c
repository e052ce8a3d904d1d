// What a kernel's caller draws its arguments from. Both calls get the same answers.
#include "call.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// Declares these here, and keeps their text for gcc.
#define FOR_CALLERS(...) __VA_ARGS__ const char driver_prelude[] = #__VA_ARGS__;

FOR_CALLERS(
    // A size for a nest of `depth` loops. It is seldom below 0, and never below `least`.
    int size(int depth, int least);
    // Any number from `low` to `high`.
    int number(int low, int high);
    // Mostly 1, and mostly 0.
    int stride(void); int padding(void);
    // Elements of a type, or of "index" for small subscripts, at any subscript that the kernel
    // uses. It gets them in whole units. They may be those of an earlier array that may overlap.
    void *array(const char *type, size_t unit, bool may_overlap);
    // A table of pointers to rows of `width` elements, which may repeat or overlap.
    void *rows(void *elements, long width, size_t element_bytes);
    // Makes a value a result of the call. The arrays' elements are results already.
    void observe(long double value);
    // Lets floating-point results differ by a small part of the largest.
    void allow_rounding(void);)

Call call;

void begin_call(bool is_reference) {
  call.is_reference = is_reference;
  call.random = (Random){call.seed};
  call.handed_out = call.observed_count[is_reference] = 0;
  *call.words = '\0';
}

static int noted(const char *what, int value) {
  size_t used = strlen(call.words);
  snprintf(call.words + used, sizeof call.words - used, "%s%s %d", used ? ", " : "", what, value);
  return value;
}

const char *describe_call(void) {
  return call.words;
}

int timed_size(int depth) {
  return depth < 2 ? 30000 : depth == 2 ? 200 : depth == 3 ? 48 : 20;
}

int size(int depth, int least) {
  static const int awkward[] = {0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 11, 13, 15, 16, 17, 23, 31, 32, 33};
  Random *r = &call.random;
  if (call.scale == SIZES_TIMED)
    return noted("size", timed_size(depth));
  if (call.scale == SIZES_LARGE && chance(r, 70))
    return noted("size", between(r, 24, depth < 2 ? 4200 : depth == 2 ? 140 : 50));
  if (chance(r, 2))
    return noted("size", least);
  return noted("size", awkward[between(r, 0, depth < 3 ? COUNT_OF(awkward) - 1 : 14)]);
}

int number(int low, int high) {
  return noted("number", between(&call.random, low, high));
}

int stride(void) {
  return call.scale == SIZES_TIMED || chance(&call.random, 50)
             ? 1
             : noted("stride", between(&call.random, -2, 3));
}

int padding(void) {
  return call.scale == SIZES_TIMED || chance(&call.random, 50)
             ? 0
             : noted("padding", between(&call.random, -2, 5));
}

static Buffer buffer_of(const char *type) {
  static const struct {
    const char *name;
    Kind kind;
    int bytes;
  } types[] = {{"float", FLOATING, 4},
               {"double", FLOATING, 8},
               {"_Float16", FLOATING, 2},
               {"int", SIGNED, 4},
               {"unsigned", UNSIGNED, 4},
               {"long", SIGNED, 8},
               {"uint64_t", UNSIGNED, 8},
               {"short", SIGNED, 2},
               {"uint16_t", UNSIGNED, 2},
               {"int8_t", SIGNED, 1},
               {"uint8_t", UNSIGNED, 1},
               {"index", INDEX, 4},
               {"char", CHAR_MIN ? SIGNED : UNSIGNED, 1}};
  for (int i = 0; i < COUNT_OF(types); i++)
    if (strcmp(types[i].name, type) == 0)
      return (Buffer){types[i].kind, types[i].bytes};
  give_up(format("there are no arrays of %s", type));
}

static Buffer *next_buffer(Buffer wanted) {
  if (call.handed_out == MAX_BUFFERS)
    give_up("a caller asks for too many arrays");
  Buffer *b = &call.buffers[call.handed_out];
  if (call.is_reference) {
    *b = wanted;
    b->origin = b->expected = reference_origin(call.count++);
  }
  call.handed_out++;
  return b;
}

static void extend(Buffer *b, long low, long high) {
  if (low < b->low) {
    fill(b, low, b->low);
    b->low = low;
  }
  if (high > b->high) {
    fill(b, b->high, high);
    b->high = high;
  }
}

static long round_down(long x, long unit) {
  return x - (x % unit + unit) % unit;
}

void use_bytes(Buffer *b, long low, long high) {
  extend(b, round_down(low, b->bytes), -round_down(-high, b->bytes));
  for (const View *v = b->views; v < b->views + b->view_count; v++)
    extend(b, v->offset + round_down(low - v->offset, v->unit),
           v->offset - round_down(v->offset - high, v->unit));
}

static void *view_of(Buffer *b, long offset, size_t unit) {
  if (call.is_reference) {
    extend(b, offset, offset);
    if (unit > (size_t)b->bytes && b->view_count < MAX_VIEWS)
      b->views[b->view_count++] = (View){offset, (long)unit};
  }
  return b->origin + offset;
}

void *array(const char *type, size_t unit, bool may_overlap) {
  static const int shifts[] = {0, 0, 0, 1, 1, -1, -1, 2, -3, 5, 8, -8, 16, 33, -64, 150};
  Buffer wanted = buffer_of(type);
  wanted.is_empty = unit == 0;
  wanted.may_overlap = may_overlap && call.has_overlaps && !wanted.is_empty;
  for (int i = 0; i < call.handed_out && wanted.may_overlap; i++) {
    Buffer *b = &call.buffers[i];
    if (b->may_overlap && b->kind == wanted.kind && b->bytes == wanted.bytes &&
        chance(&call.random, 50)) {
      int shift = shifts[between(&call.random, 0, COUNT_OF(shifts) - 1)];
      long offset = (long)noted(format("in array %d at", i), shift) * b->bytes;
      return view_of(b, offset, unit);
    }
  }
  return view_of(next_buffer(wanted), 0, unit);
}

void *rows(void *elements, long width, size_t element_bytes) {
  Buffer *b = next_buffer((Buffer){ROWS, sizeof(void *)});
  b->first_row = elements;
  b->pitch = (width + padding()) * (long)element_bytes;
  if (!call.is_reference)
    fill(b, b->low, b->high);
  return b->origin;
}

void observe(long double value) {
  int *count = &call.observed_count[call.is_reference];
  if (*count < MAX_OBSERVED)
    call.observed[call.is_reference][(*count)++] = value;
}

void allow_rounding(void) {
  call.may_round = true;
}

// Small whole numbers give ties, and sums that are exact in any order.
static double floating_value(uint64_t bits) {
  static const double special[] = {NAN, INFINITY, -INFINITY, -0.0};
  if (call.values == VALUES_WIDE)
    return (double)((int64_t)bits >> 42) / (1 << 19);
  if (call.values == VALUES_SPECIAL && bits % 23 == 0)
    return special[bits >> 62];
  return (int)(bits % 9) - 4;
}

// Signed ints and longs stay small, or nearly every call would overflow.
static uint64_t integer_value(const Buffer *b, uint64_t bits) {
  if (b->kind == INDEX)
    return bits % (call.values == VALUES_SMALL ? 5 : 41);
  if (call.values == VALUES_SMALL)
    return bits % 9 - (b->kind == SIGNED ? 4 : 0);
  return b->kind == SIGNED && b->bytes >= 4 ? bits % 601 - 300 : bits;
}

static char *row_address(const Buffer *b, long row) {
  long order = call.seed % 3 == 0 ? row ^ 1 : row;
  return b->first_row + (call.has_overlaps && call.seed & 4 ? order % 3 : order) * b->pitch;
}

void fill(const Buffer *b, long low, long high) {
  uint64_t seed = scramble(call.seed, b - call.buffers);
  for (long at = low; at < high; at += b->bytes) {
    uint64_t bits = scramble(seed, at);
    char *cell = b->origin + at;
    if (b->kind == ROWS)
      *(char **)cell = row_address(b, at / b->bytes);
    else if (b->kind == FLOATING && b->bytes == 2)
      *(_Float16 *)cell = (_Float16)floating_value(bits);
    else if (b->kind == FLOATING && b->bytes == 4)
      *(float *)cell = (float)floating_value(bits);
    else if (b->kind == FLOATING)
      *(double *)cell = floating_value(bits);
    else
      memcpy(cell, &(uint64_t){integer_value(b, bits)}, b->bytes); // both targets are little-endian
  }
}

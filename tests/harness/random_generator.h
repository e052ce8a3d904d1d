// Shared by the files that generate random kernels.
#pragma once

#include "ast/type.h"
#include "harness/random_kernel.h"
#include "support/number.h"
#include "support/text.h"

// An iterator of some size takes values from 0 up to that size. A dimension of SIZE_ANY, which is
// n + m + 3 long, holds any iterator.
typedef enum { SIZE_N, SIZE_M, SIZE_THREE, SIZE_ANY } Size;

typedef struct {
  Size size;
  int margin; // the extent is that much more than the size
} Dimension;

typedef struct {
  const char *name;
  Type type;
  int rank;
  Dimension dimensions[3];
  bool is_input, is_flat;
  int level; // floats flow freely only to higher levels, so they cannot grow without bound
} RandomArray;

typedef struct {
  const char *name;
  Size size;
} RandomIterator;

typedef struct {
  Arena *arena;
  Random random;
  RandomKernelOptions options;
  Text text;
  int indent, names, loops, branches, statements;
  int budget; // assignments still to make
  bool in_loop;
  // What is in scope.
  LIST(RandomArray) arrays;
  LIST(RandomIterator) iterators;
  StringList counters;
} Generator;

static inline int pick(Generator *g, int count) {
  return (int)random_between(&g->random, 0, count - 1);
}

static inline bool one_in(Generator *g, int count) {
  return pick(g, count) == 0;
}

// Now and then, if the feature is on.
static inline bool tries(Generator *g, unsigned feature, int count) {
  return (g->options.features & feature) && one_in(g, count);
}

#define PICK_ITEM(g, list) ((list).at[pick(g, (list).count)])
#define PICK_WORD(g, ...)                                                                          \
  ((const char *[]){__VA_ARGS__}[pick(g, COUNT_OF(((const char *[]){__VA_ARGS__})))])

const char *random_size_text(Size size);
const char *random_extent_text(Generator *g, Dimension dimension);
// Null if no iterator in scope, and no constant, is sure to be in range.
const char *random_subscript(Generator *g, Dimension dimension);
// An element of some array that can be reached here, which is stored in `chosen`.
const char *random_element(Generator *g, bool is_written, RandomArray *chosen);
const char *random_condition(Generator *g);
// A value to store in, or add to, an element of `target`.
const char *random_value(Generator *g, RandomArray target, bool is_added);

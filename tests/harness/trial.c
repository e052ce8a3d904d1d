#include "harness/trial.h"
#include "program/interpret.h"
#include "support/text.h"

#include <ft/compare.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, BARE_POINTER_BYTES = 256 << 10, MAX_ARRAY_BYTES = 64 << 20 };

typedef struct {
  char *start;
  size_t size;
} Mapping;

static void unmap(void *data) {
  Mapping *mapping = data;
  munmap(mapping->start, mapping->size);
}

static void *guarded(Arena *a, size_t bytes, bool at_start) {
  size_t open = (bytes + PAGE - 1) / PAGE * PAGE;
  Mapping *mapping = MAKE(a, Mapping, NULL, open + 2 * (size_t)PAGE);
  mapping->start = mmap(NULL, mapping->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping->start == MAP_FAILED)
    fail(arena_context(a), FT_NO_MEMORY, "cannot map an array of %zu bytes", bytes);
  arena_defer(a, unmap, mapping);
  mprotect(mapping->start + PAGE, open, PROT_READ | PROT_WRITE);
  return mapping->start + PAGE + (at_start ? 0 : open - bytes);
}

static const char *given_value(const char *sizes, const char *name) {
  size_t length = strlen(name);
  for (const char *at = sizes; at && *at && *at != ';'; at += strcspn(at, " ;"), at += *at == ' ')
    if (strncmp(at, name, length) == 0 && at[length] == '=')
      return at + length + 1;
  return NULL;
}

static int64_t awkward_size(Random *random, int64_t largest) {
  static const int sizes[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  11, 12, 13,
                              15, 16, 17, 23, 31, 32, 33, 37, 63, 64, 65, 67};
  int count = COUNT_OF(sizes);
  while (count > 1 && sizes[count - 1] > largest)
    count--;
  return sizes[random_between(random, 0, count - 1)];
}

static Value random_float(Random *random) {
  return (Value){.f = (double)random_between(random, -8, 8) / 4};
}

static Value scalar_value(Var *var, Random *random, const char *sizes, int64_t largest) {
  const char *given = given_value(sizes, var->name);
  if (type_is_float(var->type))
    return given ? (Value){.f = strtod(given, NULL)} : random_float(random);
  if (given)
    return value_wrap(var->type, strtoll(given, NULL, 10));
  return value_wrap(var->type, var->type == FT_BOOL ? random_between(random, 0, 1)
                                                    : awkward_size(random, largest));
}

static void fill(const Param *param, char *data, size_t bytes, Random *random, int64_t limit) {
  Type type = param->element ? param->element : FT_F32;
  size_t size = ft_type_size(type), count = bytes / size, length = strlen(param->var->name);
  bool sorted = length >= 3 && strcmp(param->var->name + length - 3, "ptr") == 0;
  int64_t running = 0;
  for (size_t i = 0; i < count; i++) {
    Value value = {.i = random_between(random, 0, type == FT_BOOL ? 1 : max64(limit - 1, 0))};
    if (type_is_float(type))
      value = random_float(random);
    else if (sorted)
      value.i = running = min64(running + (i ? random_between(random, 0, 3) : 0), limit);
    value_store(type, data + i * size, value);
  }
}

// Negative if the array cannot be had.
static int64_t array_bytes(Arena *a, const Trial *trial, const Param *param) {
  int64_t bytes =
      param->element ? (int64_t)ft_type_size(param->element) : (int64_t)param->struct_size;
  if (!param->extents.count || !param->extents.at[0] || !bytes)
    return BARE_POINTER_BYTES;
  EACH (extent, param->extents) {
    int64_t n = interpret_expr(arena_context(a), trial->func, trial->args, extent).i;
    if (n < 0 || __builtin_mul_overflow(bytes, n, &bytes) || bytes > MAX_ARRAY_BYTES)
      return -1;
  }
  return bytes;
}

Trial *trial_new(Arena *a, Func *f, Random *random, const char *sizes, int64_t largest) {
  int count = f->params.count;
  Trial *trial =
      MAKE(a, Trial, f, NEW_ARRAY(a, Value, count), .bytes = NEW_ARRAY(a, size_t, count));
  int64_t least = INT64_MAX;
  for (int i = 0; i < count; i++) {
    Var *var = f->params.at[i].var;
    if (var->type != FT_POINTER)
      trial->args[i] = scalar_value(var, random, sizes, largest);
    if (type_is_integer(var->type))
      least = min64(least, trial->args[i].i);
  }
  bool at_start = random_between(random, 0, 3) == 0;
  for (int i = 0; i < count; i++) {
    const Param *param = &f->params.at[i];
    if (param->var->type != FT_POINTER)
      continue;
    int64_t bytes = array_bytes(a, trial, param);
    if (bytes < 0)
      return NULL;
    trial->bytes[i] = bytes;
    trial->args[i].p = guarded(a, bytes, at_start);
    fill(param, trial->args[i].p, bytes, random, least == INT64_MAX ? 4 : least);
  }
  return trial;
}

Trial *trial_with_any_integers(Arena *a, Func *f, Random *random, const char *sizes) {
  Trial *trial = trial_new(a, f, random, sizes, 9);
  for (int i = 0; trial && i < f->params.count; i++) {
    Type type = f->params.at[i].element;
    size_t size = ft_type_size(type);
    bool is_narrow = f->params.at[i].var->type == FT_POINTER && type_is_integer(type) && size <= 2;
    for (size_t at = 0; is_narrow && at < trial->bytes[i]; at += size) {
      Value choices[] = {type_lowest(type), type_highest(type), {.u = random_bits(random)}};
      value_store(type, (char *)trial->args[i].p + at,
                  choices[min64(random_between(random, 0, 5), 2)]);
    }
  }
  return trial;
}

Trial *trial_copy(Arena *a, const Trial *trial) {
  int count = trial->func->params.count;
  Trial *copy = arena_copy(a, trial, 1, sizeof *trial);
  copy->args = arena_copy(a, trial->args, count, sizeof(Value));
  for (int i = 0; i < count; i++) {
    if (trial->func->params.at[i].var->type != FT_POINTER)
      continue;
    copy->args[i].p = guarded(a, trial->bytes[i], (uintptr_t)trial->args[i].p % PAGE == 0);
    memcpy(copy->args[i].p, trial->args[i].p, trial->bytes[i]);
  }
  return copy;
}

static const char *compare_cells(Arena *a, const char *name, Type type, const void *expected,
                                 const void *actual, size_t bytes,
                                 const ft_compare_options *options) {
  ft_difference d;
  if (memcmp(expected, actual, bytes) == 0 ||
      ft_compare(type, expected, actual, bytes / ft_type_size(type), options, &d))
    return NULL;
  return format(a, "%s differs in %zu elements; element %zu is %.17g, not %.17g", name, d.count,
                d.first, d.actual, d.expected);
}

const char *trial_compare(Arena *a, const Trial *expected, const Trial *actual, unsigned fp) {
  Func *f = expected->func;
  ft_compare_options options = {.fp = fp, .length = 4096, .magnitude = 4};
  EACH (param, f->params)
    if (param.element == FT_F32)
      options.rounding = FT_F32;
  for (int i = 0; i < f->params.count; i++) {
    Param param = f->params.at[i];
    const char *problem =
        param.var->type != FT_POINTER
            ? NULL
            : compare_cells(a, param.var->name, param.element ? param.element : FT_F32,
                            expected->args[i].p, actual->args[i].p, expected->bytes[i], &options);
    if (problem)
      return problem;
  }
  Value results[2];
  value_store(f->result, &results[0], expected->result);
  value_store(f->result, &results[1], actual->result);
  return compare_cells(a, "the result", f->result, &results[0], &results[1],
                       ft_type_size(f->result), &options);
}

const char *trial_describe(Arena *a, const Trial *trial) {
  StringList parts = {0};
  for (int i = 0; i < trial->func->params.count; i++) {
    Var *var = trial->func->params.at[i].var;
    if (type_is_float(var->type))
      PUSH(a, parts, format(a, "%s=%g", var->name, trial->args[i].f));
    else if (var->type != FT_POINTER)
      PUSH(a, parts, format(a, "%s=%" PRId64, var->name, trial->args[i].i));
  }
  return join(a, parts, " ");
}

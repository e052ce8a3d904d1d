// Small kernels of operators, for the tests here. tests/python compares them with NumPy and
// PyTorch.
#pragma once

#include "harness/check.h"

#include <string.h>

#define BUILDER                                                                                    \
  __attribute__((cleanup(builder_drop))) ft_context *ctx = ft_context_new();                       \
  ft_builder *b = ft_builder_new(ctx, "subject")

static inline void builder_drop(ft_context **ctx) {
  ft_context_free(*ctx);
}

#define SHAPE(...)                                                                                 \
  (const int64_t[]){__VA_ARGS__}, (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
#define FLOATS(...)                                                                                \
  (const float[]){__VA_ARGS__}, (int)(sizeof((const float[]){__VA_ARGS__}) / sizeof(float))
#define VARS(...)                                                                                  \
  (const ft_var *const[]){__VA_ARGS__},                                                            \
      (int)(sizeof((const ft_var *const[]){__VA_ARGS__}) / sizeof(const ft_var *))
#define INT(value) ft_build_int(b, value)

// A constant array of 1, 2, 3 and so on.
static inline const ft_var *counting(ft_builder *b, const int64_t *shape, int rank) {
  float data[64];
  for (int i = 0; i < 64; i++)
    data[i] = (float)(i + 1);
  return ft_build_table(b, "counting", FT_F32, shape, rank, data);
}

static inline const ft_var *input(ft_builder *b, const char *name, const ft_expr *const *extents,
                                  int rank) {
  return ft_build_array(b, name, FT_F32, extents, rank, FT_ARRAY_CONST | FT_ARRAY_RESTRICT);
}

// Ends the kernel, with a last parameter that gets `value`.
static inline ft_program *finish_with(ft_builder *b, const ft_var *value) {
  const ft_expr *shape[16];
  int rank = ft_var_rank(value);
  for (int d = 0; d < rank; d++)
    shape[d] = ft_build_extent(b, value, d);
  ft_build_label(b, "output");
  ft_ops_assign(b, value, ft_build_array(b, "result", FT_F32, shape, rank, FT_ARRAY_RESTRICT));
  ft_context *ctx = ft_builder_context(b);
  ft_program *program = ft_builder_finish(b);
  cr_assert(program, "%s", ft_error_message(ctx));
  return program;
}

// Interprets a kernel that has no inputs.
static inline void expect_values(ft_builder *b, const ft_var *value, const int64_t *shape, int rank,
                                 const float *expected, int count) {
  cr_assert(value, "%s", ft_error_message(ft_builder_context(b)));
  cr_assert_eq(ft_var_rank(value), rank);
  for (int d = 0; d < rank; d++)
    cr_assert(ft_build_same(b, ft_build_extent(b, value, d), INT(shape[d])), "extent %d", d);
  float result[64];
  ft_program *program = finish_with(b, value);
  cr_assert_eq(ft_interpret(program, (ft_value[]){{.p = result}}, NULL), FT_OK, "%s",
               ft_error_message(ft_program_context(program)));
  ft_difference d;
  cr_assert(ft_compare(FT_F32, expected, result, count, NULL, &d), "element %zu is %g, not %g",
            d.first, d.actual, d.expected);
}

// What the operators compute, against values worked out by hand.
#include "subject.h"

#include <math.h>

#define EXPECT(value, ...)                                                                         \
  do {                                                                                             \
    BUILDER;                                                                                       \
    expect_values(b, value, __VA_ARGS__);                                                          \
  } while (0)
#define COUNTING(...) counting(b, SHAPE(__VA_ARGS__))
#define LIST_OF(...) list_of(b, FLOATS(__VA_ARGS__))

static const ft_var *list_of(ft_builder *b, const float *data, int count) {
  return ft_build_table(b, "list", FT_F32, SHAPE(count), data);
}

static const ft_var *integers(ft_builder *b, const ft_var *x) {
  return ft_ops_cast(b, x, FT_I32, NULL);
}

Test(values, operands_broadcast) {
  EXPECT(ft_ops_multiply(b, COUNTING(2, 1), COUNTING(3), NULL), SHAPE(2, 3),
         FLOATS(1, 2, 3, 2, 4, 6));
  EXPECT(ft_ops_where(b, LIST_OF(0, 1), COUNTING(2, 2), ft_ops_scalar(b, INT(9)), NULL),
         SHAPE(2, 2), FLOATS(9, 2, 9, 4));
}

Test(values, integer_division_is_defined_everywhere) {
#define DIVIDE(how)                                                                                \
  how(b, integers(b, LIST_OF(7, -7, 7, 7)), integers(b, LIST_OF(2, 2, 0, -1)), NULL)
  EXPECT(DIVIDE(ft_ops_floor_divide), SHAPE(4), FLOATS(3, -4, 0, -7));
  EXPECT(DIVIDE(ft_ops_ceil_divide), SHAPE(4), FLOATS(4, -3, 0, -7));
  EXPECT(DIVIDE(ft_ops_trunc_divide), SHAPE(4), FLOATS(3, -3, 0, -7));
  EXPECT(DIVIDE(ft_ops_mod), SHAPE(4), FLOATS(1, 1, 0, 0));
  EXPECT(DIVIDE(ft_ops_fmod), SHAPE(4), FLOATS(1, -1, 0, 0));
  EXPECT(DIVIDE(ft_ops_divide), SHAPE(4), FLOATS(3.5f, -3.5f, INFINITY, -7));
}

Test(values, nan_is_not_passed_over) {
  EXPECT(ft_ops_maximum(b, LIST_OF(NAN, 1, 1), LIST_OF(1, NAN, 2), NULL), SHAPE(3),
         FLOATS(NAN, NAN, 2));
  EXPECT(ft_ops_min(b, LIST_OF(1, NAN, 0), NULL, true, NULL), SHAPE(1), FLOATS(NAN));
  EXPECT(ft_ops_relu(b, LIST_OF(NAN, -1, 2), NULL), SHAPE(3), FLOATS(NAN, 0, 2));
}

Test(values, reductions) {
  EXPECT(ft_ops_sum(b, COUNTING(2, 2, 2), FT_AXES(0, -1), false, NULL), SHAPE(2), FLOATS(14, 22));
  EXPECT(ft_ops_prod(b, COUNTING(2, 2), FT_AXES(0), true, NULL), SHAPE(1, 2), FLOATS(3, 8));
  EXPECT(ft_ops_mean(b, COUNTING(2, 2), NULL, false, NULL), NULL, 0, FLOATS(2.5f));
  EXPECT(ft_ops_all(b, LIST_OF(1, 0), NULL, false, NULL), NULL, 0, FLOATS(0));
  EXPECT(ft_ops_any(b, LIST_OF(0, 0.5f), NULL, false, NULL), NULL, 0, FLOATS(1));
  EXPECT(ft_ops_max(b, ft_ops_zeros(b, FT_F32, FT_EXPRS(INT(0))), NULL, false, NULL), NULL, 0,
         FLOATS(-INFINITY));
}

Test(values, exponentials_do_not_overflow) {
  EXPECT(ft_ops_softmax(b, LIST_OF(1000, 1000, -INFINITY), 0, NULL), SHAPE(3),
         FLOATS(0.5f, 0.5f, 0));
  EXPECT(ft_ops_log_softmax(b, LIST_OF(1000, 0), 0, NULL), SHAPE(2), FLOATS(0, -1000));
  EXPECT(ft_ops_logsumexp(b, LIST_OF(1000, 1000), NULL, false, NULL), NULL, 0, FLOATS(1000.6931f));
  EXPECT(ft_ops_sigmoid(b, LIST_OF(-1000, 0, 1000), NULL), SHAPE(3), FLOATS(0, 0.5f, 1));
}

Test(values, contractions) {
  EXPECT(ft_ops_matmul(b, COUNTING(2, 1, 2), COUNTING(2, 2), NULL), SHAPE(2, 1, 2),
         FLOATS(7, 10, 15, 22));
  EXPECT(ft_ops_matmul(b, COUNTING(3), COUNTING(3), NULL), NULL, 0, FLOATS(14));
  EXPECT(ft_ops_gemm(b, COUNTING(2, 2), COUNTING(2, 2), COUNTING(2),
                     &(ft_gemm_options){.transpose_x = true, .alpha = INT(2)}, NULL),
         SHAPE(2, 2), FLOATS(21, 30, 29, 42));
  EXPECT(ft_ops_einsum(b, "ii", VARS(COUNTING(3, 3)), NULL), NULL, 0, FLOATS(15));
  EXPECT(ft_ops_einsum(b, "...i, i -> i...", VARS(COUNTING(2, 2), COUNTING(2)), NULL), SHAPE(2, 2),
         FLOATS(1, 3, 4, 8));
}

Test(values, windows) {
  EXPECT(ft_ops_conv(b, COUNTING(1, 1, 4), COUNTING(1, 1, 3), COUNTING(1),
                     &(ft_window_options){.padding = FT_PAD_SAME_UPPER}, NULL),
         SHAPE(1, 1, 4), FLOATS(9, 15, 21, 12));
  EXPECT(ft_ops_conv(b, COUNTING(1, 2, 2), COUNTING(2, 1, 2), NULL,
                     &(ft_window_options){.groups = 2}, NULL),
         SHAPE(1, 2, 1), FLOATS(5, 25));
  EXPECT(ft_ops_max_pool(b, COUNTING(1, 1, 2, 5), (int64_t[]){2, 2}, NULL, NULL), SHAPE(1, 1, 1, 2),
         FLOATS(7, 9));
  EXPECT(ft_ops_global_avg_pool(b, COUNTING(1, 2, 3), NULL), SHAPE(1, 2), FLOATS(2, 5));
}

Test(values, layouts) {
  EXPECT(ft_ops_reshape(b, COUNTING(2, 3), FT_EXPRS(INT(-1), INT(2)), NULL), SHAPE(3, 2),
         FLOATS(1, 2, 3, 4, 5, 6));
  EXPECT(ft_ops_flatten(b, COUNTING(1, 2, 2), 1, -1, NULL), SHAPE(1, 4), FLOATS(1, 2, 3, 4));
  EXPECT(ft_ops_squeeze(b, COUNTING(1, 2, 1), NULL, NULL), SHAPE(2), FLOATS(1, 2));
  EXPECT(ft_ops_unsqueeze(b, COUNTING(2), FT_AXES(0, -1), NULL), SHAPE(1, 2, 1), FLOATS(1, 2));
  EXPECT(ft_ops_expand(b, COUNTING(2, 1), FT_EXPRS(INT(-1), INT(2)), NULL), SHAPE(2, 2),
         FLOATS(1, 1, 2, 2));
  EXPECT(ft_ops_transpose(b, COUNTING(2, 3), NULL, NULL), SHAPE(3, 2), FLOATS(1, 4, 2, 5, 3, 6));
  EXPECT(ft_ops_concat(b, VARS(COUNTING(2, 1), COUNTING(2, 2)), 1, NULL), SHAPE(2, 3),
         FLOATS(1, 1, 2, 2, 3, 4));
  EXPECT(ft_ops_stack(b, VARS(COUNTING(2), ft_ops_ones(b, FT_F32, FT_EXPRS(INT(2)))), -1, NULL),
         SHAPE(2, 2), FLOATS(1, 1, 2, 1));
}

static const ft_var *squared_in_place(ft_builder *b) {
  const ft_var *x = ft_ops_assign(b, COUNTING(2, 2), NULL);
  return ft_ops_matmul(b, x, x, x);
}

static const ft_var *less_its_first_row(ft_builder *b) {
  const ft_var *x = ft_ops_assign(b, COUNTING(2, 2), NULL);
  return ft_ops_subtract(b, x, ft_build_slice(b, x, FT_EXPRS(INT(0))), x);
}

Test(values, the_destination_may_share_memory_with_an_operand) {
  EXPECT(squared_in_place(b), SHAPE(2, 2), FLOATS(7, 10, 15, 22));
  EXPECT(less_its_first_row(b), SHAPE(2, 2), FLOATS(0, 0, 2, 2));
}

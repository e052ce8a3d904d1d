#include "subject.h"

#define REFUSED(value, words)                                                                      \
  do {                                                                                             \
    BUILDER;                                                                                       \
    cr_expect_null(value);                                                                         \
    cr_expect_null(ft_builder_finish(b));                                                          \
    cr_expect(strstr(ft_error_message(ctx), words), "%s", ft_error_message(ctx));                  \
  } while (0)
#define OF(...) counting(b, SHAPE(__VA_ARGS__))

Test(refusals, a_mismatch_names_both_shapes) {
  REFUSED(ft_ops_add(b, OF(2, 3), OF(4), NULL), "add: the shapes (2, 3) and (4) do not broadcast");
  REFUSED(ft_ops_matmul(b, OF(2, 3), OF(2, 3), NULL),
          "matmul: the shapes (2, 3) and (2, 3) differ");
  REFUSED(ft_ops_gemm(b, OF(2), OF(2, 3), NULL, NULL, NULL), "(2) and (2, 3)");
  REFUSED(ft_ops_reshape(b, OF(2, 3), FT_EXPRS(INT(-1), INT(4)), NULL), "(2, 3) and (-1, 4)");
  REFUSED(ft_ops_concat(b, VARS(OF(2, 3), OF(2, 4)), 0, NULL), "(2, 3) and (2, 4)");
  REFUSED(ft_ops_stack(b, VARS(OF(2, 3), OF(2)), 0, NULL), "(2, 3) and (2)");
  REFUSED(ft_ops_expand(b, OF(2), FT_EXPRS(INT(3)), NULL), "(2) and (3)");
  REFUSED(ft_ops_conv(b, OF(1, 2, 4), OF(1, 3, 2), NULL, NULL, NULL), "(1, 2, 4) and (1, 3, 2)");
  REFUSED(ft_ops_max_pool(b, OF(1, 1, 2), (int64_t[]){3}, NULL, NULL), "(1, 1, 2) and (3)");
  REFUSED(ft_ops_sum(b, OF(2, 3), FT_AXES(0), false, ft_ops_ones(b, FT_F32, FT_EXPRS(INT(2)))),
          "(3) and (2)");
}

Test(refusals, bad_axes_and_settings) {
  REFUSED(ft_ops_sum(b, OF(2), FT_AXES(1), false, NULL), "no axis 1");
  REFUSED(ft_ops_max(b, OF(2, 2), FT_AXES(1, -1), true, NULL), "given twice");
  REFUSED(ft_ops_softmax(b, ft_ops_scalar(b, INT(1)), 0, NULL), "no axis 0");
  REFUSED(ft_ops_transpose(b, OF(2, 2), FT_AXES(0), NULL), "each of the 2 axes");
  REFUSED(ft_ops_reshape(b, OF(4), FT_EXPRS(INT(-1), INT(-1)), NULL), "only one");
  REFUSED(ft_ops_reshape(b, OF(4), FT_EXPRS(INT(-2), INT(-2)), NULL), "negative");
  REFUSED(ft_ops_conv(b, OF(1, 1, 4), OF(1, 1, 2), NULL,
                      &(ft_window_options){.strides = (int64_t[]){0}}, NULL),
          "stride");
  REFUSED(ft_ops_max_pool(b, OF(1, 1, 2), NULL, NULL, NULL), "window");
}

Test(refusals, bad_equations) {
  REFUSED(ft_ops_einsum(b, "ij", VARS(OF(2)), NULL), "2 indices");
  REFUSED(ft_ops_einsum(b, "i", VARS(OF(2), OF(2)), NULL), "no term for operand 2");
  REFUSED(ft_ops_einsum(b, "i,j", VARS(OF(2)), NULL), "cannot go on");
  REFUSED(ft_ops_einsum(b, "i->k", VARS(OF(2)), NULL), "`k`");
  REFUSED(ft_ops_einsum(b, "ii", VARS(OF(2, 3)), NULL), "diagonal");
}

Test(refusals, null_operands) {
  REFUSED(ft_ops_add(b, NULL, OF(2), NULL), "null");
  REFUSED(ft_ops_mean(b, NULL, NULL, false, NULL), "null");
  REFUSED(ft_ops_gemm(b, NULL, NULL, NULL, NULL, NULL), "null");
  REFUSED(ft_ops_flatten(b, NULL, 0, 0, NULL), "null");
  REFUSED(ft_ops_concat(b, NULL, 0, 0, NULL), "no operands");
  cr_expect_null(ft_ops_softmax(NULL, NULL, 0, NULL));
}

Test(refusals, sizes_that_may_differ_are_tested_in_each_call) {
  BUILDER;
  const ft_var *x = input(b, "x", FT_EXPRS(ft_build_scalar(b, "m", FT_I64)));
  const ft_var *y = input(b, "y", FT_EXPRS(ft_build_scalar(b, "n", FT_I64)));
  ft_program *program = finish_with(b, ft_ops_sum(b, ft_ops_add(b, x, y, NULL), NULL, false, NULL));
  ft_kernel *kernel = ft_compile(program, NULL);
  ft_call *call = ft_call_new(program);
  cr_expect(ft_call_is_input_size(call, 0) && !ft_call_is_input_size(call, 1));

  float data[] = {1, 2, 3};
  int64_t lengths[] = {0, 1, 2, 3};
  DLTensor one = ft_tensor_view(FT_F32, data, 1, &lengths[1]);
  DLTensor two = ft_tensor_view(FT_F32, data, 1, &lengths[2]);
  DLTensor three = ft_tensor_view(FT_F32, data, 1, &lengths[3]);
  ft_call_set(call, "x", ft_arg_tensor(&one));
  ft_call_set(call, "y", ft_arg_tensor(&three));
  cr_assert_eq(ft_call_run(call, kernel, NULL), FT_OK);
  cr_expect_eq(ft_call_tensor(call, 4)->ndim, 0);
  cr_expect_eq(*(float *)ft_call_value(call, 4).p, 9);

  ft_call_set(call, "x", ft_arg_tensor(&two));
  cr_expect_eq(ft_call_run(call, kernel, NULL), FT_ASSERTION);
  cr_expect_str_eq(ft_error_reason(ft_call_context(call)),
                   "add: the shapes (m) and (n) do not broadcast, where m = 2, n = 3");
  ft_call_free(call);
}

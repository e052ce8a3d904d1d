// Operators are ordinary loops to the selectors and the steps.
#include "subject.h"

// softmax(relu(x @ w + bias)), with a label on each call.
static ft_program *layer(ft_builder *b) {
  const ft_expr *m = ft_build_scalar(b, "m", FT_I64), *k = ft_build_scalar(b, "k", FT_I64);
  const ft_expr *n = ft_build_scalar(b, "n", FT_I64);
  const ft_var *x = input(b, "x", FT_EXPRS(m, k)), *w = input(b, "w", FT_EXPRS(k, n));
  const ft_var *bias = input(b, "bias", FT_EXPRS(n));
  ft_build_label(b, "product");
  const ft_var *y = ft_ops_matmul(b, x, w, NULL);
  ft_build_label(b, "biased");
  y = ft_ops_add(b, y, bias, NULL);
  ft_build_label(b, "active");
  y = ft_ops_relu(b, y, NULL);
  ft_build_label(b, "chances");
  return finish_with(b, ft_ops_softmax(b, y, -1, NULL));
}

static void check_scheduled(ft_program *program, const char *script, const char *sizes) {
  ft_schedule *s = ft_schedule_new(program, NULL);
  cr_assert_eq(ft_apply_script(s, script, NULL), FT_OK, "%s", ft_schedule_message(s));
  check_program(ft_schedule_program(s), sizes);
}

Test(schedules, selectors_reach_into_calls) {
  BUILDER;
  ft_program *program = layer(b);
  cr_expect_eq(ft_program_find_all(program, "<For><~product", NULL, 0), 3);
  cr_expect_eq(ft_program_find_all(program, "L1", NULL, 0), 4);
  cr_expect_str_eq(ft_match_variable(ft_program_find(program, "<ReduceTo><-Rmax<~chances")),
                   "most");
}

Test(schedules, loops_fuse_across_operators) {
  BUILDER;
  check_scheduled(layer(b),
                  "inline(add_result)\n"
                  "rows = fuse(L0<~product, L0<~active)\n"
                  "all = fuse(rows, L0<~chances)\n"
                  "parallelize(all)\n"
                  "vectorize(Rsum)\n",
                  "m=5 k=7 n=19");
}

Test(schedules, automatic) {
  BUILDER;
  check_scheduled(layer(b), "auto_schedule()", "m=13 k=7 n=67");
}

Test(schedules, windows_and_reshapes_at_any_size) {
  BUILDER;
  const ft_expr *n = ft_build_scalar(b, "n", FT_I64), *h = ft_build_scalar(b, "h", FT_I64);
  const ft_var *x = input(b, "x", FT_EXPRS(INT(2), INT(2), h, n));
  const ft_var *w = input(b, "w", FT_EXPRS(INT(3), INT(2), INT(3), INT(2)));
  ft_window_options same = {.padding = FT_PAD_SAME_LOWER};
  const ft_var *y = ft_ops_conv(b, x, w, NULL, &same, NULL);
  y = ft_ops_max_pool(b, y, (int64_t[]){2, 2}, &same, NULL);
  check_program(finish_with(b, ft_ops_reshape(b, y, FT_EXPRS(INT(-1), INT(2)), NULL)), "n=7 h=4");
}

// Calls and schedules under which a derivative would be wrong in silence.
#include "autodiff/differences.h"

#include <string.h>

static ft_context *ctx;

static void start(void) {
  ctx = ft_context_new();
}

static void finish(void) {
  ft_context_free(ctx);
}

TestSuite(grad_traps, .init = start, .fini = finish);

static ft_kernel *compiled(ft_program *program, const char *script) {
  ft_kernel *kernel = ft_compile(program, &(ft_options){.script = script});
  cr_assert(kernel, "%s", ft_error_message(ctx));
  return kernel;
}

static void expect_overlap(const ft_kernel *kernel, const ft_value *args) {
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(kernel, args, &outcome), FT_ASSERTION);
  cr_assert(strstr(outcome.reason, "overlaps"), "%s", outcome.reason);
}

Test(grad_traps, arguments_that_overlap_are_refused) {
  const char *source = SOURCE(void f(int n, const double a[n], const double b[n], double y[n]) {
    for (int i = 0; i < n; i++)
      y[i] = a[i] * b[i];
  });
  ft_gradient *g = gradient_of(ctx, source, NULL);
  for (int k = 0; k < 2; k++) {
    const char *script = k ? "auto_schedule()" : NULL;
    ft_kernel *forward = compiled(ft_gradient_forward(g), script);
    ft_kernel *backward = compiled(ft_gradient_backward(g), script);
    double x[4] = {3, 4}, d[6] = {0, 0, 0, 0, 1, 1};
    ft_value args[] = {{.i = 2}, {.p = x},     {.p = x},    {.p = x + 2},
                       {.p = d}, {.p = d + 2}, {.p = d + 4}};
    cr_assert_eq(ft_kernel_call(forward, args, NULL), FT_OK);
    cr_assert_eq(ft_kernel_call(backward, args, NULL), FT_OK);
    cr_assert(x[3] == 16 && d[0] == 3 && d[3] == 4);

    args[5].p = d;
    expect_overlap(backward, args);
    for (int shift = 0; shift < 2; shift++) {
      args[3].p = x + shift;
      expect_overlap(forward, args);
      expect_overlap(compiled(ft_tangent(parsed(ctx, source), NULL), script), args);
    }
    cr_assert(x[0] == 3 && x[1] == 4);
    args[0].i = 0;
    cr_assert_eq(ft_kernel_call(backward, args, NULL), FT_OK);
  }
}

Test(grad_traps, bare_pointers_may_interleave) {
  const char *source = SOURCE(void f(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++)
      y[2 * i] = x[2 * i] * x[2 * i];
  });
  ft_kernel *forward = compiled(ft_gradient_forward(gradient_of(ctx, source, NULL)), NULL);
  double x[] = {3, 0, 4, 0};
  cr_assert_eq(ft_kernel_call(forward, (ft_value[]){{.i = 2}, {.p = x}, {.p = x + 1}}, NULL),
               FT_OK);
  cr_assert_eq(x[3], 16);
  expect_overlap(forward, (ft_value[]){{.i = 2}, {.p = x}, {.p = x}});
}

Test(grad_traps, but_not_where_they_leave_no_gaps) {
  const char *source = SOURCE(void f(int n, int ld, const double *x, double *y) {
    for (int i = 0; i < 2; i++)
      for (int j = 0; j < n; j++) y[i * ld + j] = x[i * ld + j] * x[i * ld + j];
  });
  ft_kernel *forward = compiled(ft_gradient_forward(gradient_of(ctx, source, NULL)), NULL);
  double x[8] = {0};
  cr_assert_eq(
      ft_kernel_call(forward, (ft_value[]){{.i = 2}, {.i = 4}, {.p = x}, {.p = x + 2}}, NULL),
      FT_OK);
  expect_overlap(forward, (ft_value[]){{.i = 2}, {.i = 2}, {.p = x}, {.p = x + 1}});
  source = SOURCE(void f(int n, const double *x, double *y) {
    for (int i = n - 1; i >= 0; i--) y[i] = x[i] * x[i];
  });
  forward = compiled(ft_gradient_forward(gradient_of(ctx, source, NULL)), NULL);
  expect_overlap(forward, (ft_value[]){{.i = 3}, {.p = x}, {.p = x + 1}});
}

Test(grad_traps, a_checked_call_refuses_overlap_wherever_data_leads) {
  const char *source =
      SOURCE(void f(const int at[1], const double x[2], double y[2]) { y[0] = x[at[0]] * x[at[0]];
  });
  ft_program *forward = ft_gradient_forward(gradient_of(ctx, source, NULL));
  DLTensor at = ft_tensor_view(FT_I32, (int[]){0}, 1, (int64_t[]){1});
  DLTensor x = ft_tensor_view(FT_F64, (double[]){3, 4}, 1, (int64_t[]){2});
  ft_call *call = ft_call_new(forward);
  ft_call_set(call, "at", ft_arg_tensor(&at));
  ft_call_set(call, "x", ft_arg_tensor(&x));
  ft_call_set(call, "y", ft_arg_tensor(&x));
  cr_assert_eq(ft_call_run(call, compiled(forward, NULL), NULL), FT_INVALID);
  cr_assert(strstr(ft_error_message(ft_call_context(call)), "`y` is written and overlaps `x`"));
  ft_call_free(call);
}

enum { LENGTH = 64 };

// The sum is 1e16 in the order written, and more in any order that adds some of the ones first.
static void expect_gradient_of_sum(const char *source, const char *forward_script) {
  ft_gradient *g = gradient_of(ctx, source, NULL);
  double x[LENGTH] = {1e16}, d_x[LENGTH] = {0}, top[1], d_top[1] = {0}, tapes[2][LENGTH];
  for (int j = 1; j < LENGTH; j++)
    x[j] = 1;
  ft_value args[8] = {{.p = (int[]){1}}, {.p = x}, {.p = top}, {.p = tapes[0]}, {.p = tapes[1]}};
  cr_assert_leq(ft_gradient_tape_count(g), 2);
  args[ft_gradient_param(g, "x")].p = d_x;
  args[ft_gradient_param(g, "top")].p = d_top;
  args[ft_gradient_param(g, "return")].f = 1;
  cr_assert_eq(ft_kernel_call(compiled(ft_gradient_forward(g), forward_script), args, NULL), FT_OK);
  run(ft_gradient_backward(g), args);
  cr_assert(d_x[0] == 1 && d_x[LENGTH - 1] == 1, "%s", source);
}

#define SUM_THEN(rows, ...)                                                                        \
  "double f(const int rows[1], const double x[64], double top[1]) {"                               \
  "  double y = 0;"                                                                                \
  "  for (int i = 0; i < " rows "; i++) {"                                                         \
  "    double s = 0;"                                                                              \
  "    Sum: for (int j = 0; j < 64; j++) s += x[j];" #__VA_ARGS__ "  }"                            \
  "  return y;"                                                                                    \
  "}"

Test(grad_traps, a_decision_on_a_sum_is_that_of_the_forward_pass) {
  expect_gradient_of_sum(SUM_THEN("1", top[i] = s; if (s == top[i]) y += s;), "vectorize(Sum)");
  expect_gradient_of_sum(SUM_THEN("1", top[i] = 0; y += s > 1e16 ? s : 0.5 * s;), "vectorize(Sum)");
  expect_gradient_of_sum(SUM_THEN("1", top[i] = 0; y += s * ((long)(s - 1e16) > 0);),
                         "vectorize(Sum)");
}

Test(grad_traps, without_a_tape_for_it_the_sum_keeps_its_order) {
  const char *source = SUM_THEN("rows[0]", top[i] = s; if (s == top[i]) y += s;);
  expect_gradient_of_sum(source, "auto_schedule()");
  ft_program *forward = ft_gradient_forward(gradient_of(ctx, source, NULL));
  cr_assert_null(ft_compile(forward, &(ft_options){.script = "vectorize(Sum)"}));
}

Test(grad_traps, taped_decisions_keep_their_guards) {
  CHECK_GRADIENT(SOURCE(void f(int n, int m, const double x[n][m], double y[n]) {
    for (int i = 0; i < n; i++) {
      double s = 0, h[2] = {0};
      for (int j = 0; j < m; j++)
        s += x[i][j];
      h[s > 0] = i > 0 && s > x[i - 1][0] ? s * s : floor(s) * s;
      if (i + 1 < n && (s < x[i + 1][0] || s > 1))
        s = sin(s);
      y[i] = h[0] + 2 * h[1] + (s > 0.1 ? s : -s * s);
    }
  }), "n=6 m=3; n=1 m=1; n=0 m=1", .compiled = true);
}

Test(grad_traps, a_corner_needs_no_tape) {
  const char *source = SUM_THEN("1", top[i] = s > 0 ? s : 0; y += 0 > s ? 0.1 * s : s;);
  cr_assert_eq(ft_gradient_tape_count(gradient_of(ctx, source, NULL)), 0);
}

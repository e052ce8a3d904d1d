// Signatures, tapes, labels, known values and refusals.
#include "ast/func.h"
#include "autodiff/differences.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static ft_context *ctx;

static void start(void) {
  ctx = ft_context_new();
}

static void finish(void) {
  ft_context_free(ctx);
}

TestSuite(grad, .init = start, .fini = finish);

static const char *signature(const ft_program *program) {
  static char text[512];
  size_t length = 0;
  for (int i = 0; i < ft_program_param_count(program); i++)
    length += snprintf(text + length, sizeof text - length, "%s%s", i ? " " : "",
                       ft_program_param_name(program, i));
  return text;
}

static const char *backward_signature(const char *source, ft_grad_options options) {
  return signature(ft_gradient_backward(gradient_of(ctx, source, &options)));
}

static const char *backward_text(const char *source) {
  return ft_program_text(ft_gradient_backward(gradient_of(ctx, source, NULL)));
}

#define REFUSED(status, words, result)                                                             \
  do {                                                                                             \
    cr_assert_null(result);                                                                        \
    cr_assert_eq(ft_error_status(ctx), status, "%s", ft_error_message(ctx));                       \
    cr_assert(strstr(ft_error_message(ctx), words), "%s", ft_error_message(ctx));                  \
  } while (0)

// Runs both programs of a kernel `double f(const double x[3])`, with a weight of 1.
static void expect_gradient(const char *source, const double x[3], const double expected[3]) {
  for (ft_tape_mode mode = 0; mode <= FT_TAPE_NOTHING; mode++) {
    ft_gradient *g = gradient_of(ctx, source, &(ft_grad_options){.tape = mode});
    double tapes[8][9], d_x[3] = {0};
    ft_value args[11] = {{.p = (void *)x}};
    cr_assert_leq(ft_gradient_tape_count(g), 8);
    for (int i = 0; i < ft_gradient_tape_count(g); i++)
      args[1 + i].p = tapes[i];
    args[ft_gradient_param(g, "x")].p = d_x;
    args[ft_gradient_param(g, "return")].f = 1;
    run(ft_gradient_forward(g), args);
    run(ft_gradient_backward(g), args);
    for (int i = 0; i < 3; i++)
      cr_assert_eq(d_x[i], expected[i], "mode %d: d_x[%d] is %g in %s", mode, i, d_x[i], source);
    ft_gradient_free(g);
  }
}

#define EXPECT_GRADIENT(x, expected, ...)                                                          \
  expect_gradient("double f(const double x[3]) {" #__VA_ARGS__ "}", (double[]){ROW x},             \
                  (double[]){ROW expected})
#define ROW(...) __VA_ARGS__

Test(grad, a_maximum_of_temporaries) {
  EXPECT_GRADIENT((1, 3, 2), (0, 6, 0), double y = -INFINITY; for (int i = 0; i < 3; i++) {
    double t = x[i] * x[i];
    y = fmax(y, t);
  } return y;);
}

Test(grad, a_tie_goes_to_a_constant_or_else_to_the_first) {
  EXPECT_GRADIENT((1, 3, 3), (0, 1, 0), double y = x[0];
                  for (int i = 0; i < 3; i++) y = fmax(y, x[i]); return y;);
  EXPECT_GRADIENT((3, 3, 3), (1, 0, 0), double y = x[0];
                  for (int i = 1; i < 3; i++) if (x[i] < y) y = x[i]; return y;);
  EXPECT_GRADIENT((0, 0, 0), (0, 0, 0), return fmax(x[0], 0) + fmax(0, x[1]) + fabs(x[2]););
  EXPECT_GRADIENT((NAN, 2, 1), (0, 1, 0), double y = x[0];
                  for (int i = 1; i < 3; i++) y = fmax(y, x[i]); return y;);
}

Test(grad, edges_give_no_nan) {
  EXPECT_GRADIENT((2, 0, 5), (0, 10, 0), double y = 1; for (int i = 0; i < 3; i++) y *= x[i];
                  return y;);
  EXPECT_GRADIENT((-1, 0, -1000), (0, 0, 0),
                  return (x[0] > 0 ? sqrt(x[0]) : 0) + fmax(sqrt(x[1]), 1) + ft_sigmoid(x[2]););
  EXPECT_GRADIENT((0, 2, 0), (0, 0, 0), return pow(x[0], x[1]) + hypot(x[0], x[2]) + pow(x[2], 0););
}

static const char layers[] = SOURCE(void f(int n, const float x[n][8], float d_x, float y[n]) {
  float hidden[n];
  First: for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < 8; j++)
      Add: sum += x[i][j] * d_x;
    Keep: hidden[i] = sinf(sum);
  }
  for (int i = 0; i < n; i++)
    y[i] = hidden[i] * hidden[n - 1 - i];
});

Test(grad, tape_modes_and_overrides) {
#define SIGNATURE(expected, ...)                                                                   \
  cr_assert_str_eq(backward_signature(layers, (ft_grad_options){NAMES("x"), __VA_ARGS__}),         \
                   "n x d_x y " expected "d_x_2 d_y")
  SIGNATURE("hidden_tape ", .tape = FT_TAPE_NO_REUSE_ONLY);
  SIGNATURE("hidden_tape sum_tape ", .tape = FT_TAPE_ALL);
  SIGNATURE("", .tape = FT_TAPE_NOTHING);
  SIGNATURE("sum_tape ", .tape = FT_TAPE_NOTHING, .always_tape = NAMES("sum"));
  SIGNATURE("sum_tape ", .tape = FT_TAPE_ALL, .never_tape = NAMES("hidden"));
  SIGNATURE("hidden_tape ", .tape = FT_TAPE_ALL, .never_tape = NAMES("<VarDef><-First"));
}

Test(grad, an_argument_in_place_is_taped_once_or_at_each_step) {
  const char *source = SOURCE(void f(int steps, int n, double a[n]) {
    for (int t = 0; t < steps; t++)
      for (int i = 0; i < n; i++)
        a[i] = sin(a[i]);
  });
  cr_assert_str_eq(backward_signature(source, (ft_grad_options){0}), "steps n a a_old_tape d_a");
  cr_assert_str_eq(backward_signature(source, (ft_grad_options){.tape = FT_TAPE_NOTHING}),
                   "steps n a a_entry d_a");
}

// The backward program is given another `w`, as if it had rounded the product the other way.
Test(grad, a_branch_that_fills_a_tape_is_decided_once) {
  ft_gradient *g = gradient_of(ctx, SOURCE(void f(double w, double a[1]) {
    if (w * 3 > 1)
      a[0] = a[0] * a[0];
  }), &(ft_grad_options){NAMES("a")});
  cr_assert_eq(ft_gradient_tape_count(g), 2);
  double a = 5, tapes[] = {NAN, NAN}, d_a = 1;
  ft_value args[] = {{.f = 0.3}, {.p = &a}, {.p = tapes}, {.p = tapes + 1}, {.p = &d_a}};
  run(ft_gradient_forward(g), args);
  args[0].f = 0.4;
  run(ft_gradient_backward(g), args);
  cr_assert_eq(d_a, 1);
}

Test(grad, roles) {
  ft_gradient *g = gradient_of(ctx, SOURCE(double f(int n, double w, const double x[n], double y[n], double z[n]) {
    for (int i = 0; i < n; i++) {
      y[i] = w * x[i];
      z[i] += y[i];
    }
    return w;
  }), NULL);
  ft_program *backward = ft_gradient_backward(g);
  cr_assert_str_eq(ft_program_name(backward), "f_backward");
  cr_assert_str_eq(signature(backward), "n w x y z d_w d_x d_y d_z d_return");
  cr_assert(ft_gradient_is_input(g, "w") && !ft_gradient_is_output(g, "x"));
  cr_assert(ft_gradient_is_output(g, "y") && !ft_gradient_is_input(g, "y"));
  cr_assert(ft_gradient_is_output(g, "z") && ft_gradient_is_input(g, "z"));
  cr_assert_eq(ft_gradient_param(g, "n"), -1);
  cr_assert_eq(ft_gradient_param(g, "return"), 9);
  cr_assert_not(ft_program_param_is_written(backward, ft_gradient_param(g, "z")));
  cr_assert_not(ft_program_param_is_read(backward, 3));
}

Test(grad, labels_select_and_schedule) {
  ft_gradient *g = gradient_of(ctx, layers, NULL);
  const char *scripts[] = {"parallelize(First)\nvectorize(<For>->$tape{Keep})",
                           "parallelize($grad{First})\nvectorize(<For>->$recompute{Add})"};
  ft_program *programs[] = {ft_gradient_forward(g), ft_gradient_backward(g)};
  for (int i = 0; i < 2; i++) {
    ft_schedule *s = ft_schedule_new(programs[i], NULL);
    ft_apply_script(s, scripts[i], NULL);
    ft_program *scheduled = ft_schedule_program(s);
    cr_assert(scheduled, "%s", ft_error_message(ctx));
    check_program(scheduled, "n=9");
  }
}

Test(grad, a_product_gives_two_plain_products) {
  const char *text = backward_text(SOURCE(void f(int n, const float *a, const float *b, float *c) {
    int i, j, k;
    float sum;
    for (i = 0; i < n; i++)
      for (j = 0; j < n; j++) {
        sum = 0;
        for (k = 0; k < n; k++)
          sum += a[i * n + k] * b[k * n + j];
        c[i * n + j] = sum;
      }
  }));
  cr_assert(!strstr(text, "--") && !strstr(text, "_tape") && !strstr(text, "recompute"), "%s",
            text);
  cr_assert(strstr(text, "const float *restrict d_c"), "%s", text);
}

Test(grad, a_recurrent_state_is_saved_once_a_step) {
  const char *text = backward_text(SOURCE(void f(int steps, int n, const float w[n][n], float h[n]) {
    for (int t = 0; t < steps; t++) {
      float next[n];
      for (int i = 0; i < n; i++) {
        next[i] = 0;
        for (int j = 0; j < n; j++)
          next[i] += w[i][j] * h[j];
      }
      for (int i = 0; i < n; i++)
        h[i] = next[i];
    }
  }));
  cr_assert(strstr(text, "h_old_tape[restrict ft_max((int64_t)steps, 0)][n],"), "%s", text);
}

Test(grad, jacobians) {
  ft_program *program = parsed(ctx, SOURCE(double f(int n, double w, const double x[n], double y[2]) {
    for (int i = 0; i < n; i++) {
      y[0] *= x[i];
      y[1] += w * x[i] * x[i];
    }
    return y[0] * w;
  }));
  const struct {
    const char *output, *input;
    double expected[6];
  } cases[] = {{"y", "x", {30, 20, 12, 2, 3, 5}},
               {"y", "y", {30, 0, 0, 1}},
               {"y", "w", {0, 38}},
               {"return", "x", {15, 10, 6}},
               {"return", "w", {60}}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    double x[] = {2, 3, 5}, y[] = {2, 7}, jacobian[6] = {0};
    ft_program *j = ft_jacobian(program, cases[i].output, cases[i].input, NULL);
    cr_assert(j, "%s", ft_error_message(ctx));
    run(j, (ft_value[]){{.i = 3}, {.f = 0.5}, {.p = x}, {.p = y}, {.p = jacobian}});
    for (int k = 0; k < 6; k++)
      cr_assert_eq(jacobian[k], cases[i].expected[k], "case %d, cell %d: %g", i, k, jacobian[k]);
    cr_assert(y[0] == 2 && y[1] == 7);
    ft_program_free(j);
  }
  REFUSED(
      FT_INVALID, "declared extents",
      ft_jacobian(parsed(ctx, "double f(const double *x) { return *x; }"), "return", "x", NULL));
}

Test(grad, bad_requests) {
  ft_program *program = parsed(ctx, layers);
#define BAD(status, words, ...)                                                                    \
  REFUSED(status, words, ft_grad(program, &(ft_grad_options){__VA_ARGS__}))
  BAD(FT_INVALID, "no parameter `d_z`", .inputs = NAMES("d_z"));
  BAD(FT_INVALID, "not of a floating-point type", .inputs = NAMES("n"));
  BAD(FT_INVALID, "does not write it", .outputs = NAMES("x"));
  BAD(FT_INVALID, "returns no floating-point", .outputs = NAMES("return"));
  BAD(FT_INVALID, "not a tape mode", .tape = 7);
  BAD(FT_INVALID, "always and never", .always_tape = NAMES("sum"), .never_tape = NAMES("sum"));
  BAD(FT_INVALID, "rule_count", .rule_count = 1);
  program = parsed(ctx, SOURCE(void f(int n, const int ptr[n + 1], const float *x, float y[n]) {
    for (int i = 0; i < n; i++)
      for (int k = ptr[i]; k < ptr[i + 1]; k++) {
        float t = x[k] + 1;
        y[i] += t * t;
      }
  }));
  BAD(FT_UNSUPPORTED, "`t` cannot be taped", .always_tape = NAMES("t"));
  program = parsed(ctx, "void f(int *count) { ++*count; }");
  BAD(FT_INVALID, "no floating-point input", 0);
  cr_assert_null(ft_grad(NULL, NULL));
}

Test(grad, outlives_its_program) {
  ft_program *program = parsed(ctx, layers);
  ft_gradient *g = ft_grad(program, NULL);
  ft_program_free(program);
  ft_schedule *s = ft_schedule_new(ft_gradient_backward(g), NULL);
  ft_gradient_free(g);
  check_program(ft_schedule_program(s), "n=3");
}

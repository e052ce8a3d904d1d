// Outside functions, and derivatives that the user wrote.
#include "autodiff/differences.h"

#include <math.h>
#include <string.h>

static ft_context *ctx;
static int draws;

static double wave(double x, double rate) {
  return sin(rate * x);
}

static double norm(const double *x, int n) {
  return n ? hypot(x[0], norm(x + 1, n - 1)) : 0;
}

static double draw(void) {
  return ++draws;
}

static void start(void) {
  ctx = ft_context_new();
  ft_register_function(ctx, "wave", (void (*)(void))wave, true);
  ft_register_function(ctx, "slow_wave", (void (*)(void))wave, false);
  ft_register_function(ctx, "norm", (void (*)(void))norm, true);
  ft_register_function(ctx, "draw", (void (*)(void))draw, false);
}

static void finish(void) {
  ft_context_free(ctx);
}

TestSuite(rules, .init = start, .fini = finish);

#define RULES(...)                                                                                 \
  .rules = (ft_grad_rule[]){__VA_ARGS__},                                                          \
  .rule_count = sizeof((ft_grad_rule[]){__VA_ARGS__}) / sizeof(ft_grad_rule)

static void expect_refusal(const char *source, ft_grad_options options, const char *words) {
  cr_assert_null(ft_grad(parsed(ctx, source), &options), "%s", words);
  cr_assert(strstr(ft_error_message(ctx), words), "%s", ft_error_message(ctx));
}

static const char waves[] =
    "double wave(double, double), slow_wave(double, double);\n"
    "void f(int n, const double x[n], double y[n]) {\n"
    "  for (int i = 0; i < n; i++) {\n"
    "    y[i] = x[i] > 0 ? wave(x[i] * x[i], y[i]) * wave(y[i], 2) : y[i];\n"
    "    double t = slow_wave(y[i], 3);\n"
    "    y[i] = t * t;\n"
    "  }\n"
    "}\n";

Test(rules, for_functions) {
  ft_program *by_x = parsed(ctx, SOURCE(double r(double x, double rate) {
    if (rate == 0)
      return 0;
    double angle = rate * x;
    return rate * cos(angle);
  }));
  ft_program *by_rate = parsed(ctx, "double r(double x, double k) { return x * cos(k * x); }");
  check_gradient(ctx, (Problem){waves,
                                "n=6",
                                {RULES({"wave", 0, .code = by_x}, {"wave", 1, .code = by_rate},
                                       {"slow_wave", 0, .code = by_x})},
                                .compiled = true});
  expect_refusal(
      waves, (ft_grad_options){RULES({"wave", 0, .code = by_x}, {"slow_wave", 0, .code = by_x})},
      ":4:5: error: cannot differentiate: the outside function `wave` has no rule for its argument "
      "1");
  cr_assert_null(ft_tangent(parsed(ctx, waves), NULL));
  expect_refusal(waves,
                 (ft_grad_options){RULES(
                     {"slow_wave", 0, .code = parsed(ctx, "double r(double x) { return 1; }")})},
                 "must take the 2 numbers");
}

Test(rules, a_call_that_is_not_pure_runs_once) {
  const char *source = SOURCE(double draw(void); void f(int n, const double x[n], double y[n]) {
    for (int i = 0; i < n; i++) {
      double mask = draw();
      y[i] = mask * x[i];
      mask = draw();
      y[i] *= mask;
    }
  });
  for (ft_tape_mode mode = 0; mode <= FT_TAPE_NOTHING; mode++) {
    ft_gradient *g = gradient_of(ctx, source, &(ft_grad_options){.tape = mode});
    double x[] = {1, 1}, y[2], tapes[2][2], d_x[] = {0, 0}, d_y[] = {1, 1};
    ft_value args[] = {{.i = 2},        {.p = x},   {.p = y},  {.p = tapes[0]},
                       {.p = tapes[1]}, {.p = d_x}, {.p = d_y}};
    cr_assert_eq(ft_gradient_tape_count(g), 2);
    draws = 0;
    run(ft_gradient_forward(g), args);
    run(ft_gradient_backward(g), args);
    cr_assert(draws == 4 && d_x[0] == 2 && d_x[1] == 12);
  }
  expect_refusal("void fill(double *); void f(double *x) { double r[1]; fill(r); *x *= r[0]; }",
                 (ft_grad_options){.never_tape = NAMES("r")}, "`r` must be taped");
  expect_refusal("void fill(double *); void f(double *x) { *x *= 2; fill(x); }",
                 (ft_grad_options){0}, "gets the address of `x`");
  expect_refusal(SOURCE(double draw(void); void f(double *x) { for (;;) { double r = draw(); if (r > 3) break; *x *= r; } }),
                 (ft_grad_options){0}, "cannot be called again");
}

static const char scaled[] = SOURCE(
  double norm(const double *, int);
  void f(int m, int n, const double x[m][n], double y[m]) {
    double row[n], length;
    for (int i = 0; i < m; i++) {
      for (int j = 0; j < n; j++)
        row[j] = x[i][j] * x[i][0];
      Norm: length = norm(row, n);
      First: y[i] += length;
      Last: y[i] = exp(y[i]);
      y[i] *= length;
    }
  });

Test(rules, for_statements) {
  ft_program *of_norm = parsed(ctx, SOURCE(void r(int n, const double row[n], double length, double d_length, double d_row[n]) {
    for (int j = 0; j < n; j++)
      d_row[j] += d_length * row[j] / length;
  }));
  ft_program *by_result = parsed(ctx, SOURCE(void r(long i, const double *y, double *d_y, double *d_length) {
    d_y[i] *= y[i];
    *d_length += d_y[i];
  }));
  ft_program *by_operands = parsed(ctx, SOURCE(void r(long i, const double *y_before, double length, double *d_y, double *d_length) {
    d_y[i] *= exp(y_before[i] + length);
    *d_length += d_y[i];
  }));
  ft_grad_rule norm_rule = {.first = "Norm", .code = of_norm};
  check_gradient(
      ctx, (Problem){scaled,
                     "m=3 n=4",
                     {RULES(norm_rule, {.first = "First", .last = "Last", .code = by_result})},
                     .compiled = true});
  check_gradient(
      ctx, (Problem){scaled,
                     "m=3 n=4",
                     {RULES(norm_rule, {.first = "First", .last = "Last", .code = by_operands})}});

  expect_refusal(scaled, (ft_grad_options){0}, "reads the array `row`");
  expect_refusal(scaled, (ft_grad_options){RULES(norm_rule, norm_rule)}, "two rules");
  expect_refusal(scaled,
                 (ft_grad_options){RULES({.first = "Last", .last = "First", .code = by_result})},
                 "not after");
  expect_refusal(scaled, (ft_grad_options){RULES({.first = "Norm", .code = by_result})},
                 "no parameter `d_row`");
  const char *const bad[][2] = {{"void r(double d_size) {}", "`d_size` is not"},
                                {"void r(float *d_row) {}", "does not fit"},
                                {"void r(double *row) { *row = 0; }", "not a gradient"}};
  for (int i = 0; i < 3; i++)
    expect_refusal(scaled,
                   (ft_grad_options){RULES({.first = "Norm", .code = parsed(ctx, bad[i][0])})},
                   bad[i][1]);
}

Test(rules, straight_through_a_rounding) {
  const char *source = SOURCE(void f(const double x[2], double y[2]) {
    for (int i = 0; i < 2; i++) {
      double level;
      Round: level = round(x[i]);
      y[i] = level * level;
    }
  });
  ft_program *code =
      parsed(ctx, "void r(int i, double d_level, double *d_x) { d_x[i] += d_level; }");
  ft_program *j = ft_jacobian(parsed(ctx, source), "y", "x",
                              &(ft_grad_options){RULES({.first = "Round", .code = code})});
  cr_assert(j, "%s", ft_error_message(ctx));
  double x[] = {1.2, 2.9}, jacobian[4];
  run(j, (ft_value[]){{.p = x}, {.p = x}, {.p = jacobian}});
  cr_assert(jacobian[0] == 2 && jacobian[1] == 0 && jacobian[2] == 0 && jacobian[3] == 6);
}

// Each construct of the kernel language, in every mode, against central differences.
#include "autodiff/differences.h"
#include "support/text.h"

Test(maths, every_function) {
  static const char *const terms[] = {"sqrt(x)",
                                      "cbrt(x - 2)",
                                      "exp(x)",
                                      "exp2(x)",
                                      "expm1(x)",
                                      "log(x)",
                                      "log2(x)",
                                      "log10(x)",
                                      "log1p(x)",
                                      "pow(x, z)",
                                      "pow(x - 2, 3)",
                                      "pow(x, 2)",
                                      "pow(2, z)",
                                      "hypot(x, z)",
                                      "sin(x)",
                                      "cos(x)",
                                      "tan(x)",
                                      "asin(x)",
                                      "acos(x)",
                                      "atan(x)",
                                      "atan2(x, -z)",
                                      "sinh(x)",
                                      "cosh(x)",
                                      "tanh(x)",
                                      "asinh(x)",
                                      "acosh(x + 1)",
                                      "atanh(x)",
                                      "erf(x)",
                                      "erfc(x)",
                                      "tgamma(x)",
                                      "tgamma(x - 3)",
                                      "lgamma(20 * x)",
                                      "lgamma(-x)",
                                      "fabs(x - z)",
                                      "fmin(x, z)",
                                      "fmax(x, z)",
                                      "ft_min(x, z)",
                                      "ft_max(x, 0.5)",
                                      "fdim(x, z)",
                                      "fmod(5 * x, z)",
                                      "remainder(5 * x, z)",
                                      "copysign(x - 0.5, z - 0.5)",
                                      "nextafter(x, z)",
                                      "fma(x, z, x)",
                                      "ft_sigmoid(x)",
                                      "ft_square(x)",
                                      "-x / z",
                                      "z * floor(4 * x)",
                                      "z * (ceil(x) + trunc(3 * x) + round(x))",
                                      "z * (rint(x) + logb(x) + (int)(5 * x))"};
  ft_context *ctx = ft_context_new();
  Text body = {arena_new(ctx)};
  for (int k = 0; k < COUNT_OF(terms); k++)
    text_printf(&body, "y[i][%d] = %s;\n", k, terms[k]);
  const char *source =
      format(body.arena,
             "void f(int n, const double a[n], const double b[n], double y[n][%d]) {"
             "for (int i = 0; i < n; i++) { double x = a[i], z = b[i]; %s } }",
             COUNT_OF(terms), text_string(&body));
  check_gradient(ctx, (Problem){source, "n=6", .low = 0.1, .high = 0.9});
  ft_context_free(ctx);
}

Test(language, conditions_on_overwritten_values) {
  CHECK_GRADIENT(SOURCE(void f(int n, double a[n], const double x[n]) {
    for (int t = 0; t < 3; t++)
      for (int i = 0; i < n; i++) {
        if (a[i] > 0)
          a[i] = a[i] * x[i] - 0.3;
        else if (i > 0 && a[i - 1] < 0.1)
          a[i] = sin(a[i - 1]) * a[i];
        a[i] += i + 1 < n ? a[i + 1] * a[i + 1] : x[0];
      }
  }), "n=5; n=1; n=0", .compiled = true);
}

Test(language, scalars_and_the_result) {
  CHECK_GRADIENT(SOURCE(double f(int n, double w, double b, const double x[n]) {
    double h = b;
    if (n == 1)
      return w * x[0];
    for (int i = n - 1; i >= 0; i -= 2) {
      h = tanh(h * w + x[i]);
      w *= 0.9;
    }
    return h * h;
  }), "n=6; n=5; n=1; n=0", .compiled = true);
}

Test(language, products_with_a_zero) {
  CHECK_GRADIENT(SOURCE(void f(int n, const double x[n][n], double y[n]) {
    for (int i = 0; i < n; i++) {
      y[i] = 1;
      for (int j = 0; j <= i; j++)
        y[i] *= j == 1 ? x[i][j] - x[i][j] + x[i][0] : x[i][j];
    }
  }), "n=5");
}

Test(language, a_recurrent_layer) {
  CHECK_GRADIENT(SOURCE(void f(int steps, int n, const double w[n][n], const double x[steps][n], double h[n]) {
    double next[n], sum;
    for (int t = 0; t < steps; t++) {
      for (int i = 0; i < n; i++) {
        sum = x[t][i];
        for (int j = 0; j < n; j++)
          sum += w[i][j] * h[j];
        next[i] = tanh(sum);
      }
      for (int i = 0; i < n; i++)
        h[i] = next[i];
    }
  }), "steps=3 n=4; steps=0 n=2", .compiled = true);
}

Test(language, sparse_rows_in_place) {
  CHECK_GRADIENT(SOURCE(double f(int n, int count, const int ptr[n + 1], const int column[count],
                                 const double value[count], double x[n]) {
    double all = 1;
    for (int sweep = 0; sweep < 2; sweep++)
      for (int i = 0; i < n; i++) {
        int first = ptr[i];
        for (int p = first; p < ptr[i + 1]; p++) {
          x[i] -= value[p] * x[column[p]];
          for (int q = first; q < p; q++)
            all *= 1 + value[q] * value[p];
        }
      }
    return all;
  }), "n=8 count=12; n=1 count=1", .compiled = true);
}

Test(language, scatter_and_gather) {
  CHECK_GRADIENT(SOURCE(void f(int n, int m, const int to[m], const double x[m], double y[n], double z[n]) {
    for (int k = 0; k < m; k++) {
      y[to[k]] = x[k] * y[to[(k + 1) % m]];
      z[to[k]] = fmax(z[to[k]], x[k] * x[k]);
    }
  }), "n=3 m=8");
}

Test(language, subscripts_that_change) {
  CHECK_GRADIENT(SOURCE(void f(int n, const double x[n], int order[n], double y[n]) {
    int kept = 0;
    for (int i = 0; i < n; i++) {
      if (x[order[i]] > -0.5)
        y[kept++] = x[order[i]] * x[i];
      order[i] = order[n - 1 - i];
      for (int j = 0; j < kept; j++)
        y[j] *= x[j];
    }
  }), "n=7");
}

Test(language, loops_that_are_not_counted) {
  CHECK_GRADIENT(SOURCE(void f(int n, const double x[n], double y[n]) {
    for (int i = 0; i < n; i++) {
      double root = 1, error;
      do {
        error = root * root - x[i];
        root -= error / (2 * root);
      } while (fabs(error) > 1e-3);
      y[i] = root;
      for (int j = 0; j < n; j++) {
        if (x[j] < 0.4)
          continue;
        y[i] *= x[j];
        if (y[i] < 0.2)
          break;
        for (int k = 1; k < j; k *= 2)
          y[i] += y[i] * x[k];
      }
    }
  }), "n=6; n=1", .low = 0.1, .high = 1, .compiled = true);
}

Test(language, a_search_in_an_array_that_changes) {
  CHECK_GRADIENT(SOURCE(void f(int n, double a[n]) {
    int next = 0;
    for (int i = 0; i < n; i++) {
      int at = 0;
      while (at + 1 < n && (a[at] < 0 || next % 2)) {
        at++;
        next += at;
      }
      a[at] = a[at] * a[i] - 0.5;
    }
  }), "n=6");
}

Test(language, extrema) {
  CHECK_GRADIENT(SOURCE(void f(int n, int m, const double x[n][m], double y[n], double z[m]) {
    for (int i = 0; i < n; i++) {
      y[i] = -INFINITY;
      double least = x[i][0] * 0.5;
      for (int j = 0; j < m; j++) {
        y[i] = fmax(y[i], x[i][j] * x[i][0]);
        for (int k = m - 1; k > j; k -= 2)
          if (k != 2 && x[i][j] * x[i][k] < least)
            least = x[i][j] * x[i][k];
        z[j] = ft_min(z[j], x[i][j]);
      }
      y[i] *= least;
    }
  }), "n=4 m=5; n=3 m=1", .compiled = true);
}

Test(language, rows_that_overlap) {
  CHECK_GRADIENT(SOURCE(void f(int n, int m, int hop, const double *x, const double *w, double *y) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++)
        y[i * hop + j] = y[i * hop + j] * w[j] + x[i * hop + j] * x[i * hop + j];
  }), "n=3 m=4 hop=2; n=3 m=4 hop=5", .compiled = true);
}

Test(language, structs_and_calls) {
  CHECK_GRADIENT(SOURCE(
    struct body { double at[2], mass; };
    static double pull(const struct body *p, const struct body *q) {
      double dx = p->at[0] - q->at[0], dy = p->at[1] - q->at[1];
      if (dx > 0.5)
        return dy;
      return p->mass * q->mass / (dx * dx + dy * dy + 0.1);
    }
    void f(int n, const struct body bodies[n], double force[n]) {
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          force[i] += pull(&bodies[i], &bodies[j]);
    }), "n=4");
}

Test(language, an_argument_as_workspace) {
  CHECK_GRADIENT(SOURCE(void f(int n, const double x[n][n], const double c[n], double *work, double y[n]) {
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < n; j++)
        work[j + 2] = exp(x[i][j] * c[j]);
      y[i] = 0;
      for (int j = 0; j < n; j++)
        y[i] += work[j + 2] * work[n + 1 - j];
    }
  }), "n=4; n=0", .options = {.inputs = NAMES("x"), .outputs = NAMES("y")});
}

Test(language, promises) {
  CHECK_GRADIENT(SOURCE(void f(int n, const int ptr[n + 1], const double factor[n], double value[n]) {
    for (int i = 0; i < n; i++) {
      ft_no_deps(value);
      for (int k = ptr[i]; k < ptr[i + 1]; k++)
        value[k] = value[k] * factor[i] + 1;
    }
  }), "n=9", .compiled = true);
}

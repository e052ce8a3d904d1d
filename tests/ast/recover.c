#include "ast/walk.h"
#include "harness/check.h"
#include "program/print.h"

#include <stdio.h>

// The last statement's access to `y` has these subscripts, and the kernel computes what it did.
static void recovers(const char *loops, const char *expected, const char *sizes) {
  ft_context *ctx = ft_context_new();
  char source[512];
  snprintf(source, sizeof source, "void f(int n, int m, int ld, int off, float *y) { %s = 1; }",
           loops);
  ft_program *program = ft_parse(ctx, source, NULL);
  cr_assert(program, "%s", ft_error_message(ctx));
  Stmt *store = LAST(stmts_flatten(program->arena, program->func->root->body));
  cr_assert_str_eq(print_access(program->arena, store->var, store->index), expected);
  ft_schedule *s = ft_schedule_new(program, NULL);
  ft_parallelize(s, "@i", FT_OPENMP);
  cr_assert_eq(ft_schedule_status(s), FT_OK, "%s", ft_schedule_message(s));
  check_program(ft_schedule_program(s), sizes);
  ft_context_free(ctx);
}

#define ROWS "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) "

Test(recover, flat_subscripts_become_dimensions) {
  const char *sizes = "n=3 m=5 ld=7 off=2";
  recovers(ROWS "y[i * ld + j]", "y[i][j]", sizes);
  recovers(ROWS "y[j * n + i]", "y[j][i]", sizes);
  recovers(ROWS "y[off + (i + 1) * ld + j]", "y[i + 1][j]", sizes);
  recovers(ROWS "y[i * m + m - 1 - j]", "y[i][(int64_t)m - j - 1]", sizes);
  recovers(ROWS "y[(i + 1) * (m + 2) + j + 1]", "y[i + 1][j + 1]", sizes);
  recovers("for (int i = 0; i < n; i++) for (int j = 0; j <= ld - m; j++) y[i * (ld - m + 1) + j]",
           "y[i][j]", sizes);
  recovers(
      "for (int i = 0; i < n; i++) for (int j = 0; j < m - n; j++) y[(n - 1 - i) * (m - n) + j]",
      "y[(int64_t)n - i - 1][j]", sizes);
  recovers("int p = m - off, q = ld - off; for (int i = 0; i < n; i++) for (int j = 0; j < p; j++) "
           "for (int k = 0; k < q; k++) y[(i * p + j) * q + k]",
           "y[i][j][k]", sizes);
  recovers(ROWS "y[i * ld + j * off]", "y[i][j][0]", "n=3 m=3 ld=7 off=2");
  recovers(ROWS "for (int k = 0; k < ld; k++) y[(i * m + j) * ld + k]", "y[i][j][k]", sizes);
  recovers(ROWS "for (int c = 0; c < 3; c++) y[(i * m + j) * 3 + c]", "y[i][j][c]", sizes);
  recovers("for (int i = 0; i < n; i++) for (int j = 0; j < 64; j++) y[i * 64 + j]", "y[i][j]",
           sizes);
}

Test(recover, a_window_that_is_only_read_needs_no_test) {
  CHECK(SOURCE(void f(int n, int k, int stride, const float *x, float y[n]) {
          for (int i = 0; i < n; i++) for (int j = 0; j < k; j++) y[i] += x[i * stride + j];
        }),
        "parallelize(@i)", .sizes = "n=9 k=5 stride=2; n=4 k=3 stride=0");
}

// CHECK fails if the entry takes the fallback.
Test(recover, uses_that_run_across_rows) {
  CHECK(SOURCE(void f(int m, int n, const int x[m * n], int y[m * n]) {
          memset(y, 0, sizeof(int) * m * n);
          for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[i * n + j] += x[j * m + i];
          for (int e = 0; e < m * n; e++) y[e] *= e;
        }),
        "parallelize(@i)\ncache(@j, y)\nvectorize(@e)\nparallelize(@e)", .shows = "y[e] *=");
  CHECK(SOURCE(void f(int m, int n, int c, int y[m * n * c]) {
          for (int i = 0; i < m; i++) for (int j = 0; j < n; j++)
            for (int k = 0; k < c; k++) y[(i * n + j) * c + k] += j;
          for (int r = 0; r < m * n; r++) for (int k = 0; k < c; k++) y[r * c + k] *= r;
        }),
        "parallelize(@i)\nparallelize(@r)");
  CHECK(SOURCE(void f(int m, int n, int y[m * n]) {
          for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[i * n + j] += j;
          for (int p = 0; p < n; p++) for (int q = 0; q < m; q++) y[p * m + q] *= p;
        }),
        "parallelize(@i)");
  CHECK(SOURCE(void f(int m, int c, int y[m * c]) {
          for (int e = 0; e < m * c; e++) y[e] = e;
          for (int i = 0; i < m; i++) for (int h = 0; h < 3; h++)
            for (int k = 0; k < c / 3; k++) y[i * c + h * (c / 3) + k] += h;
        }),
        "parallelize(@i)\nvectorize(@k)");
  CHECK(SOURCE(void f(int m, int n, const uint8_t start[2], int y[m * n + 256]) {
          for (int b = 0; b < 2; b++)
            for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[start[b] + i * n + j] *= b + 2;
        }),
        "parallelize(@i)\nvectorize(@j)");
}

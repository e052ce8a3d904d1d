// The auto-scheduler uses instructions unasked, and the results are exact for all bytes.
#include "harness/check.h"
#include "harness/trial.h"
#include "program/interpret.h"
#include "support/text.h"

#include <string.h>

static void check_at(Arena *a, ft_program *program, ft_kernel *k, const char *sizes) {
  Random random = {9};
  Trial *actual = trial_with_any_integers(a, program->original, &random, sizes);
  Trial *expected = trial_copy(a, actual);
  interpret(arena_context(a), program->original, expected->args, NULL);
  ft_outcome outcome;
  cr_assert(ft_kernel_call(k, actual->args, &outcome) == FT_OK && !outcome.used_fallback);
  const char *problem = trial_compare(a, expected, actual, 0);
  cr_expect_null(problem, "at %s: %s\n%s", sizes, problem, ft_kernel_log(k));
}

// It is planned for the first sizes, and run at each of the others.
static void check(const char *source, const char *planned, const char *sizes, bool packs) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_program *program = ft_parse(ctx, source, NULL);
  ft_options options = {.script = format(a, "auto_schedule(sizes=\"%s\")", planned),
                        .poison = true};
  ft_kernel *k = ft_compile(program, &options);
  cr_assert(k, "%s", ft_error_message(ctx));
  const char *log = ft_kernel_log(k);
  cr_expect(strstr(log, "tensorize(") && !strstr(log, "var_split(") == !packs, "%s", log);
  for (char *rest = arena_string(a, sizes), *one; (one = strsep(&rest, ";"));)
    check_at(a, program, k, one);
  ft_context_free(ctx);
}

Test(automatic, products) {
  const char *sizes = "m=13 n=67 k=37;m=1 n=1 k=1;m=7 n=16 k=0;m=0 n=5 k=4;m=6 n=64 k=8";
  check(SOURCE(void f(int m, int n, int k, const int8_t a[m][k], const int8_t b[n][k], int c[m][n]) {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) {
        int s = 0;
        for (int p = 0; p < k; p++) s += a[i][p] * b[j][p];
        c[i][j] = s > 0 ? s : 0;
      }
  }), "m=512 n=512 k=512", sizes, true);
  check(SOURCE(void f(int m, int n, int k, const uint8_t a[m][k], const int8_t b[k][n], int c[m][n]) {
    for (int i = 0; i < m; i++)
      for (int p = 0; p < k; p++)
        for (int j = 0; j < n; j++) c[i][j] += a[i][p] * b[p][j];
  }), "m=512 n=512 k=512", sizes, true);
}

Test(automatic, a_convolution) {
  check(SOURCE(void f(int h, int w, int ci, int co, const uint8_t x[h + 2][w + 2][ci],
                      const int8_t k[co][3][3][ci], int8_t y[h][w][co]) {
    for (int r = 0; r < h; r++) for (int c = 0; c < w; c++) for (int o = 0; o < co; o++) {
      int s = 0;
      for (int u = 0; u < 3; u++) for (int v = 0; v < 3; v++) for (int i = 0; i < ci; i++)
        s += x[r + u][c + v][i] * k[o][u][v][i];
      y[r][c][o] = ft_max(ft_min(s >> 10, 127), -128);
    }
  }), "h=28 w=28 ci=64 co=64", "h=2 w=7 ci=5 co=19;h=1 w=1 ci=8 co=64", true);
}

Test(automatic, nibbles_with_a_scale_for_each_block) {
  check(SOURCE(void f(int m, int n, const uint8_t q[m][n][16], const _Float16 d[m][n],
                      const int8_t x[n][32], float y[m]) {
    for (int i = 0; i < m; i++) {
      float sum = 0;
      for (int b = 0; b < n; b++) {
        int s = 0;
        for (int j = 0; j < 16; j++)
          s += ((q[i][b][j] & 15) - 8) * x[b][j] + ((q[i][b][j] >> 4) - 8) * x[b][j + 16];
        sum += s * d[i][b];
      }
      y[i] = sum;
    }
  }), "m=1024 n=64", "m=19 n=5;m=1 n=1;m=8 n=0", false);
}

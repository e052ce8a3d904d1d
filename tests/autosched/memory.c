// Plans for data that comes from memory, and for products at the edges of what tiles suit.
#include "harness/check.h"

#include <string.h>

// The log has each of the words, or lacks it if it starts with `!`. The result is right at `sizes`.
static void check_plan(const char *source, const char *hints, const char *sizes,
                       const char *const *words) {
  ft_context *ctx = ft_context_new();
  ft_schedule_options options = {.target = ft_target_named(ctx, "x86_64", "znver3")};
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), &options);
  ft_auto_schedule(s, &(ft_auto_options){hints, 2});
  const char *log = ft_schedule_log(s);
  cr_assert(log, "%s", ft_error_message(ctx));
  for (; *words; words++)
    cr_expect((**words == '!') == !strstr(log, *words + (**words == '!')), "`%s` in\n%s", *words,
              log);
  check_program(ft_schedule_program(s), sizes);
  ft_context_free(ctx);
}

#define PLAN(source, hints, sizes, ...)                                                            \
  check_plan(source, hints, sizes, (const char *const[]){__VA_ARGS__, NULL})

Test(memory, a_transposition_collects_crowded_rows_and_streams_them) {
  const char *scaled = SOURCE(void f(int m, int n, const double *a, double *b) {
    for (int j = 0; j < n; j++) for (int i = 0; i < m; i++) b[j * m + i] = 2 * a[i * n + j];
  });
  PLAN(scaled, "m=8192 n=4000", "m=131 n=129; m=128 n=5", "collected in cache", "stream_stores(");
  PLAN(scaled, "m=8191 n=4000", "m=131 n=129", "in blocks", "!cache(");
  PLAN(scaled, "m=512 n=512", "m=9 n=7", "!in blocks");
}

Test(memory, a_transposition_of_bytes_has_blocks_of_512_rows) {
  const char *bytes = SOURCE(void f(int m, int n, const char *a, char *b) {
    for (int j = 0; j < n; j++) for (int i = 0; i < m; i++) b[j * m + i] = a[i * n + j];
  });
  PLAN(bytes, "m=8192 n=8192", "m=513 n=511", "in blocks", ", 512)", "!, 1024)");
}

Test(memory, tiles_that_take_several_new_rows_prefetch_them) {
  const char *halve = SOURCE(void f(int n, int h, int w, const float in[n][2 * h + 1][2 * w + 1],
                                    float out[n][h][w]) {
    for (int c = 0; c < n; c++) for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) {
      float sum = 0;
      for (int r = 0; r < 3; r++) for (int s = 0; s < 3; s++) sum += in[c][2 * y + r][2 * x + s];
      out[c][y][x] = sum;
    }
  });
  PLAN(halve, "n=9000 h=40 w=24", "n=2 h=9 w=17", "prefetch(");
  PLAN(halve, "n=9 h=40 w=24", "n=2 h=9 w=17", "!prefetch(");
}

static const char product[] = SOURCE(
  void f(int m, int n, int k, const float a[m][k], const float b[k][n], float c[m][n]) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int p = 0; p < k; p++) c[i][j] += a[i][p] * b[p][j];
    }
  });

Test(memory, a_product_clears_its_tile_and_not_its_result) {
  PLAN(product, "m=2000 n=2000 k=64", "m=13 n=35 k=5; m=7 n=17 k=0", "starts in registers");
}

Test(memory, a_product_with_few_rows_packs_long_runs) {
  PLAN(product, "m=64 n=4096 k=4096", "m=13 n=35 k=5", "b packed", "split(@p");
}

Test(memory, a_product_packs_a_factor_whose_columns_collide_in_the_caches) {
  const char *turned = SOURCE(
    void f(int m, int n, int k, const float a[k][m], const float b[k][n], float c[m][n]) {
      for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int p = 0; p < k; p++)
        c[i][j] += a[p][i] * b[p][j];
    });
  PLAN(turned, "m=1024 n=1024 k=1024", "m=13 n=35 k=5; m=1 n=0 k=1; m=259 n=7 k=3", "cache(",
       ", a)");
  PLAN(turned, NULL, "m=37 n=35 k=5", ", a)");
  PLAN(turned, "m=1000 n=1000 k=1000", "m=13 n=35 k=5", "!, a)");
}

Test(memory, plans_without_hints_suit_data_in_cache_and_rows_that_collide) {
  PLAN(SOURCE(void f(int m, int n, const float a[m][n], float b[n][m]) {
         for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) b[j][i] = a[i][j];
       }), NULL, "m=9 n=17", "8 rows along");
  PLAN(SOURCE(void f(int n, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += 3 * x[i]; }),
       NULL, "n=0; n=37", "vectorize(", "unroll(");
  PLAN(SOURCE(void f(int n, int size, const float *scales, float *x) {
         for (int i = 0; i < n; i++) x[i] *= scales[i / size];
       }), NULL, "n=67 size=1; n=67 size=9", "unflatten(", "vectorize(");
}

Test(memory, the_weights_of_a_layer_are_taken_to_be_large_whatever_the_batch) {
  PLAN(SOURCE(void f(int b, int t, int n, int k, const float x[b][t][k], const float w[k][n], float y[b][t][n]) {
         for (int i = 0; i < b; i++) for (int r = 0; r < t; r++)
           for (int p = 0; p < k; p++) for (int j = 0; j < n; j++) y[i][r][j] += x[i][r][p] * w[p][j];
       }), NULL, "b=2 t=9 n=35 k=5", "rows along r", "w packed");
}

// Each mapping onto a GPU is chosen for a nest that it suits, and gives the right results.
#include "harness/check.h"

#include <string.h>

// Plans for `hints`, and runs on the emulator at `sizes` and at awkward ones.
static void expect_mapping(const char *source, const char *hints, const char *sizes,
                           const char *reason) {
  ft_context *ctx = ft_context_new();
  const ft_target *target = ft_target_with_gpu(ctx, ft_target_host(ctx), "sm_90");
  ft_schedule *s =
      ft_schedule_new(ft_parse(ctx, source, NULL), &(ft_schedule_options){.target = target});
  ft_auto_schedule(s, &(ft_auto_options){hints});
  cr_assert(strstr(ft_schedule_log(s), reason), "%s", ft_schedule_log(s));
  CHECK(source, ft_schedule_log(s), sizes, .gpu = "sm_90");
  ft_context_free(ctx);
}

Test(gpu, neighbours_are_fused_and_move_vectors) {
  const char *source = SOURCE(void f(int n, const float x[n], float y[n], float z[n]) {
    for (int i = 0; i < n; i++)
      y[i] = 2 * x[i];
    for (int i = 0; i < n; i++)
      z[i] = y[i] + x[i];
  });
  expect_mapping(source, "n=10000000", "n=1028", "both nests pass over");
  expect_mapping(source, "n=10000000", "n=1031", "vectorize");
}

Test(gpu, warps_follow_memory_and_not_the_source) {
  expect_mapping(SOURCE(void f(int n, float y[n][n]) {
                   for (int j = 0; j < n; j++)
                     for (int i = 0; i < n; i++)
                       y[i][j] += 1;
                 }), "n=3001", "n=37", "warps run along j");
}

Test(gpu, a_transpose_is_turned_in_shared_memory) {
  expect_mapping(SOURCE(void f(int m, int n, const float a[m][n], float b[n][m]) {
                   for (int i = 0; i < m; i++)
                     for (int j = 0; j < n; j++)
                       b[j][i] = a[i][j];
                 }), "m=4096 n=4096", "m=33 n=70", "a runs the other way");
}

Test(gpu, rows_get_teams_and_columns_get_threads) {
  expect_mapping(SOURCE(void f(int m, int n, const float a[m][n], float y[m]) {
                   for (int i = 0; i < m; i++)
                     for (int j = 0; j < n; j++)
                       y[i] += a[i][j];
                 }), "m=4096 n=4096", "m=5 n=300", "work together in each trip of i");
  expect_mapping(SOURCE(void f(int m, int n, const float a[m][n], float y[n]) {
                   for (int i = 0; i < m; i++)
                     for (int j = 0; j < n; j++)
                       y[j] += a[i][j];
                 }), "m=100000 n=256", "m=300 n=5", "blocks share the sum over i");
}

Test(gpu, a_histogram_is_gathered_in_each_block) {
  expect_mapping(SOURCE(void f(int n, const unsigned char x[restrict n], int counts[restrict 256]) {
                   for (int i = 0; i < n; i++)
                     counts[x[i]]++;
                 }), "n=50000000", "n=9000", "counts, shared");
}

Test(gpu, short_steps_stay_in_one_block) {
  expect_mapping(SOURCE(void f(int steps, int n, float a[n], float b[n]) {
                   for (int t = 0; t < steps; t++) {
                     for (int i = 1; i < n; i++)
                       b[i] = a[i - 1];
                     for (int i = 1; i < n; i++)
                       a[i] = b[i] - a[i];
                   }
                 }), "steps=1000 n=500", "steps=3 n=40", "one block runs all of it");
}

Test(gpu, sweeps_run_in_waves) {
  expect_mapping(SOURCE(void f(int n, unsigned a[n][n]) {
                   for (int i = 1; i < n; i++)
                     for (int j = 1; j < n - 1; j++)
                       a[i][j] += a[i - 1][j + 1] + a[i][j - 1];
                 }), "n=4000", "n=12", "run in waves");
}

Test(gpu, shortest_paths_are_cut_around_the_pivot) {
  expect_mapping(SOURCE(void f(int n, int d[n][n]) {
                   for (int k = 0; k < n; k++)
                     for (int i = 0; i < n; i++)
                       for (int j = 0; j < n; j++)
                         d[i][j] = d[i][k] + d[k][j] < d[i][j] ? d[i][k] + d[k][j] : d[i][j];
                 }), "n=2000", "n=7", "only trip k of i");
}

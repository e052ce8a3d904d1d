// The model's prices, through the public estimate. They are held to limits that follow from the
// hardware and to each other, never to a clock. A named CPU has fixed sizes.
#include "harness/check.h"
#include "target/costs.h"

#include <math.h>

static ft_context *ctx;

static void start(void) {
  ctx = ft_context_new();
}

static void finish(void) {
  ft_context_free(ctx);
}

TestSuite(price, .init = start, .fini = finish);

static ft_schedule *scheduled(const char *source, const char *script) {
  ft_schedule_options options = {.target = ft_target_named(ctx, "x86_64", "x86-64-v3")};
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), &options);
  cr_assert(s, "%s", ft_error_message(ctx));
  cr_assert_eq(ft_apply_script(s, script, NULL), FT_OK, "%s", ft_schedule_message(s));
  return s;
}

static ft_estimate estimate_of(const char *source, const char *script, const char *sizes,
                               int threads) {
  ft_estimate e;
  cr_assert_eq(
      ft_schedule_estimate(scheduled(source, script), &(ft_auto_options){sizes, threads}, &e),
      FT_OK, "%s", ft_error_message(ctx));
  cr_assert(isfinite(e.seconds) && e.seconds > 0 && e.busy > 0 && e.busy < 1.001);
  return e;
}

static double cycles(const char *source, const char *script, const char *sizes, int threads) {
  return estimate_of(source, script, sizes, threads).seconds * core_costs.hertz;
}

#define BETWEEN(value, low, high)                                                                  \
  do {                                                                                             \
    double value_ = (value);                                                                       \
    cr_expect(value_ >= (low) && value_ <= (high), #value " is %g", value_);                       \
  } while (0)

static const char product[] = SOURCE(
  void product(int n, const float a[restrict n][n], const float b[restrict n][n], float c[restrict n][n]) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int p = 0; p < n; p++)
      c[i][j] += a[i][p] * b[p][j];
  });

static const char scale[] = SOURCE(
  void scale(long n, const float x[restrict n], float y[restrict n]) {
    for (long i = 0; i < n; i++) y[i] = 2 * x[i];
  });

static const char heavy_rows[] = SOURCE(
  void heavy(int m, int n, float y[restrict m][n]) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[i][j] = sinf(y[i][j]);
  });

Test(price, a_tiled_product_is_near_the_peak_and_the_plain_one_is_far) {
  double peak = 1e9 / 16,
         tiled = cycles(product, "auto_schedule(sizes=\"n=1000\", threads=1)", "n=1000", 1);
  BETWEEN(tiled / peak, 1, 1.7);
  double by_rows = cycles(product, "reorder(@p, @j)", "n=1000", 1);
  BETWEEN(by_rows / tiled, 2, 20);
  BETWEEN(cycles(product, "", "n=1000", 1) / by_rows, 2, 50);
}

Test(price, each_level_of_memory_is_slower_than_the_last) {
  static const char *const sizes[] = {"n=2000", "n=16000", "n=250000", "n=100000000"};
  static const double cells[] = {2000, 16000, 250000, 1e8};
  double before = 0;
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    double each = cycles(scale, "vectorize(@i)", sizes[i], 1) / cells[i];
    cr_expect_gt(each, before, "%s", sizes[i]);
    before = each;
  }
  cr_expect_lt(cycles(scale, "vectorize(@i)\nstream_stores(@i, y)", sizes[3], 1),
               0.8 * before * 1e8);
}

Test(price, plain_loops_get_the_vectors_that_a_compiler_would_give_them) {
  BETWEEN(cycles(scale, "", "n=2000", 1) / cycles(scale, "vectorize(@i)", "n=2000", 1), 0.5, 1.5);
  const char *running = SOURCE(void f(long n, float y[n]) { for (long i = 1; i < n; i++) y[i] += 2 * y[i - 1]; });
  BETWEEN(cycles(running, "", "n=2000", 1) / 2000, 4, 12);
  BETWEEN(cycles(heavy_rows, "", "m=1 n=2000", 1) /
              cycles(heavy_rows, "vectorize(@j)", "m=1 n=2000", 1),
          5, 30);
}

Test(price, gathers_and_idle_lanes_are_charged) {
  const char *rows = SOURCE(void f(int m, int n, float a[m][n]) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) a[i][j] += 1;
  });
  double along = cycles(rows, "vectorize(@j)", "m=64 n=64", 1);
  cr_expect_gt(cycles(rows, "vectorize(@i)", "m=64 n=64", 1), 4 * along);
  cr_expect_gt(cycles(rows, "vectorize(@j)", "m=2048 n=2", 1), 3 * along);
}

Test(price, a_copy_that_is_not_reused_costs_time) {
  cr_expect_gt(cycles(scale, "io, ii = split(@i, 512)\ncache(ii, x)", "n=2048", 1),
               1.3 * cycles(scale, "io, ii = split(@i, 512)", "n=2048", 1));
}

Test(price, stages_that_meet_in_cache_are_cheaper) {
  const char *stages = SOURCE(void f(int n, const float x[restrict n][n], float y[restrict n][n]) {
    float t[n][n];
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) t[i][j] = x[i][j] + 1;
    for (int r = 0; r < n; r++) for (int c = 0; c < n; c++) y[r][c] = t[r][c] * 2;
  });
  BETWEEN(cycles(stages, "compute_at(t, @r)", "n=2000", 1) / cycles(stages, "", "n=2000", 1), 0.3,
          0.75);
}

Test(price, entry_tests_are_charged_where_subscripts_are_data) {
  const char *pick = SOURCE(void f(int n, const int *at, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = x[at[i]];
  });
  const char *apart = SOURCE(void f(int n, const int *restrict at, const float *restrict x, float *restrict y) {
    for (int i = 0; i < n; i++) y[i] = x[at[i]];
  });
  cr_expect_gt(cycles(pick, "vectorize(@i)", "n=1000", 1),
               cycles(apart, "vectorize(@i)", "n=1000", 1) + 100);
}

static double speedup(const char *source, const char *script, const char *sizes, int threads) {
  return cycles(source, script, sizes, 1) / cycles(source, script, sizes, threads);
}

Test(price, arithmetic_scales_with_cores_and_bandwidth_does_not) {
  BETWEEN(speedup(heavy_rows, "parallelize(@i)", "m=6400 n=1000", 64), 55, 64.5);
  const char *streams = "vectorize(@i)\nparallelize(@i)";
  BETWEEN(speedup(scale, streams, "n=1000000000", 2), 1.2, 2);
  BETWEEN(speedup(scale, streams, "n=1000000000", 64), 3, 16);
}

Test(price, a_start_grows_with_the_team_unless_the_work_is_too_little_for_one) {
  double two = cycles(scale, "parallelize(@i)", "n=100", 2);
  cr_expect(two > 3000 && cycles(scale, "parallelize(@i)", "n=100", 64) > 3 * two);
  cr_expect_lt(cycles(scale, "parallelize(@i, min_trips=1000)", "n=100", 64), 500);
  cr_expect_lt(cycles(heavy_rows, "parallelize(@i, min_work=1000)", "m=10 n=10", 64), 5000);
}

Test(price, threads_without_trips_are_idle) {
  BETWEEN(estimate_of(heavy_rows, "parallelize(@i)", "m=22 n=100000", 64).busy, 0.34, 0.35);
  BETWEEN(estimate_of(heavy_rows, "parallelize(@i)", "m=65 n=100000", 64).busy, 0.50, 0.51);
  BETWEEN(estimate_of(heavy_rows, "", "m=64 n=100000", 16).busy, 0.06, 0.07);
  const char *triangle = SOURCE(void f(int n, float y[n][n]) {
    for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) y[i][j] = sinf(y[i][j]);
  });
  BETWEEN(estimate_of(triangle, "parallelize(@i)", "n=4096", 16).busy, 0.48, 0.56);
  BETWEEN(estimate_of(triangle, "parallelize(@i, dynamic=true, chunk=4)", "n=4096", 16).busy, 0.95,
          1);
}

Test(price, siblings_add_little_and_several_last_caches_hold_more) {
  ft_target machine = *ft_target_named(ctx, "x86_64", "x86-64-v3");
  machine.cores = 16;
  ft_target siblings = machine, chiplets = machine;
  siblings.threads_per_core = 2;
  chiplets.l3_cores = 2;
  double times[3][2];
  const ft_target *targets[] = {&machine, &siblings, &chiplets};
  for (int t = 0; t < 3; t++)
    for (int k = 0; k < 2; k++) {
      ft_schedule *s = ft_schedule_new(ft_parse(ctx, k ? scale : heavy_rows, NULL),
                                       &(ft_schedule_options){.target = targets[t]});
      ft_parallelize(s, "@i", FT_OPENMP);
      ft_estimate e;
      cr_assert_eq(
          ft_schedule_estimate(s, &(ft_auto_options){k ? "n=4000000" : "m=1600 n=100"}, &e), FT_OK);
      times[t][k] = e.seconds;
    }
  BETWEEN(times[1][0] / times[0][0], 1.4, 2);
  cr_expect_lt(times[2][1], 0.7 * times[0][1]);
}

Test(price, the_plain_side_follows_pragmas) {
  const char *source = "void f(int n, float y[n]) {\n#pragma omp parallel for\n for (int i = 0; i "
                       "< n; i++) y[i] = sinf(y[i]); }";
  BETWEEN(estimate_of(source, "", "n=1000000", 1).plain_seconds /
              estimate_of(source, "", "n=1000000", 8).plain_seconds,
          7, 8.1);
}

Test(price, odd_kernels_and_sizes) {
  static const char *const sources[] = {
      "void f(int n) {}", "int f(int n, const char *s) { while (s[n]) n++; return n; }",
      "void f(int n, float *x) { for (int i = n; i > 0; i -= 3) for (int j = 0; j < i % 5; j++) "
      "x[i / (j + 1)] = 0; }",
      "void f(int n, const int *k, float *x) { for (int i = 0; i < n; i++) { if (k[i] < 0) return; "
      "x[k[k[i]]] += 1; } }"};
  static const char *const sizes[] = {NULL, "n=0", "n=-5", "n=1", "n=2147483647"};
  for (size_t k = 0; k < sizeof sources / sizeof *sources; k++)
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
      estimate_of(sources[k], "auto_schedule()", sizes[i], 8);
}

Test(price, refusals) {
  ft_schedule *s = scheduled(scale, "");
  ft_estimate e;
  cr_expect_eq(ft_schedule_estimate(s, &(ft_auto_options){"q=1"}, &e), FT_INVALID);
  cr_expect_eq(ft_schedule_estimate(s, &(ft_auto_options){.threads = -1}, &e), FT_INVALID);
  cr_expect_eq(ft_schedule_estimate(s, NULL, NULL), FT_INVALID);
  cr_expect_eq(ft_schedule_estimate(NULL, NULL, &e), FT_INVALID);
  cr_expect_eq(ft_schedule_status(s), FT_OK);
}

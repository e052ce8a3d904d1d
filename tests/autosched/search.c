// What surrounds the rules: their budget, the search over their forks, and sizes without hints.
#include "harness/check.h"
#include "support/context.h"
#include "support/text.h"

#include <string.h>

static ft_context *ctx;

static void start(void) {
  ctx = ft_context_new();
}

static void finish(void) {
  ft_context_free(ctx);
}

TestSuite(search, .init = start, .fini = finish);

static ft_schedule *scheduled(const char *source, const char *script) {
  ft_schedule_options options = {.target = ft_target_named(ctx, "x86_64", "znver3")};
  ft_schedule *s =
      ft_schedule_new(ft_parse(ctx, source, &(ft_source_options){.function = "f"}), &options);
  cr_assert(s, "%s", ft_error_message(ctx));
  cr_assert_eq(ft_apply_script(s, script, NULL), FT_OK, "%s", ft_schedule_message(s));
  return s;
}

static ft_estimate estimate_of(ft_schedule *s, const char *sizes, int threads) {
  ft_estimate e;
  cr_assert_eq(ft_schedule_estimate(s, &(ft_auto_options){sizes, threads}, &e), FT_OK, "%s",
               ft_error_message(ctx));
  return e;
}

static bool logs(ft_schedule *s, const char *words) {
  return strstr(ft_schedule_log(s), words);
}

static const char sweeps[] = SOURCE(void f(int steps, int n, float a[n][n], float b[n][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) b[i][j] = (a[i - 1][j] + a[i + 1][j]) / 2;
    for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) a[i][j] = (b[i - 1][j] + b[i + 1][j]) / 2;
  }
});

Test(search, it_is_no_dearer_than_the_passes_in_their_order) {
  cr_expect(
      logs(scheduled(sweeps, "auto_schedule(sizes=\"steps=24 n=4000\", threads=2)"), "skew("));
  const char *stages = SOURCE(void f(int h, int w, const float in[h + 2][w + 2], float out[h][w]) {
    float across[h + 2][w];
    for (int y = 0; y < h + 2; y++) for (int x = 0; x < w; x++) across[y][x] = in[y][x] + in[y][x + 1] + in[y][x + 2];
    for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) out[y][x] = across[y][x] + across[y + 1][x] + across[y + 2][x];
  });
  const char *sizes = "h=40000 w=2000";
  ft_schedule *searched = scheduled(stages, ""), *in_order = scheduled(stages, "");
  ft_auto_options options = {sizes, 1};
  ft_auto_schedule(searched, &options);
  void (*const passes[])(ft_schedule *, const ft_auto_options *) = {
      ft_auto_inline, ft_auto_compute_at, ft_auto_tile, ft_auto_stream, ft_auto_prefetch};
  for (size_t i = 0; i < sizeof passes / sizeof *passes; i++)
    passes[i](in_order, &options);
  cr_expect_leq(estimate_of(searched, sizes, 1).seconds, estimate_of(in_order, sizes, 1).seconds);
}

Test(search, it_gives_the_same_script_whatever_the_context_has_done) {
  const char *script = "auto_schedule(sizes=\"steps=24 n=4000\", threads=16)";
  ft_schedule *first = scheduled(sweeps, script);
  cr_expect_str_eq(ft_schedule_log(scheduled(sweeps, script)), ft_schedule_log(first));
}

Test(search, no_plan_is_dearer_than_the_plain_loops) {
  static const char *const cases[][2] = {
      {SOURCE(void f(int n, int m, const float *x, const float *w, float *y) {
         for (int i = 1; i < n; i++) for (int j = 0; j < m; j++) y[i * m + j] = y[(i - 1) * m + j] + x[i * m + j];
         for (int e = 0; e < n * m; e++) for (int t = 0; t < 5; t++) y[e] += x[e + t] * w[t];
       }), "n=512 m=512"},
      {SOURCE(void f(int n, int m, const float *x, float *y) {
         for (int t = 0; t < n * 9; t++) for (int r = 0; r < m; r++) for (int c = 0; c < m; c++)
           y[(t * m + r) * m + c] = x[(t / 9 * (m + 2) + r + t / 3 % 3) * (m + 2) + c + t % 3];
       }), "n=16 m=52"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    ft_schedule *s = scheduled(cases[i][0], "");
    ft_auto_schedule(s, &(ft_auto_options){cases[i][1], 1});
    ft_estimate e = estimate_of(s, cases[i][1], 1);
    cr_expect_leq(e.seconds, 1.25 * e.plain_seconds, "%s", ft_schedule_log(s));
    check_program(ft_schedule_program(s), "n=3 m=17");
  }
}

static const char *chain_of_stages(Arena *a, int count) {
  Text text = {a};
  text_printf(&text, "void f(int n, const float *t0, const float *w, float *y) {\n");
  for (int s = 1; s <= count; s++)
    text_printf(&text,
                "float t%d[n]; for (int i = 0; i < n; i++) t%d[i] = t%d[i] * w[%d] + t0[i];\n", s,
                s, s - 1, s);
  text_printf(&text, "for (int i = 0; i < n; i++) y[i] = t%d[i]; }", count);
  return text_string(&text);
}

Test(search, past_its_budget_it_keeps_what_it_has) {
  SCRATCH(a, ctx);
  ft_schedule *s = scheduled(chain_of_stages(a, 500), "auto_schedule(sizes=\"n=2048\", threads=1)");
  cr_expect(logs(s, "at its limit") && logs(s, "inline("));
  cr_expect_lt(ctx->effort, 2000000000);
  cr_expect(ft_schedule_program(s), "%s", ft_error_message(ctx));
}

Test(search, a_loop_that_is_hard_to_analyse_leaves_budget_for_the_others) {
  ft_schedule *s = scheduled(SOURCE(typedef struct { int width, parts, shared, layers; } Sizes;
    void f(const Sizes *z, int at, const float *restrict w, float *restrict x, float *restrict y, float *restrict kept) {
      int narrow = z->width * z->shared / z->parts, each = z->width / z->parts, ratio = z->parts / z->shared;
      for (int l = 0; l < z->layers; l++) {
        for (int i = 0; i < z->width; i += 2)
          for (int v = 0; v < (i < narrow ? 2 : 1); v++) {
            float *p = v ? kept + (l * 9 + at) * narrow : x;
            p[i] = p[i + 1] * (i % each);
          }
        for (int h = 0; h < z->parts; h++) for (int t = 0; t < at; t++) for (int i = 0; i < each; i++)
          x[h * each + i] += kept[(l * 9 + t) * narrow + h / ratio * each + i];
        for (int i = 0; i < narrow; i++) for (int j = 0; j < z->width; j++) y[i] += w[(l * narrow + i) * z->width + j] * x[j];
        for (int i = 0; i < z->width; i++) for (int j = 0; j < narrow; j++) x[i] += w[(l * z->width + i) * narrow + j] * y[j];
      }
    }), "auto_schedule(sizes=\"z.width=512 z.parts=8 z.shared=8 z.layers=6 at=8\", threads=1)");
  cr_expect(!logs(s, "at its limit") && logs(s, "vectorize(@j.2"), "%s", ft_schedule_log(s));
}

Test(search, hints_reach_through_copies_of_structs_and_globals) {
  const char *copied = SOURCE(
    typedef struct { int rows, columns; } Shape;
    static void scale(Shape s, float *y) {
      int count = s.rows * s.columns;
      for (int i = 0; i < count; i++) y[i] *= 2;
    }
    void f(const Shape *s, float *y) { scale(*s, y); });
  cr_expect(!logs(scheduled(copied, "auto_schedule(sizes=\"s.rows=10 s.columns=10\", threads=2)"),
                  "parallelize"));
  cr_expect(
      logs(scheduled(copied, "auto_schedule(sizes=\"s.rows=3000 s.columns=3000\", threads=2)"),
           "9000000 trips"));
  cr_expect(logs(scheduled(copied, "auto_schedule(threads=2)"), "parallelize"));
  const char *global = SOURCE(int count = 100; void f(float *y) { for (int i = 0; i < count; i++) y[i] *= 2; });
  cr_expect(!logs(scheduled(global, "auto_schedule(threads=2)"), "parallelize"));
  cr_expect(logs(scheduled(global, "auto_schedule(sizes=\"count=9000000\", threads=2)"),
                 "9000000 trips"));
}

Test(search, declared_extents_bound_a_guess) {
  const char *rounds = SOURCE(void f(int n, double v[2000], double w[2000]) {
    for (int k = 1; k < n; k++) {
      double s = 0;
      for (int i = 0; i < k; i++) s += v[i] * w[k - i];
      for (int i = 0; i < k; i++) v[i] += s * w[i];
    }
  });
  cr_expect_str_eq(
      ft_schedule_log(scheduled(rounds, "auto_schedule(threads=2)")),
      ft_schedule_log(scheduled(rounds, "auto_schedule(sizes=\"n=2000\", threads=2)")));
}

Test(search, a_small_call_of_a_plan_for_large_ones_starts_no_threads) {
  ft_schedule *s = scheduled(SOURCE(void f(int m, int n, float y[m][n]) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[i][j] *= 2;
  }), "auto_schedule(threads=8)");
  cr_expect_gt(estimate_of(s, "m=4000 n=4000", 8).busy, 0.9);
  cr_expect_gt(estimate_of(s, "m=8 n=400000", 8).busy, 0.9);
  cr_expect_lt(estimate_of(s, "m=200 n=8", 8).busy, 0.13);
  // This much would be worth threads if it came from memory, but it is in cache.
  cr_expect_lt(estimate_of(s, "m=100 n=256", 8).busy, 0.13);
  check_program(ft_schedule_program(s), "m=3 n=5; m=301 n=997");
}

Test(search, short_rows_of_a_table_are_not_worth_their_tests) {
  const char *twice = SOURCE(void f(int m, int n, float **x, float **y) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[i][j] = 2 * x[i][j];
  });
  cr_expect(
      !logs(scheduled(twice, "auto_schedule(sizes=\"m=1000 n=16\", threads=1)"), "vectorize"));
  cr_expect(
      logs(scheduled(twice, "auto_schedule(sizes=\"m=1000 n=4000\", threads=2)"), "vectorize"));
}

Test(search, a_pointer_that_is_tested_at_each_access_is_tested_once) {
  ft_schedule *s = scheduled(SOURCE(typedef struct { int n; float *data; } Image;
    static float get(Image im, int i) { return im.data ? im.data[i] : 0; }
    void f(Image im, float *y) { for (int i = 0; i < im.n; i++) y[i] = get(im, i) * get(im, i + 1); }),
    "auto_schedule(threads=1)");
  cr_expect(logs(s, "unswitch(") && logs(s, "vectorize("), "%s", ft_schedule_log(s));
}

Test(search, a_stride_that_is_a_parameter_gets_a_version) {
  const char *axpy = SOURCE(void f(int n, const float *x, int incx, float *y, int incy) {
    for (int i = 0; i < n; i++) y[i * incy] += 2 * x[i * incx];
  });
  ft_schedule *s = scheduled(axpy, "auto_schedule(threads=1)");
  cr_expect(logs(s, "incx == 1") && logs(s, "vectorize"), "%s", ft_schedule_log(s));
  check_program(ft_schedule_program(s),
                "n=67 incx=1 incy=1; n=67 incx=1 incy=3; n=9 incx=2 incy=1");
  s = scheduled(axpy, "auto_strides(sizes=\"incx=2 incy=1\")\nauto_tile(sizes=\"incx=2 incy=1\")");
  cr_expect(logs(s, "incx == 2"));
  check_program(ft_schedule_program(s), "n=67 incx=2 incy=1; n=67 incx=1 incy=1");
  cr_expect(!logs(scheduled(axpy, "auto_schedule(sizes=\"incx=100 incy=100\")"), "specialize"));
}

Test(search, a_product_without_hints_has_a_version_for_small_sizes) {
  const char *product = SOURCE(void f(int m, int n, const float a[m][n], const float b[n][n], float c[m][n]) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
      c[i][j] += a[i][k] * b[k][j];
  });
  ft_schedule *s = scheduled(product, "auto_schedule(threads=2)");
  const char *log = ft_schedule_log(s), *threads = strstr(log, "parallelize(");
  cr_expect(logs(s, "n <= 32") && logs(s, "m <= 32"), "%s", log);
  cr_expect(threads && !strstr(threads + 1, "parallelize("), "%s", log);
  check_program(ft_schedule_program(s), "m=0 n=1; m=1 n=1; m=31 n=32; m=32 n=33; m=33 n=7");
  cr_expect(!logs(scheduled(product, "auto_schedule(sizes=\"m=500 n=500\")"), "specialize"));
}

Test(search, few_repeats_of_a_stencil_keep_the_threads_busy) {
  const char *sweeps = SOURCE(void f(int steps, int n, double a[n][n], double b[n][n]) {
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) b[i][j] = a[i - 1][j] + a[i + 1][j];
      for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) a[i][j] = b[i - 1][j] - b[i + 1][j];
    }
  });
  ft_schedule *s = scheduled(sweeps, "auto_schedule(sizes=\"n=3000\", threads=4)");
  cr_expect(logs(s, "steps <=") && logs(s, "skew"), "%s", ft_schedule_log(s));
  cr_expect_gt(estimate_of(s, "steps=5 n=3000", 4).busy, 0.9);
  check_program(ft_schedule_program(s), "steps=0 n=5; steps=3 n=37; steps=71 n=37");
  s = scheduled(sweeps, "auto_schedule(sizes=\"steps=500 n=3000\", threads=4)");
  cr_expect(!logs(s, "specialize"));
}

Test(search, a_version_for_equal_sizes_uses_the_constant) {
  const char *source = SOURCE(void f(int n, signed char k, int x[n]) { for (int i = 0; i < n; i++) x[i] += k * i; });
  CHECK(source, "specialize(@i, \"k == 3 && n > 2\")", .sizes = "n=5 k=3; n=2 k=3; n=5 k=4",
        .shows = "3 *");
  CHECK(source, "specialize(@i, \"k == 259\")", .sizes = "n=5 k=3");
  CHECK(source, "specialize(@i, \"k == 3 || n == 5\")", .sizes = "n=5 k=4; n=4 k=3");
}

Test(search, a_sum_outside_its_tiles_is_moved_inside_them) {
  ft_schedule *s = scheduled(SOURCE(void f(int n, const double a[n][n], double c[n][n]) {
    for (int top = 0; top < n / 96; top++) for (int left = 0; left < n / 96; left++)
      for (int p = 0; p < n; p++) for (int i = top * 96; i < top * 96 + 96; i++) for (int j = left * 96; j < left * 96 + 96; j++)
        c[i][j] -= a[i][p] * a[p][j];
  }), "auto_tile(sizes=\"n=960\", threads=1)");
  cr_expect(logs(s, "rows along") && logs(s, "stays in registers"), "%s", ft_schedule_log(s));
}

Test(search, a_length_in_memory_decides_whether_threads_start) {
  const char *global = SOURCE(int count; void f(float *y) { for (int i = 0; i < count; i++) y[i] *= 2; });
  cr_expect(
      logs(scheduled(global, "auto_schedule(sizes=\"count=500000\", threads=2)"), "min_work"));
  const char *member = SOURCE(
    typedef struct { int n; float *y; } Row;
    void f(const Row *r) { for (int i = 0; i < r->n; i++) r->y[i] *= 2; });
  cr_expect(logs(scheduled(member, "auto_schedule(sizes=\"r.n=500000\", threads=2)"), "min_work"));
}

Test(search, a_long_loop_gets_threads_even_where_memory_seems_the_limit) {
  const char *source = SOURCE(void f(int n, float *y) { for (int i = 0; i < n; i++) y[i] += 1; });
  cr_expect(
      logs(scheduled(source, "auto_schedule(sizes=\"n=500000000\", threads=2)"), "parallelize"));
}

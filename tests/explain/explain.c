// Explanations under a made-up roofline, so that only the measured times vary from run to run.
#include "harness/check.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const ft_roofline roofline = {{1, 64e9, {256e9, 128e9, 64e9, 16e9}},
                                     {4, 256e9, {1024e9, 512e9, 128e9, 32e9}}};

static const char two_nests[] = SOURCE(
  void two(long m, long n, const float a[restrict n][n], const float b[restrict n][n],
           float c[restrict n][n], const double x[restrict m], double y[restrict m]) {
    Li: for (long i = 0; i < n; i++)
      Lk: for (long k = 0; k < n; k++)
        Lj: for (long j = 0; j < n; j++)
          c[i][j] += a[i][k] * b[k][j];
    Lx: for (long i = 0; i < m; i++)
      y[i] = 2 * x[i];
  });

static ft_context *ctx;

static void set_up(void) {
  ctx = ft_context_new();
}

static void tear_down(void) {
  ft_context_free(ctx);
}

TestSuite(explain, .init = set_up, .fini = tear_down);

static ft_kernel *compile(const char *source, const char *script) {
  ft_kernel *kernel = ft_compile(ft_parse(ctx, source, NULL),
                                 &(ft_options){.script = script, .effort = FT_EFFORT_LOW});
  cr_assert(kernel, "%s", ft_error_message(ctx));
  return kernel;
}

static ft_explanation *explain(const char *source, const char *script, const char *sizes) {
  ft_kernel *kernel = compile(source, script);
  ft_explanation *e =
      ft_explain(kernel, &(ft_explain_options){.sizes = sizes, .roofline = &roofline});
  cr_assert(e, "%s", ft_error_message(ctx));
  ft_kernel_free(kernel);
  return e;
}

static const ft_loop_report *loop_named(const ft_explanation *e, const char *name) {
  const ft_loop_report *loop;
  for (int n = 0; (loop = ft_explanation_loop(e, n)) && strcmp(loop->name, name) != 0;)
    n++;
  cr_assert(loop, "no loop is named %s", name);
  return loop;
}

static void expect_words(ft_explanation *e, ft_explain_format form, const char *words) {
  const char *text = ft_explanation_text(e, form);
  cr_assert(text, "%s", ft_error_message(ctx));
  cr_expect(strstr(text, words), "no `%s` in:\n%s", words, text);
  cr_expect(!strstr(text, "nan") && !strstr(text, "inf") && !strstr(text, "2147483"), "%s", text);
}

Test(explain, tells_arithmetic_from_memory) {
  ft_explanation *e = explain(two_nests, "parallelize(Lx)\nvectorize(Lj)", "n=32 m=1000000000");
  const ft_loop_report *product = loop_named(e, "Li"), *copy = loop_named(e, "Lx");
  cr_expect_eq(product->ops, 2 * 32 * 32 * 32);
  cr_expect_eq(product->traffic->footprint_bytes, 3 * 32 * 32 * 4);
  cr_expect_eq(product->moved_bytes[FT_LEVEL_L3], 4 * 32 * 32 * 4);
  cr_expect_eq(product->ops_per_byte, 4);
  cr_expect_eq(product->fits_in, FT_LEVEL_L1);
  cr_expect_eq(product->arithmetic_seconds, product->ops / 64e9);
  cr_expect(product->is_vectorized && !copy->is_vectorized && isnan(product->seconds));
  cr_expect(copy->bottleneck == FT_BOTTLENECK_MEMORY && copy->busiest == FT_LEVEL_MEMORY);
  cr_expect_eq(copy->fits_in, FT_LEVEL_MEMORY);
  cr_expect_eq(copy->memory_seconds, 24e9 / 32e9);
  cr_expect_eq(copy->arithmetic_seconds, 2e9 / 256e9);
  expect_words(e, FT_EXPLAIN_REPORT, "memory: the traffic with main memory takes at least 750 ms");
  cr_expect(product->modelled_seconds > 0 &&
            product->modelled_seconds < copy->modelled_seconds / 1e4);
  expect_words(e, FT_EXPLAIN_REPORT, "modelled");
  expect_words(e, FT_EXPLAIN_REPORT, "a[0:32, 0:32]");
  expect_words(e, FT_EXPLAIN_SVG, "one thread");
  ft_explanation_free(e);
  e = explain(two_nests, NULL, "n=32 m=0");
  cr_expect_eq(loop_named(e, "Li")->bottleneck, FT_BOTTLENECK_ARITHMETIC);
  cr_expect_eq(loop_named(e, "Lx")->bottleneck, FT_BOTTLENECK_NONE);
  expect_words(e, FT_EXPLAIN_REPORT, "stays in L1");
}

Test(explain, tiling_lowers_the_traffic) {
  static const char tiles[] = "io, ii = split(Li, 32)\nko, ki = split(Lk, 32)\n"
                              "jo, ji = split(Lj, 32)\nreorder(io, ko, jo, ii, ki, ji)";
  const ft_loop_report *plain = loop_named(explain(two_nests, NULL, "n=32784 m=1"), "Li");
  const ft_loop_report *tiled = loop_named(explain(two_nests, tiles, "n=32784 m=1"), "io");
  cr_expect_eq(plain->ops, tiled->ops);
  cr_expect_gt(plain->moved_bytes[FT_LEVEL_L3], 8 * tiled->moved_bytes[FT_LEVEL_L3]);
  cr_expect(plain->bottleneck == FT_BOTTLENECK_MEMORY &&
            tiled->bottleneck == FT_BOTTLENECK_ARITHMETIC);
}

Test(explain, streaming_stores_are_not_read_first) {
  ft_explanation *e = explain(two_nests, "vectorize(Lx)\nstream_stores(Lx, y)", "n=1 m=1024");
  cr_expect_eq(loop_named(e, "Lx")->moved_bytes[FT_LEVEL_L3], 2 * 1024 * 8);
}

Test(explain, the_first_inner_loop_to_touch_a_line_moves_it) {
  ft_explanation *e = explain(SOURCE(void f(int8_t steps, int n, float x[n], float y[n]) {
    T: for (int t = 0; t < steps; t++) {
      A: for (int i = 0; i < n; i++) y[i] = x[i] * 2;
      B: for (int i = 0; i < n; i++) x[i] = y[i] * 2;
    }
  }), NULL, "n=1024");
  cr_expect_eq(loop_named(e, "T")->moved_bytes[FT_LEVEL_L1], 4 * 4096);
  cr_expect_float_eq(loop_named(e, "A")->moved_bytes[FT_LEVEL_L1], 3 * 4096, 1e-6);
  cr_expect_float_eq(loop_named(e, "B")->moved_bytes[FT_LEVEL_L1], 4096, 1e-6);
}

Test(explain, counts_integer_data_but_not_subscripts) {
  ft_explanation *e = explain(SOURCE(void f(int n, const int x[2 * n], const int at[n], int y[n]) {
    L: for (int i = 0; i < n; i++) y[i] = x[at[i] + 1] * 3 + (n - i);
  }), NULL, "n=100");
  cr_expect_eq(loop_named(e, "L")->ops, 200);
}

Test(explain, json_has_nests_guesses_and_reasons) {
  ft_explanation *e =
      explain(two_nests, "split(Lx, 8)\nauto_schedule(threads=2, sizes=\"n=1536\")", "m=5");
  json_t *root = json_loads(ft_explanation_text(e, FT_EXPLAIN_JSON), 0, NULL);
  const char *guess, *first_step, *reason, *limit;
  int m, depth;
  cr_assert(!json_unpack(root, "{s{si} s[s!] s{sn} s[{ss s[{si}]}] s[{sn s[s]} {ss}]}", "sizes",
                         "m", &m, "guessed", &guess, "kernel", "seconds", "nests", "limit", &limit,
                         "loops", "depth", &depth, "schedule", "reason", "steps", &first_step,
                         "reason", &reason),
            "%s", ft_explanation_text(e, FT_EXPLAIN_JSON));
  cr_expect(m == 5 && depth == 2 && !strcmp(guess, "n") && strstr(first_step, "split(Lx, 8)"));
  expect_words(e, FT_EXPLAIN_REPORT, reason);
  expect_words(e, FT_EXPLAIN_REPORT, "guessed: n.");
  expect_words(e, FT_EXPLAIN_HTML, "<h2>The schedule</h2>");
  json_decref(root);
}

Test(explain, times_each_nest) {
  ft_kernel *kernel = compile(two_nests, NULL);
  ft_call *call = ft_call_new(ft_kernel_program(kernel));
  ft_explain_options options = {call, 0.01, .roofline = &roofline};
  cr_expect(!ft_explain(kernel, &options) && ft_error_status(ctx) == FT_INVALID);
  ft_call_set(call, "n", ft_arg_int(64));
  ft_call_set(call, "m", ft_arg_int(3));
  cr_assert_eq(ft_call_generate(call, NULL), FT_OK);
  ft_explanation *e = ft_explain(kernel, &options);
  ft_call_free(call);
  cr_assert(e, "%s", ft_error_message(ctx));
  double whole = ft_explanation_loop(e, 0)->seconds, product = loop_named(e, "Li")->seconds;
  cr_expect(product > 0 && product <= whole && loop_named(e, "Lx")->seconds >= 0);
  expect_words(e, FT_EXPLAIN_REPORT, "two(m=3, n=64)");
  expect_words(e, FT_EXPLAIN_HTML, "as measured");
}

Test(explain, lists_only_the_version_that_runs) {
  const char *script = "few, many = specialize(Lx, \"m <= 32\")";
  for (int is_small = 0; is_small < 2; is_small++) {
    ft_explanation *e = explain(two_nests, script, is_small ? "n=8 m=32" : "n=8 m=33");
    cr_expect_str_eq(ft_explanation_loop(e, 4)->name, is_small ? "few" : "many");
    cr_expect(!ft_explanation_loop(e, 5));
  }
}

Test(explain, odd_kernels) {
  static const char *const sources[] = {
      "void f(void) {}", "float f(float x) { return x * x; }",
      "void f(int n, float *x) { for (int i = 0; i < n; i++) x[i] = 0; }",
      "int f(const char *s) { int n = 0; while (s[n]) n++; return n; }",
      ("void f(int n, const int *row, float *y) {"
       "  for (int i = 0; i < n; i++) for (int p = row[i]; p < row[i + 1]; p++) y[i] += 1; }")};
  for (size_t n = 0; n < sizeof sources / sizeof *sources; n++) {
    ft_explanation *e = explain(sources[n], NULL, NULL);
    expect_words(e, FT_EXPLAIN_REPORT, n < 3 ? "limited by" : "these counts are rough");
    expect_words(e, FT_EXPLAIN_JSON, "\"function\": \"f\"");
    expect_words(e, FT_EXPLAIN_HTML, "</svg>");
  }
}

Test(explain, refusals) {
  ft_kernel *kernel = compile(two_nests, NULL);
  cr_expect_null(ft_explain(kernel, &(ft_explain_options){.sizes = "q=1"}));
  cr_expect(strstr(ft_error_message(ctx), "no integer parameter `q`"));
  cr_expect_null(ft_explain(kernel, &(ft_explain_options){.roofline = &(ft_roofline){{1}}}));
  cr_expect(strstr(ft_error_message(ctx), "must be positive"));
  kernel = ft_compile(ft_parse(ctx, two_nests, NULL), &(ft_options){.specialize = "n"});
  cr_expect(!ft_explain(kernel, NULL) && ft_error_status(ctx) == FT_UNSUPPORTED);
  cr_expect_null(ft_explanation_text(explain(two_nests, NULL, NULL), 9));
  cr_expect(!ft_explain(NULL, NULL) && !ft_explanation_loop(NULL, 0));
}

static void *allocate(void *left, size_t size) {
  return (*(int *)left)-- == 0 ? NULL : malloc(size);
}

static void release(void *left, void *block) {
  (void)left;
  free(block);
}

Test(explain, memory_may_run_out_anywhere) {
  static int left = -1;
  ft_context_free(ctx);
  ctx = ft_context_new_with(&(ft_allocator){allocate, release, &left});
  ft_kernel *kernel =
      compile("void f(int n, float *x) { for (int i = 0; i < n; i++) x[i]++; }", NULL);
  for (int allowed = 0; left < 0; allowed++) {
    left = allowed;
    ft_explanation *e = ft_explain(kernel, &(ft_explain_options){.roofline = &roofline});
    bool worked =
        ft_explanation_text(e, FT_EXPLAIN_JSON) && ft_explanation_text(e, FT_EXPLAIN_HTML);
    cr_assert(worked || ft_error_status(ctx) == FT_NO_MEMORY, "%s", ft_error_message(ctx));
    ft_explanation_free(e);
  }
}

Test(explain, a_nest_that_finds_its_data_in_a_cache_is_plotted) {
  const char *source = SOURCE(void twice(long n, float x[n]) {
    First: for (long i = 0; i < n; i++)
      x[i] += 1;
    Second: for (long i = 0; i < n; i++)
      x[i] *= x[0];
  });
  expect_words(explain(source, NULL, "n=20000"), FT_EXPLAIN_SVG, "<title>Second: ");
}

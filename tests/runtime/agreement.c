// Verification passes right results and fails wrong ones. A wrong kernel here is another function
// with the same signature.
#include "calls.h"
#include "support/text.h"

static ft_status verify(Subject s, const ft_kernel *kernel, const char *sizes, uint64_t seed,
                        ft_agreement *agreement) {
  set_sizes(s, sizes);
  EXPECT_OK(s, ft_call_generate(s.call, &(ft_generate_options){seed}));
  return ft_call_verify(s.call, (ft_kernel *)kernel, agreement);
}

static const char *summing(Arena *a, const char *type, const char *end, const char *term,
                           const char *result) {
  return format(a,
                "typedef %s real; real f(long n, const real x[n]) { real s = 0, q = 0;"
                "  L: for (long i = 0; i < %s; i++) { real v = %s; s += v; q += v * v; }"
                "  return %s; }",
                type, end, term, result);
}

Test(agreement, reassociated_sums_pass) {
  static const char *const cases[][4] = {
      {"float", "x[i]", "s", "n=100000"},
      {"float", "0.1f", "s", "n=1000000"},
      {"double", "0.1", "s", "n=1000000"},
      {"float", "x[i] + 100", "q / n - (s / n) * (s / n)", "n=3000"},
      {"double", "x[i] + 1e6", "q / n - (s / n) * (s / n)", "n=3000"},
      {"float", "i % 2 ? 1000 + x[i] : -1000", "s", "n=1000"},
  };
  ft_context *ctx = ft_context_new();
  int64_t sensitive = 0;
  for (int i = 0; i < COUNT_OF(cases); i++) {
    SUBJECT s = subject_new(summing(arena_new(ctx), cases[i][0], "n", cases[i][1], cases[i][2]),
                            "vectorize(L, 8)");
    for (int seed = 0; seed < 3; seed++) {
      ft_agreement agreement;
      EXPECT_OK(s, verify(s, s.kernel, cases[i][3], seed, &agreement));
      sensitive += agreement.sensitive + agreement.unverified;
    }
  }
  cr_expect_geq(sensitive, 9, "these must need the measured error");
  ft_context_free(ctx);
}

Test(agreement, a_lost_term_fails) {
  static const char *const cases[][3] = {{"float", "x[i]", "n=10000"},
                                         {"float", "x[i] + 2", "n=1000"},
                                         {"double", "x[i]", "n=1000000"}};
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    SUBJECT s = subject_new(summing(a, cases[i][0], "n", cases[i][1], "s"), NULL);
    SUBJECT wrong = subject_new(summing(a, cases[i][0], "n - 1", cases[i][1], "s"), NULL);
    EXPECT_FAILS(s, verify(s, wrong.kernel, cases[i][2], 0, NULL), FT_MISMATCH, "the result is");
  }
  ft_context_free(ctx);
}

Test(agreement, wrong_elements_are_named_and_inputs_restored) {
  static const char *const cases[][4] = {
      {"int", "1", "(i == 2 && j == 1 ? 2 : 1)", "y[2][1] is"},
      {"float", "1", "(i == 3 ? 1.001f : 1)", "4 of its 16 elements differ"},
      {"float", "1", "(i == 3 ? NAN : 1)", "y[3][0] is nan"},
  };
  static const char source[] = "void f(int n, %s y[n][n]) {"
                               "  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)"
                               "    y[i][j] += %s; }";
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    SUBJECT s = subject_new(format(arena_new(ctx), source, cases[i][0], cases[i][1]), NULL);
    SUBJECT wrong = subject_new(format(arena_new(ctx), source, cases[i][0], cases[i][2]), NULL);
    ft_agreement agreement;
    EXPECT_OK(s, verify(s, s.kernel, "n=4", 0, &agreement));
    cr_expect(agreement.compared == 16 && !agreement.different);
    char before[64];
    memcpy(before, data_of(s, 1), sizeof before);
    EXPECT_FAILS(s, verify(s, wrong.kernel, "n=4", 0, NULL), FT_MISMATCH, cases[i][3]);
    cr_expect_arr_eq(data_of(s, 1), before, sizeof before);
  }
  ft_context_free(ctx);
}

Test(agreement, chaos_at_a_few_elements_passes) {
  static const char source[] =
      "void f(int n, int trips[n][n]) {"
      "  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {"
      "    float x = 0, y = 0; int k = 0;"
      "    for (; k < %d && x * x + y * y < 4; k++) {"
      "      float next = %s + (3.f * j / n - 2); y = 2 * x * y + (2.f * i / n - 1); x = next; }"
      "    trips[i][j] = k; } }";
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  SUBJECT s = subject_new(format(a, source, 300, "x * x - y * y"), NULL);
  SUBJECT fused = subject_new(format(a, source, 300, "fmaf(x, x, -y * y)"), NULL);
  SUBJECT wrong = subject_new(format(a, source, 299, "x * x - y * y"), NULL);
  ft_agreement agreement;
  EXPECT_OK(s, verify(s, fused.kernel, "n=150", 0, &agreement));
  cr_expect_gt(agreement.unverified, 0, "the elements that differ must be owned up to");
  cr_expect_eq(agreement.unverified, agreement.different);
  EXPECT_FAILS(s, verify(s, wrong.kernel, "n=150", 0, NULL), FT_MISMATCH, "is 299");
  ft_context_free(ctx);
}

Test(agreement, strict_mode_allows_nothing) {
  SUBJECT s = subject_new("float f(float x) { return x / 3; }", NULL);
  ft_program *near = ft_parse(s.ctx, "float f(float x) { return x / 3 * 1.0000002f; }", NULL);
  EXPECT_OK(s, verify(s, ft_compile(near, NULL), "", 0, NULL));
  ft_kernel *strict = ft_compile(near, &(ft_options){.fp = FT_FP_STRICT});
  EXPECT_FAILS(s, verify(s, strict, "", 0, NULL), FT_MISMATCH, "the result is");
}

Test(agreement, a_broken_word_is_reported) {
  static const char *const cases[][3] = {
      {"const float x[n]", "y[i] = x[i + 1];", "'x' is out of bounds"},
      {"const float x[n][n]", "y[i] = x[0][i + 1];", "'x' is out of bounds"},
      {"const float x[n * n]", "for (int j = 0; j < n; j++) y[i] += x[i * n + j + 1];", "'x'"},
      {"const float x[n]", "y[i - 1] = x[i];", "'y' is out of bounds"},
      {"const float x[n]", "ft_assume(n % 4 == 0); y[i] = x[i];", "the assumption `"},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    SUBJECT s =
        subject_new(format(arena_new(ctx),
                           "void f(int n, %s, float y[n]) { for (int i = 0; i < n; i++) { %s } }",
                           cases[i][0], cases[i][1]),
                    NULL);
    EXPECT_FAILS(s, verify(s, s.kernel, "n=5", 0, NULL), i < 4 ? FT_OUT_OF_BOUNDS : FT_ASSERTION,
                 cases[i][2]);
  }
  ft_context_free(ctx);
}

static int twice(int x) {
  return 2 * x;
}

Test(agreement, the_reference_finds_registered_functions) {
  SUBJECT s = {ft_context_new()};
  ft_register_function(s.ctx, "twice", (void (*)(void))twice, true);
  s.program = ft_parse(s.ctx, "int twice(int); int f(int x) { return twice(x); }", NULL);
  s.call = ft_call_new(s.program);
  EXPECT_OK(s, verify(s, ft_compile(s.program, NULL), "x=4", 0, NULL));
}

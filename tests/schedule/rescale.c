// A running maximum with rescaled sums, on ordinary and on extreme data.
#include "harness/check.h"
#include "support/list.h"

#include <math.h>

#define MATH                                                                                       \
  "float expf(float), fmaxf(float, float), logf(float); double exp(double), exp2(double);"

static const char softmax[] = MATH SOURCE(
  void softmax(int n, const float x[n], float y[n]) {
    float most = -__builtin_inff(), sum = 0;
    M: for (int j = 0; j < n; j++) most = fmaxf(most, x[j]);
    S: for (int j = 0; j < n; j++) { y[j] = expf(x[j] - most); sum += y[j]; }
    for (int j = 0; j < n; j++) y[j] /= sum;
  });

static const char attend[] = MATH SOURCE(
  void attend(int n, int d, const float x[n], const float v[n][d], float out[d + 1]) {
    float s[n], most = -__builtin_inff(), e;
    M: for (int j = 0; j < n; j++) { s[j] = x[j] / 2; if (s[j] > most) most = s[j]; }
    float mix[d], sum = 0;
    for (int p = 0; p < d; p++) mix[p] = 0;
    S: for (int j = 0; j < n; j++) {
      e = expf(s[j] - most);
      sum += e;
      P: for (int p = 0; p < d; p++) mix[p] += e * v[j][p];
    }
    for (int p = 0; p < d; p++) out[p] = mix[p];
    out[d] = sum;
  });

Test(rescale, sums_in_the_pass_that_finds_the_maximum) {
  CHECK(softmax, "blocks, sums = rescale(M, S, 4)\nvectorize(M)\nvectorize(sums)",
        .shows = "expf(x[jo * 4 + j] - reference)");
  CHECK(attend, "rescale(M, S, 5)", .shows = "mix_r[p] +=");
  CHECK(MATH SOURCE(void log_sum(int n, const float x[n + 1], const int keep[n + 1], double y[1]) {
          float most = x[0];
          M: for (int j = 1; j <= n; j++) most = fmaxf(x[j], most);
          double sum = 1;
          S: for (int j = 0; j <= n; j++) if (keep[j] & 1) { double e = exp2(x[j] - most); sum += e / 3; }
          y[0] = sum;
        }), "rescale(M, S, 3)", .sizes = "n=9");
}

static void call_attend(const char *script, int n, float *x, float *v, float *out) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, attend, NULL), NULL);
  cr_assert_eq(ft_apply_script(s, script, NULL), FT_OK, "%s", ft_schedule_message(s));
  ft_kernel *kernel = ft_compile(ft_schedule_program(s), NULL);
  cr_assert(kernel, "%s", ft_error_message(ctx));
  void (*function)(int, int, float *, float *, float *) =
      (void (*)(int, int, float *, float *, float *))ft_kernel_entry(kernel);
  enum { CASES = 7 * 7 * 7 };
  for (int k = 0; k < CASES; k++)
    function(n, 1, x + k * n, v + k * n, out + 2 * k);
  ft_kernel_free(kernel);
  ft_context_free(ctx);
}

// Each of three blocks holds one kind of score, so masked, infinite and NaN ones come in any order.
Test(rescale, keeps_infinities_nan_and_masked_rows) {
  enum { KINDS = 7, CASES = KINDS * KINDS * KINDS, N = 24 };
  static const float scores[KINDS] = {-INFINITY, INFINITY, NAN, 0, -300, 300, -3e38f};
  static const float weights[] = {1, 3e37f, INFINITY};
  static float x[CASES][N], v[CASES][N], plain[CASES][2], fast[CASES][2];
  for (int w = 0; w < COUNT_OF(weights); w++) {
    for (int k = 0; k < CASES; k++)
      for (int j = 0; j < N; j++) {
        x[k][j] = scores[(j < 8    ? k
                          : j < 16 ? k / KINDS
                                   : k / KINDS / KINDS) %
                         KINDS] +
                  (float)(j % 3);
        v[k][j] = j < 16 ? weights[w] / (w == 1 ? 2 : 1) : 1;
      }
    call_attend("", N, x[0], v[0], plain[0]);
    call_attend("blocks, sums = rescale(M, S, 8)\nvectorize(M)", N, x[0], v[0], fast[0]);
    for (int k = 0; k < 2 * CASES; k++) {
      float want = plain[k / 2][k % 2], got = fast[k / 2][k % 2];
      cr_assert(isnan(want) ? isnan(got) : got == want || fabsf(got - want) <= 1e-5f * fabsf(want),
                "weights %d, case %d: %g for %g", w, k / 2, (double)got, (double)want);
    }
  }
}

#define TWO_LOOPS(between, term)                                                                   \
  MATH "void f(int n, const float x[n], float y[n + 1]) { float m = 0, s = 0, c = 1;"              \
       "M: for (int j = 0; j < n; j++) m = fmaxf(m, x[j]);" between                                \
       "S: for (int j = 0; j < n; j++) {" term "} y[n] = s; }"

Test(rescale, refuses) {
  CHECK_REFUSED(FT_ILLEGAL, "the flags forbid", softmax, "rescale(M, S)",
                .fp = FT_FP_NO_REASSOCIATE);
  CHECK_REFUSED(FT_INVALID, "finds no maximum", TWO_LOOPS("", "s += expf(m - x[j]);"),
                "rescale(M, S)");
  CHECK_REFUSED(FT_INVALID, "sums no multiples", TWO_LOOPS("", "s += expf(x[j] - m) + 1;"),
                "rescale(M, S)");
  CHECK_REFUSED(FT_INVALID, "sums no multiples", TWO_LOOPS("", "s += expf(x[j] - m) * m;"),
                "rescale(M, S)");
  CHECK_REFUSED(FT_UNPROVED, "`m`, which is set after",
                TWO_LOOPS("m -= 1;", "s += expf(x[j] - m);"), "rescale(M, S)");
  CHECK_REFUSED(FT_UNPROVED, "`c`, which is set after",
                TWO_LOOPS("c = m;", "s += c * expf(x[j] - m);"), "rescale(M, S)");
  CHECK_REFUSED(FT_UNSUPPORTED, "does more with `s`",
                TWO_LOOPS("", "s += expf(x[j] - m); y[j] = s;"), "rescale(M, S)");
  CHECK_REFUSED(FT_ILLEGAL, "y[", TWO_LOOPS("", "s += y[j] * expf(x[j] - m); y[j + 1] = 2;"),
                "rescale(M, S)");
}

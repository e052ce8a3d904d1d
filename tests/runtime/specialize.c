// Kernels that compile a version for each value of a parameter.
#include "harness/check.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

FT_KERNEL(taps,
  double taps(int n, const double x[n], float gain) {
    double sum = 0;
    L: for (int i = 0; i < n; i++)
      sum += gain * x[i];
    return sum;
  });

static const double ramp[] = {1, 2, 3, 4, 5, 6, 7, 8};

// Only a loop with a constant number of trips can be unrolled in full.
static void unroll_and_count(ft_schedule *s, void *count) {
  ft_apply_script(s, "unroll(L)", NULL);
  ++*(int *)count;
}

static void *call_every_size(void *k) {
  bool right = true;
  for (int round = 0; round < 50; round++)
    for (int n = 2; n <= 8; n++)
      right &= FT_ENTRY(k, taps)(n, ramp, 2) == n * (n + 1);
  return right ? k : NULL;
}

Test(specialize, one_version_for_each_value) {
  ft_context *ctx = ft_context_new();
  int runs = 0;
  cr_assert_null(FT_OPTIMIZE(ctx, taps, .script = "unroll(L)"));
  ft_kernel *k =
      FT_OPTIMIZE(ctx, taps, .schedule = unroll_and_count, .user = &runs, .specialize = "n");
  cr_assert(k, "%s", ft_error_message(ctx));
  cr_assert_eq(ft_kernel_version_count(k), 0);
  pthread_t threads[8];
  for (int i = 0; i < 8; i++)
    pthread_create(&threads[i], NULL, call_every_size, k);
  for (int i = 0; i < 8; i++) {
    void *result;
    pthread_join(threads[i], &result);
    cr_assert_eq(result, k);
  }
  ft_outcome outcome;
  ft_value args[] = {{.i = 3 + (1L << 32)}, {.p = (void *)ramp}, {.f = 1}};
  cr_assert(ft_kernel_call(k, args, &outcome) == FT_OK && outcome.result.f == 6);
  cr_assert(ft_kernel_version_count(k) == 7 && runs == 7);
  ft_kernel_free(k);

  k = FT_OPTIMIZE(ctx, taps, .specialize = " gain, n,gain");
  cr_assert_eq(FT_ENTRY(k, taps)(2, ramp, 0.5F), 1.5);
  cr_assert_eq(FT_ENTRY(k, taps)(2, ramp, 3), 9);
  cr_assert(isnan(FT_ENTRY(k, taps)(2, ramp, NAN)));
  cr_assert_eq(FT_ENTRY(k, taps)(0, ramp, 3), 0);
  cr_assert_eq(ft_kernel_version_count(k), 4);
  ft_context_free(ctx);
}

static void note_status(void *seen, ft_status status, const ft_outcome *outcome) {
  cr_assert(strstr(outcome->reason, "Missing"), "%s", outcome->reason);
  *(ft_status *)seen = status;
}

Test(specialize, refusals) {
  ft_context *ctx = ft_context_new();
  cr_assert_null(FT_OPTIMIZE(ctx, taps, .specialize = "x"));
  cr_assert(strstr(ft_error_message(ctx), "no scalar parameter"));
  cr_assert_null(FT_OPTIMIZE(ctx, taps, .specialize = "n, m"));
  ft_error_clear(ctx);

  ft_status seen = FT_OK;
  ft_kernel *k = FT_OPTIMIZE(ctx, taps, .script = "unroll(Missing)", .specialize = "n",
                             .on_error = note_status, .user = &seen);
  cr_assert(FT_ENTRY(k, taps)(2, ramp, 1) == 0 && seen == FT_INVALID);
  cr_assert(ft_kernel_version_count(k) == 0 && ft_error_status(ctx) == FT_OK);
  cr_assert_null(ft_kernel_image(k, &(size_t){0}));
  ft_context_free(ctx);
}

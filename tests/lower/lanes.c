// What a vector loop does a lane at a time, and other forms that few kernels take.
#include "kernels.h"

void omp_set_num_threads(int count);

static int calls;

static int scaled(int x, int by) {
  calls++;
  return x * by;
}

Test(lanes, a_pure_function_is_called_for_the_lanes_that_are_on) {
  const char *source = SOURCE(int scaled(int x, int by); void f(long n, const int x[n], int y[n]) {
    L: for (long i = 0; i < n; i++)
      if (x[i] != 3) y[i] = scaled(x[i], 10);
  });
  ft_context *ctx = ft_context_new();
  ft_register_function(ctx, "scaled", (void (*)(void))scaled, true);
  ft_kernel *kernel = compiled(ctx, source, (ft_options){.script = "vectorize(L, 4)"});
  int x[6] = {1, 2, 3, 4, 5, 6}, y[7] = {0};
  cr_assert_eq(ft_kernel_call(kernel, ARGS({6}, {.p = x}, {.p = y}), NULL), FT_OK);
  cr_assert_arr_eq(y, ((int[]){10, 20, 0, 40, 50, 60, 0}), sizeof y);
  cr_assert_eq(calls, 5);
  ft_context_free(ctx);
}

Test(lanes, a_function_that_is_given_an_address_is_refused) {
  CHECK_REFUSED(FT_UNSUPPORTED, "function", SOURCE(void touch(int *p); void f(long n, int y[n]) {
    L: for (long i = 0; i < n; i++) touch(&y[i]);
  }), "vectorize(L)");
}

Test(lanes, prefetch_of_scattered_cells) {
  CHECK(SOURCE(void f(long n, const int pick[n], const int x[n], int y[n]) {
    L: for (long i = 0; i < n; i++) y[i] = x[pick[i]];
  }), "prefetch(L, x, 3)\nvectorize(L, 4)");
}

Test(lanes, all_lanes_in_one_block_of_a_split_dimension) {
  CHECK(SOURCE(void f(long n, const int x[n + 1][8], int y[4 * n]) {
    L: for (long i = 0; i < 4 * n; i++) y[i] = x[i / 8][i % 8] + x[(i + 4) / 8][(i + 4) % 8];
  }), "vectorize(L, 4)");
  CHECK(SOURCE(void f(long n, const int x[n + 1][8], int y[4 * n]) {
    L: for (long i = 0; i < 4 * n; i++) y[i] = x[(i + 1) / 8][(i + 1) % 8];
  }), "vectorize(L, 4)");
}

Test(lanes, truth_values_are_reduced_over_a_tail) {
  const char *source = SOURCE(bool f(long m, long n, const int x[m][n], bool any[n]) {
    bool all = true;
    I: for (long i = 0; i < m; i++)
      J: for (long j = 0; j < n; j++) {
        all &= x[i][j] != 5;
        any[j] |= x[i][j] == 1;
      }
    return all;
  });
  CHECK(source, "parallelize(I)\nvectorize(J, 4)");
  CHECK(source, "parallelize(I, reduction=atomic)");
  // Only the lowest bit of the operand counts, so it is no truth value.
  CHECK(SOURCE(void f(long n, const int x[n], bool odd[n]) {
    L: for (long i = 0; i < n; i++) odd[i] &= x[i];
  }), "vectorize(L, 4)");
  CHECK(SOURCE(void f(long m, long n, const int x[m][n], bool all[m]) {
    for (long i = 0; i < m; i++)
      L: for (long j = 0; j < n; j++) all[i] &= x[i][j] != 1;
  }), "vectorize(L, 4)");
}

Test(lanes, a_shared_load_under_a_test_that_keeps_a_lane) {
  CHECK(SOURCE(void f(long m, const int w[m], const int x[m][8], int y[m][8]) {
    for (long i = 0; i < m; i++)
      L: for (long j = 0; j < 8; j++) {
        y[i][j] += 1;
        if (j > 0) y[i][j] += w[i] * x[i][j - 1];
      }
  }), "vectorize(L, 8)");
}

Test(lanes, a_jump_from_the_step_of_a_loop) {
  CHECK(SOURCE(void f(long n, int y[n]) {
    L: for (long i = 0; i < n; i++)
      for (int k = 1; k < 100; k *= 2) {
        if (k > y[i]) break;
        if (k == 2) continue;
        y[i] -= 1;
      }
  }), "vectorize(L, 4)");
}

Test(baseline, pragmas_get_threads_unless_a_local_is_carried) {
  const char *source = "long f(long n, long y[n], long z[n]) {\n"
                       "  long t, sum = 0, last = 0;\n"
                       "#pragma omp parallel for\n"
                       "  for (long i = 0; i < n; i++) { t = 2 * i; y[i] = t; sum += t; }\n"
                       "#pragma omp parallel for\n"
                       "  for (long i = 0; i < n; i++) { z[i] = last; last = y[i]; }\n"
                       "  return sum;\n"
                       "}\n";
  enum { N = 1000 };
  static long y[N], z[N];
  omp_set_num_threads(3);
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, source, (ft_options){.effort = FT_EFFORT_BASELINE});
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(kernel, ARGS({N}, {.p = y}, {.p = z}), &outcome), FT_OK);
  cr_assert_eq(outcome.result.i, (long)N * (N - 1));
  for (long i = 1; i < N; i++)
    cr_assert(y[i] == 2 * i && z[i] == y[i - 1]);
  ft_context_free(ctx);
}

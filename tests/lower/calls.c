// What happens around the loops: tests at entry, failures, scratch and teams.
#include "kernels.h"

#include <math.h>
#include <sys/mman.h>

void omp_set_num_threads(int count);
void omp_set_max_active_levels(int levels);
void GOMP_parallel(void (*start)(void *), void *data, unsigned threads, unsigned flags);

Test(entry, overlap_is_judged_by_what_is_accessed) {
  ft_context *ctx = ft_context_new();
  ft_kernel *add = compiled(ctx, SOURCE(void f(long n, const int *a, const int *b, int *y) {
    L: for (long i = 0; i < n; i++) y[i] = a[i] + b[i] + 1;
  }), (ft_options){.script = "vectorize(L)"});
  int zeros[8] = {0}, x[16] = {0};
  cr_assert(falls_back(add, ARGS({4}, {.p = x}, {.p = zeros}, {.p = x + 1})));
  cr_assert_arr_eq(x, ((int[]){0, 1, 2, 3, 4, 0}), 6 * sizeof *x);
  cr_assert(falls_back(add, ARGS({4}, {.p = x + 3}, {.p = zeros}, {.p = x})));
  cr_assert_not(falls_back(add, ARGS({4}, {.p = x}, {.p = x + 1}, {.p = x + 5})));
  cr_assert_not(falls_back(add, ARGS({4}, {.p = x}, {.p = x}, {.p = x})));
  cr_assert_not(falls_back(add, ARGS({-3}, {.p = x}, {.p = NULL}, {.p = x + 1})));

  ft_kernel *pick = compiled(ctx, SOURCE(void f(long n, const int *p, const int *a, int *y) {
    L: for (long i = 0; i < n; i++) y[i] = a[p[i]];
  }), (ft_options){.script = "vectorize(L)"});
  cr_assert_not(falls_back(pick, ARGS({2}, {.p = (int[]){0, 7}}, {.p = x}, {.p = x + 8})));
  cr_assert(falls_back(pick, ARGS({2}, {.p = (int[]){0, 8}}, {.p = x}, {.p = x + 8})));

  ft_kernel *rows = compiled(ctx, SOURCE(void f(long m, long n, long stride, int *y) {
    I: for (long i = 0; i < m; i++) J: for (long j = 0; j < n; j++) y[i * stride + j] = 10 * i + j;
  }), (ft_options){.script = "reorder(J, I)"});
  cr_assert_not(falls_back(rows, ARGS({2}, {3}, {3}, {.p = x})));
  cr_assert(falls_back(rows, ARGS({2}, {3}, {1}, {.p = x})));
  cr_assert_arr_eq(x, ((int[]){0, 10, 11, 12}), 4 * sizeof *x);
  ft_context_free(ctx);
}

Test(entry, a_position_that_cannot_be_scanned_stays_in_its_row) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long m, long n, const int p[m], int y[m * n]) {
    for (long i = 0; i < m; i++) L: for (long j = 0; j < n; j++) y[i * n + j] += 1;
    for (long i = 0; i < m; i++) if (y[i * n] > 1) y[p[i]] = 7;
  }), (ft_options){.script = "vectorize(L)"});
  int y[6] = {1, 0, 0, 0, 0, 0};
  cr_assert_not(falls_back(kernel, ARGS({2}, {3}, {.p = (int[]){5, -9}}, {.p = y})));
  cr_assert_arr_eq(y, ((int[]){2, 1, 1, 1, 1, 7}), sizeof y);
  ft_context_free(ctx);
}

Test(entry, plain_loops_read_their_bound_again) {
  ft_context *ctx = ft_context_new();
  const char *source = SOURCE(void f(const int *n, int *y) {
    L: for (int i = 0; i < *n; i++) y[i] = 3;
  });
  for (int scheduled = 0; scheduled < 2; scheduled++) {
    int x[6] = {0, 6};
    ft_kernel *kernel =
        compiled(ctx, source, (ft_options){.script = scheduled ? "vectorize(L)" : NULL});
    cr_assert_eq(falls_back(kernel, ARGS({.p = x + 1}, {.p = x})), scheduled);
    cr_assert_arr_eq(x, ((int[]){3, 3, 3, 0, 0, 0}), sizeof x);
  }
  ft_context_free(ctx);
}

Test(entry, offsets_have_64_bits) {
  const size_t side = 66000;
  char *b = mmap(NULL, side * side, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (b == MAP_FAILED)
    cr_skip_test("no room to map 4 GB");
  ft_context *ctx = ft_context_new();
  const char *scripts[] = {"unroll(L, 2)", "vectorize(L)"};
  for (int i = 0; i < 2; i++) {
    ft_kernel *kernel = compiled(ctx, SOURCE(void f(int n, char x, char b[n][n]) {
      L: for (int i = n - 2; i < n; i++) b[i][n - 1] = x;
    }), (ft_options){.script = scripts[i]});
    falls_back(kernel, ARGS({(int64_t)side}, {7 + i}, {.p = b}));
    cr_assert_eq(b[4355999999], 7 + i);
    cr_assert_eq(b[61032703], 0);
  }
  munmap(b, side * side);
  ft_context_free(ctx);
}

Test(failures, reach_the_caller_from_vectors_and_teams) {
  ft_context *ctx = ft_context_new();
  const char *source = "void f(long n, long size, const int p[n], int y[n]) {\n"
                       "  L: for (long i = 0; i < n; i++) {\n"
                       "    int scratch[size][size];\n"
                       "    scratch[0][0] = 1;\n"
                       "    y[i] = p[p[i]] + scratch[0][0];\n"
                       "  }\n"
                       "}\n";
  const char *scripts[] = {NULL, "parallelize(L)", "vectorize(L)",
                           "parallelize(L, dynamic=true)\nvectorize(L, 4)"};
  omp_set_num_threads(3);
  for (int i = 0; i < 4; i++) {
    ft_kernel *kernel =
        compiled(ctx, source, (ft_options){.script = scripts[i], .check_bounds = true});
    int p[19] = {0}, y[19];
    ft_outcome outcome;
    cr_assert_eq(ft_kernel_call(kernel, ARGS({19}, {2}, {.p = p}, {.p = y}), NULL), FT_OK);
    // The size wraps to 0 in 64 bits. It is not needed if the loop makes no trip.
    cr_assert_eq(ft_kernel_call(kernel, ARGS({0}, {1L << 32}, {.p = p}, {.p = y}), NULL), FT_OK);
    cr_assert_eq(ft_kernel_call(kernel, ARGS({19}, {1L << 32}, {.p = p}, {.p = y}), &outcome),
                 FT_NO_MEMORY);
    cr_assert_eq(outcome.place.line, 3);
    p[18] = 19;
    cr_assert_eq(ft_kernel_call(kernel, ARGS({19}, {2}, {.p = p}, {.p = y}), &outcome),
                 FT_OUT_OF_BOUNDS);
    cr_assert_eq(outcome.place.line, 5);
  }
  ft_context_free(ctx);
}

static void sum_and_count(void *kernel) {
  long sum = 0;
  int counts[3] = {0};
  for (long n = 1; n <= 100; n += 99)
    ft_kernel_call(kernel, ARGS({n}, {.p = &sum}, {.p = counts}), NULL);
  cr_expect(sum == 4950 && counts[0] == 35 && counts[1] == 33 && counts[2] == 33);
}

Test(teams, of_any_size_and_inside_others) {
  ft_context *ctx = ft_context_new();
  const char *scripts[] = {"parallelize(L)", "parallelize(L, chunk=7)",
                           "parallelize(L, dynamic=true)"};
  for (int i = 0; i < 3; i++) {
    ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, long sum[1], int counts[3]) {
      L: for (long i = 0; i < n; i++) { sum[0] += i; counts[i % 3]++; }
    }), (ft_options){.script = scripts[i]});
    for (int threads = 1; threads <= 7; threads += 3) {
      omp_set_num_threads(threads);
      omp_set_max_active_levels(1 + i % 2);
      sum_and_count(kernel);
      GOMP_parallel(sum_and_count, kernel, 2, 0);
    }
  }
  ft_context_free(ctx);
}

Test(vectors, extrema_respect_nan_and_infinity) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, const float x[n], float y[2]) {
    L: for (long i = 0; i < n; i++) {
      y[0] = fmaxf(y[0], x[i]);
      if (x[i] > y[1]) y[1] = x[i];
    }
  }), (ft_options){.script = "vectorize(L)"});
  float x[40], y[2] = {NAN, -5};
  for (int i = 0; i < 40; i++)
    x[i] = i == 20 ? -INFINITY : i == 37 ? -2 : NAN;
  falls_back(kernel, ARGS({20}, {.p = x}, {.p = y}));
  cr_assert(isnan(y[0]) && y[1] == -5);
  falls_back(kernel, ARGS({21}, {.p = x}, {.p = y}));
  cr_assert(y[0] == -INFINITY && y[1] == -5);
  falls_back(kernel, ARGS({40}, {.p = x}, {.p = y}));
  cr_assert(y[0] == -2 && y[1] == -2);
  ft_context_free(ctx);
}

static long misalignment(const float *p, long alignment) {
  return (long)((uintptr_t)p % (uintptr_t)alignment);
}

Test(scratch, is_aligned_at_every_size) {
  ft_context *ctx = ft_context_new();
  ft_register_function(ctx, "misalignment", (void (*)(void))misalignment, false);
  ft_kernel *kernel = compiled(ctx, SOURCE(
    long misalignment(const float *p, long alignment);
    long f(long n) {
      float small[5], varying[n], paged[n];
      small[4] = varying[n - 1] = paged[n - 1] = 1;
      long x = misalignment(small, 64), y = misalignment(varying, 64), z = misalignment(paged, 4096);
      return x + y + z + (long)(varying[n - 1] + paged[n - 1]);
    }), (ft_options){.script = "var_align(paged, 4096)"});
  for (long n = 1; n < 20000000; n *= 11) {
    ft_outcome outcome;
    cr_assert_eq(ft_kernel_call(kernel, ARGS({n}), &outcome), FT_OK);
    cr_assert_eq(outcome.result.i, 2);
  }
  ft_context_free(ctx);
}

// Tests at entry are cheap, and send no call to the plain loops without need.
#include "kernels.h"

#include <criterion/redirect.h>
#include <string.h>
#include <sys/mman.h>

Test(entry_tests, a_divided_subscript_reaches_only_as_far_as_its_quotient) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(int d, int n, int g, const int *s, int *y) {
    L: for (int i = 0; i < d; i++) {
      int total = 0;
      for (int j = 0; j < n; j += g) total += s[(i * n + j) / g];
      y[i] = total;
    }
  }), (ft_options){.script = "reverse(L)"});
  int cells[10] = {0, 0, 1, 2, 3, 4, 5, 6}, *s = cells + 2;
  cr_expect_not(falls_back(kernel, ARGS({2}, {12}, {4}, {.p = s}, {.p = s + 6})));
  cr_expect_not(falls_back(kernel, ARGS({2}, {12}, {4}, {.p = s}, {.p = s - 2})));
  cr_expect(cells[0] == 6 && cells[9] == 15);
  cr_expect(falls_back(kernel, ARGS({2}, {12}, {4}, {.p = s}, {.p = s + 5})));
  ft_context_free(ctx);
}

Test(entry_tests, two_spellings_of_one_array_do_not_add_up) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(int m, int n, int c, const int *x, int *y) {
    for (int b = 0; b < m; b++) for (int t = 0; t < n; t++) y[0] += x[b * n * c + t * c];
    L: for (int bt = 0; bt < m * n; bt++) y[1] += x[bt * c + 1];
  }), (ft_options){.script = "reverse(L)"});
  int x[14] = {0};
  cr_expect_not(falls_back(kernel, ARGS({2}, {3}, {2}, {.p = x}, {.p = x + 12})));
  cr_expect(falls_back(kernel, ARGS({2}, {3}, {2}, {.p = x}, {.p = x + 11})));
  ft_context_free(ctx);
}

Test(entry_tests, a_loop_with_a_step_ends_at_its_last_trip) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(int n, const int *x, int *y) {
    L: for (int i = 0; i < n; i += 4) y[i / 4] = x[i] + x[i + 3];
  }), (ft_options){.script = "reverse(L)"});
  int x[12] = {0};
  cr_expect_not(falls_back(kernel, ARGS({8}, {.p = x}, {.p = x + 8})));
  cr_expect(falls_back(kernel, ARGS({8}, {.p = x}, {.p = x + 7})));
  cr_expect(falls_back(kernel, ARGS({5}, {.p = x}, {.p = x + 7})));
  ft_context_free(ctx);
}

Test(entry_tests, a_counter_is_within_what_its_loop_has_tested) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, int m, const int *x, int *y) {
    for (int down = m - 1; down >= 0; down--) {
      L: for (long i = 0; i < n; i++) y[i * m + down] += x[down];
      if (y[down] > 9) break;
    }
    for (int up = 0; n > 1 && m > up; up++) {
      y[up] += x[up];
      if (y[up] > 9) break;
    }
  }), (ft_options){.script = "reverse(L)"});
  int cells[15] = {0}, *y = cells + 3;
  cr_expect_not(falls_back(kernel, ARGS({3}, {3}, {.p = y - 3}, {.p = y})));
  cr_expect_not(falls_back(kernel, ARGS({3}, {3}, {.p = y + 9}, {.p = y})));
  cr_expect(falls_back(kernel, ARGS({3}, {3}, {.p = y - 2}, {.p = y})));
  cr_expect(falls_back(kernel, ARGS({3}, {3}, {.p = y + 8}, {.p = y})));
  ft_context_free(ctx);
}

Test(entry_tests, read_no_local_through_its_address) {
  CHECK(SOURCE(void f(long n, const int *x, unsigned char *y) {
    unsigned long one = 1;
    int is_little = *(unsigned char *)&one;
    L: for (long i = 0; i < n; i++) y[is_little ? i : n - 1 - i] = x[i];
  }), "unroll(L, 2)");
  CHECK(SOURCE(void f(long n, const int *x, unsigned char *y) {
    int cell = 0;
    long odd = (long)&cell & 1;
    L: for (long i = 0; i < n; i++) y[i + odd] = x[i];
  }), "unroll(L, 2)");
}

Test(entry_tests, find_the_ends_whichever_way_a_stride_points) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long m, long pitch, const int *at, const int *x, int *y) {
    L: for (long i = 0; i < m; i++)
      for (long j = 0; j < 2; j++) y[i] += x[i * pitch + at[j]];
  }), (ft_options){.script = "reverse(L)"});
  int cells[14] = {0}, at[] = {1, 0};
  cr_expect_not(falls_back(kernel, ARGS({3}, {3}, {.p = at}, {.p = cells + 3}, {.p = cells + 11})));
  cr_expect(falls_back(kernel, ARGS({3}, {3}, {.p = at}, {.p = cells + 3}, {.p = cells + 10})));
  cr_expect_not(falls_back(kernel, ARGS({3}, {-3}, {.p = at}, {.p = cells + 9}, {.p = cells})));
  cr_expect(falls_back(kernel, ARGS({3}, {-3}, {.p = at}, {.p = cells + 9}, {.p = cells + 1})));
  ft_context_free(ctx);
}

Test(entry_tests, may_read_the_array_whose_range_they_find) {
  CHECK(SOURCE(void f(long n, long m, const int *at, const unsigned char *x, unsigned char *y) {
    L: for (long i = 0; i < n; i++) if (x[i] > 1) y[i] = x[i * m] + x[at[i] * at[i] % 3 + i];
  }), "reverse(L)");
}

Test(entry_tests, respect_the_condition_around_an_access) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, long m, const int *start, int *y) {
    L: for (long i = 0; i < n; i++)
      for (long k = start[i]; k < start[i + 1]; k++)
        if (k == 3) y[i * m + k] += 1;
  }), (ft_options){.script = "reverse(L)"});
  int y[8] = {0};
  cr_expect_not(falls_back(kernel, ARGS({2}, {2}, {.p = (int[]){0, 1, 2}}, {.p = y})));
  cr_expect(falls_back(kernel, ARGS({2}, {2}, {.p = (int[]){0, 1, 4}}, {.p = y})));
  cr_expect_eq(y[5], 1);
  ft_context_free(ctx);
}

Test(entry_tests, scan_the_rows_of_a_sparse_matrix_in_any_order) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(int n, const int *start, const int *column, const int *x, int *y) {
    L: for (int i = 0; i < n; i++) {
      int sum = 0;
      for (int k = start[i]; k < start[i + 1]; k++) sum += x[column[k]];
      y[i] = sum;
    }
  }), (ft_options){.script = "reverse(L)"});
  int x[8] = {0}, column[41] = {[40] = 4};
  cr_expect_not(falls_back(
      kernel, ARGS({2}, {.p = (int[]){0, 7, 40}}, {.p = column}, {.p = x}, {.p = x + 4})));
  cr_expect(falls_back(kernel,
                       ARGS({2}, {.p = (int[]){0, 7, 41}}, {.p = column}, {.p = x}, {.p = x + 4})));
  cr_expect(falls_back(kernel,
                       ARGS({2}, {.p = (int[]){0, 41, 7}}, {.p = column}, {.p = x}, {.p = x + 4})));
  cr_expect_not(falls_back(kernel, ARGS({0}, {.p = NULL}, {.p = NULL}, {.p = x}, {.p = x})));
  ft_context_free(ctx);
}

// A scan of these sizes would take minutes, and the kernel itself stops at once.
Test(entry_tests, of_an_array_that_is_used_by_rows_and_flat_are_closed_forms) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, long parts, long length, int *restrict v) {
    if (v[0] == 7) return;
    L: for (long p = 0; p < parts; p++) for (long e = 0; e < length; e++) v[p * length + e] *= p;
    for (long c = 0; c < n; c++) v[c] += 1;
  }), (ft_options){.script = "reverse(L)"});
  cr_expect_not(falls_back(kernel, ARGS({1L << 42}, {8}, {1L << 39}, {.p = (int[]){7}})));
  ft_context_free(ctx);
}

Test(entry_tests, that_fail_are_reported_on_request) {
  cr_redirect_stderr();
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void shift(long n, const int *x, int *y) {
    L: for (long i = 0; i < n; i++) y[i] = x[i];
  }), (ft_options){.script = "vectorize(L)", .report_fallback = true});
  int x[8] = {0};
  cr_expect_not(falls_back(kernel, ARGS({4}, {.p = x}, {.p = x + 4})));
  cr_expect(falls_back(kernel, ARGS({4}, {.p = x}, {.p = x + 1})));
  cr_expect_stderr_eq_str("shift: the plain loops ran, since the arguments failed a test at entry "
                          "or there was no memory for scratch\n");
  ft_context_free(ctx);
}

// The first trip sets the second's flag, so C never reads at[1], which here does not exist.
Test(entry_tests, follow_no_value_that_the_kernel_overwrites) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, const long *at, const float *flag, float *y, float *z) {
    for (long i = 0; i < n; i++) if (flag[i] < 1) y[at[i]] = 1;
    L: for (long i = 0; i < n; i++) z[i] = y[i];
  }), (ft_options){.script = "vectorize(L)"});
  char *pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
  long *at = (long *)(pages + (1 << 16)) - 1;
  *at = 1;
  float y[2] = {0}, z[2];
  falls_back(kernel, ARGS({2}, {.p = at}, {.p = y}, {.p = y}, {.p = z}));
  cr_expect(z[0] == 0 && z[1] == 1);
  ft_context_free(ctx);
}

Test(entry_tests, a_flat_subscript_stays_undivided_beside_rows_of_computed_length) {
  ft_context *ctx = ft_context_new();
  const char *code = ft_emit(ft_parse(ctx, SOURCE(void f(int n, int parts, int *v, int *y) {
    int length = n / parts;
    for (int p = 0; p < parts; p++) for (int e = 0; e < length; e++) v[p * length + e] *= p;
    for (int r = 0; r < n; r++) for (int c = 0; c < n; c++) y[r] += v[c];
  }), NULL), FT_EMIT_C, NULL)->data;
  cr_expect(strstr(code, "v[c]"), "%s", code);
  ft_context_free(ctx);
}

Test(entry_tests, a_counter_may_be_tested_against_another) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long m, const int *x, int *y) {
    L: for (long i = 0; i < 2; i++) y[i] += x[i];
    for (long i = 1; i < m; i++)
      for (long j = 0; j < i; j++) { if (y[j]++ > 99) return; }
  }), (ft_options){.script = "reverse(L)"});
  int y[8] = {0};
  cr_expect_not(falls_back(kernel, ARGS({5}, {.p = y + 4}, {.p = y})));
  cr_expect(falls_back(kernel, ARGS({5}, {.p = y + 3}, {.p = y})));
  // The inner loop raises its own limit past what the outer one has tested.
  kernel = compiled(ctx, SOURCE(void f(long m, long far, const int *x, int *y) {
    long top = 1;
    while (top < m) {
      long j = 0;
      while (j < top) { y[j] += 1; top = far; j++; }
    }
    L: for (long i = 0; i < 2; i++) y[i] += x[i];
  }), (ft_options){.script = "reverse(L)"});
  cr_expect(falls_back(kernel, ARGS({2}, {6}, {.p = y + 4}, {.p = y})));
  ft_context_free(ctx);
}

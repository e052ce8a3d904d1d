// Bounds, conditions and extents that a step moves, and that may fault where they are moved to.
// Arrays end at a guard page and the interpreter checks bounds, so an early evaluation shows.
#include "harness/check.h"

Test(guards, reorder_tests_a_loaded_condition_only_if_a_trip_is_made) {
  CHECK(SOURCE(void f(long m, long n, const int on[m], int y[m][n]) {
    I: for (long i = 0; i < m; i++)
      if (on[0] != 1)
        J: for (long j = 0; j < n; j++) y[i][j] += i - j;
  }), "reorder(J, I)", "m=0 n=3; m=4 n=3");
  CHECK(SOURCE(void f(long m, long n, const int on[n], int y[m][n]) {
    I: for (long i = 0; i < m; i++)
      if (i < n)
        if (on[0] != 1)
          J: for (long j = 0; j < n; j++) y[i][j] += i - j;
  }), "reorder(J, I)", "m=3 n=0; m=4 n=3");
}

Test(guards, reorder_keeps_a_divisor_behind_its_test) {
  CHECK(SOURCE(void f(long m, long n, long d, int y[m][n]) {
    I: for (long i = 0; i < m; i++)
      if (d > 0)
        J: for (long j = 0; j < n / d; j++) y[i][j] += i - j;
  }), "reorder(J, I)", "m=2 n=5 d=0; m=2 n=5 d=2");
}

Test(guards, reorder_widens_a_bound_that_is_not_affine) {
  CHECK(SOURCE(void f(long m, int y[m][8]) {
    I: for (long i = 0; i < m; i++)
      J: for (long j = i * i % 3; j < (i * i * i & 7); j++) y[i][j] += i - j;
  }), "reorder(J, I)");
  CHECK(SOURCE(void f(long m, int y[m][m * m]) {
    I: for (long i = 0; i < m; i++)
      J: for (long j = 0; j < i * i; j++) y[i][j] += i - j;
  }), "reorder(J, I)");
}

Test(guards, reorder_reaches_a_loop_in_an_else_branch) {
  const char *source = SOURCE(void f(long m, long n, int y[m][n], int z[m]) {
    I: for (long i = 0; i < m; i++)
      if (z[i] % 2) {
        z[i] += 1;
      } else {
        J: for (long j = 0; j < n; j++) y[i][j] += z[i] - j;
      }
  });
  CHECK(source, "reorder(J, I)");
  CHECK(source, "reorder(J, I, mode=move_in)");
}

Test(guards, a_branch_that_moves_inside_still_guards_the_bounds) {
  const char *source = SOURCE(void f(long m, long n, long d, int y[m][n]) {
    I: for (long i = 0; i < m; i++)
      if (d > 0)
        J: for (long j = 0; j < n / d; j++) y[i][j] += i - j;
  });
  CHECK(source, "reorder(J, I, mode=move_in)", "m=2 n=5 d=0; m=2 n=5 d=2");
  CHECK(source, "merge(I, J)", "m=2 n=5 d=0; m=2 n=5 d=2");
}

Test(guards, permute_takes_a_branch_between_the_loops) {
  CHECK(SOURCE(void f(long m, long n, const int on[m], int y[m][n]) {
    I: for (long i = 0; i < m; i++)
      if (on[i] != 1)
        J: for (long j = 0; j < n; j++) y[i][j] += i - j;
  }), "permute(I, J, [i + j, i])");
}

Test(guards, blend_tests_a_loaded_condition_only_if_a_trip_is_made) {
  CHECK(SOURCE(void f(long n, const int on[n], int y[n], int z[n]) {
    L: for (long i = 0; i < ft_min(n, 3); i++)
      if (on[0] != 1) {
        y[i] += 1;
        z[i] += y[i];
      }
  }), "blend(L)", "n=0; n=2; n=9");
}

Test(guards, fission_sizes_a_local_only_where_it_was_declared) {
  CHECK(SOURCE(void f(long m, long d, int y[m]) {
    L: for (long i = 0; i < m; i++) {
      int t[1 + m / d];
      S: t[m / d] = y[i] + 1;
      y[i] = t[m / d] * 2;
    }
  }), "fission(L, after=S)", "m=0 d=0; m=5 d=2");
  CHECK(SOURCE(void f(long m, long d, int y[m]) {
    L: for (long i = 0; i < m; i++)
      if (d > 0) {
        int t[1 + m / d];
        S: t[m / d] = y[i] + 1;
        y[i] = t[m / d] * 2;
      }
  }), "fission(L, after=S)", "m=3 d=0; m=5 d=2");
  CHECK_REFUSED(FT_UNSUPPORTED, "its size is not known", SOURCE(void f(long m, int y[m]) {
    L: for (long i = 0; i < m; i++) {
      int t[y[i] + 1];
      S: t[0] = i;
      y[i] = t[0] * 2;
    }
  }), "fission(L, after=S)");
}

Test(guards, prefetch_loads_an_address_only_where_the_loop_does) {
  CHECK(SOURCE(void f(long m, long n, const int pick[n], const int x[m][4], int y[m]) {
    L: for (long i = 0; i < m; i++)
      if (i < n) y[i] = x[pick[i]][0];
  }), "prefetch(L, x, 2)", "m=9 n=3; m=3 n=0");
  CHECK_REFUSED(FT_UNSUPPORTED, "from a table", SOURCE(void f(long m, int **x, int y[m]) {
    L: for (long i = 0; i < m; i++) y[i] = x[i][0];
  }), "prefetch(L, x, 2)");
}

Test(guards, cache_leaves_a_null_array_alone) {
  const char *source = SOURCE(void f(long n, const int on[n], const int bias[n], int y[n]) {
    L: for (long i = 0; i < n; i++)
      if (on[i] && bias) y[i] += bias[i];
  });
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel =
      ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.script = "cache(L, bias)"});
  cr_assert(kernel, "%s", ft_error_message(ctx));
  int on[3] = {1, 0, 1}, bias[3] = {5, 6, 7}, y[3] = {0};
  cr_assert_eq(ft_kernel_call(kernel, (ft_value[]){{3}, {.p = on}, {0}, {.p = y}}, NULL), FT_OK);
  cr_assert_eq(ft_kernel_call(kernel, (ft_value[]){{3}, {.p = on}, {.p = bias}, {.p = y}}, NULL),
               FT_OK);
  cr_assert_arr_eq(y, ((int[]){5, 0, 7}), sizeof y);
  ft_context_free(ctx);
}

Test(guards, a_clash_after_a_loop_that_may_return_is_not_certain) {
  CHECK_REFUSED(FT_UNPROVED, "jumps is not known", SOURCE(void f(long n, int y[n]) {
    for (long i = 0; i < n; i++)
      if (y[i] >= 0) return;
    L: for (long i = 1; i < n; i++) y[i] = y[i - 1];
  }), "reverse(L)");
}

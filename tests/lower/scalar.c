#include "harness/check.h"

#include <sys/mman.h>
#include <unistd.h>

Test(scalar, jumps) {
  CHECK(SOURCE(long f(long n, const int a[n], int y[n]) {
    long i = 0;
    while (i < n) {
      i++;
      if (a[i - 1] == 0) continue;
      if (a[i - 1] == 5) break;
      do y[i - 1] += 3; while (y[i - 1] < 7);
      if (a[i - 1] == 6) return -i;
    }
    return i;
  }));
  CHECK(SOURCE(
    static int find(long n, const int a[n], int x) {
      for (int i = 0; i < n; i++)
        if (a[i] == x) return i;
      return -1;
    }
    void f(long n, const int a[n], int y[n]) {
      for (long i = n - 1; i >= 0; i -= 2) {
        if (a[i] == 1) continue;
        y[i] = find(n, a, a[i] + 1);
      }
    }));
}

Test(scalar, operands_that_c_skips_are_not_evaluated) {
  CHECK(SOURCE(void f(long n, const int a[n], int y[n]) {
    for (long i = 0; i < n; i++)
      y[i] = (i + 1 < n && a[i + 1] > 1) + (i == 0 || a[i - 1] > 1) + (a[i] ? 100 / a[i] : 7);
  }));
}

Test(scalar, division_rounds_as_written) {
  const char *source = SOURCE(void f(long n, long d, long q[n][8]) {
    L: for (long i = 0; i < n; i++) {
      q[i][0] = (i - 3) / 4;
      q[i][1] = (i - 3) % 4;
      q[i][2] = ft_floor_div(i - 3, 4);
      q[i][3] = ft_floor_mod(i - 9, 6);
      q[i][4] = ft_ceil_div(i - 9, 8);
      q[i][5] = ft_floor_div(i - 9, 2 * d - 7);
      q[i][6] = ft_ceil_div(i - 9, 2 * d - 7) + ft_floor_mod(i - 9, 2 * d - 7);
      q[i][7] = i / 3 + i % 7;
    }
  });
  CHECK(source);
  CHECK(source, "vectorize(L)");
}

Test(scalar, locals_of_every_size) {
  CHECK(SOURCE(void f(long n, const float x[n], float y[n]) {
    float small[3] = {1, 2, 3}, large[20000];
    _Bool seen[4];
    for (int k = 0; k < 4; k++) seen[k] = k & 1;
    for (long i = 0; i < n; i++) {
      float growing[i + 1];
      for (long k = 0; k <= i; k++) growing[k] = x[k] + small[k % 3];
      large[i * 7] = growing[i / 2];
      y[i] = large[i / 2 * 7] + seen[i % 4];
    }
  }));
}

Test(scalar, unrolling) {
  const char *source = SOURCE(void f(long m, long n, const int a[m][n], int y[m]) {
    I: for (long i = 0; i < m; i++)
      J: for (long j = n - 1; j >= 2; j -= 3) {
        if (a[i][j] == 2) continue;
        int t = y[i] / 2;
        y[i] = t + a[i][j];
      }
  });
  CHECK(source, "unroll(J, 3)");
  CHECK(source, "unroll(I, 2)\nunroll(J, 4)");
  CHECK(source, "o, i = split(J, 6)\np, q = split(i, 4)\nunroll(p)\nunroll(q)");
  CHECK(source, "o, i = split(I, 20)\nunroll(i)");
}

Test(scalar, extents_that_are_computed_at_the_declaration) {
  CHECK(SOURCE(void f(long n, long m, int y[n]) {
    int t[n / (m + 1) + 1], u[y[0] + 1];
    t[0] = u[y[0]] = 1;
    y[0] = t[0] + u[y[0]];
  }));
}

Test(scalar, a_recurrence_keeps_its_last_value) {
  const char *source = SOURCE(void f(long n, const int x[n], int y[n], int z[n]) {
    for (long i = 1; i < n; i++) { int before = y[i - 1]; y[i] += before - x[i]; }
    for (long i = n - 3; i >= 0; i -= 2) y[i] = y[i + 2] - y[i + 1];
    for (long i = 1; i < n; i++) { y[i] = y[i - 1] + 1; z[i] = 7; }
    for (long i = 0; i < n; i++) z[i] = i ? z[i - 1] + x[i] : 0;
  });
  CHECK(source);
  ft_context *ctx = ft_context_new();
  ft_kernel *k = ft_compile(ft_parse(ctx, source, NULL), NULL);
  int x[3] = {0}, y[4] = {0};
  ft_kernel_call(k, (ft_value[]){{.i = 3}, {.p = x}, {.p = y}, {.p = x}}, NULL);
  cr_assert_arr_eq(y, ((int[]){0, 1, 2}), sizeof x);
  // With z the same array as y, the third loop must see the 7 that it has stored.
  const char *third = "void f(long n, int y[n], int z[n], int w[n]) { for (long i = 1; i < n; i++)"
                      " { w[i] = y[i - 1]; y[i] = 1; z[i] = 7; } }";
  k = ft_compile(ft_parse(ctx, third, NULL), NULL);
  ft_kernel_call(k, (ft_value[]){{.i = 3}, {.p = y}, {.p = y}, {.p = x}}, NULL);
  cr_assert_eq(x[2], 7);
  ft_context_free(ctx);
}

Test(scalar, a_choice_reads_no_more_than_its_cell) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(void f(int n, const double x[n], double y[n]) {
    for (int i = 0; i < n; i++) y[i] = x[i] > 0 ? x[i] : 0;
  }), NULL);
  ft_kernel *kernel = ft_compile(program, &(ft_options){.effort = FT_EFFORT_LOW});
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cr_assert(kernel && pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE));
  double *last = (double *)(pages + page) - 1, y = 0;
  *last = 3;
  ((void (*)(int, const double *, double *))ft_kernel_entry(kernel))(1, last, &y);
  cr_expect_eq(y, 3);
  munmap(pages, 2 * page);
  ft_context_free(ctx);
}

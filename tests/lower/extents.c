// Kernels whose declared extents are untrue, as C allows, and scratch memory that cannot be had.
// The interpreter holds a kernel to its declarations, so these call the compiled code.
#include "kernels.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static ft_outcome outcome_of(ft_kernel *kernel, const ft_value *args) {
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(kernel, args, &outcome), FT_OK, "%s", outcome.reason);
  return outcome;
}

#define SCRIPT(text) ((ft_options){.script = (text)})

// Ints that end where a page that faults begins.
static int *before_guard(int count) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  return (int *)(pages + page) - count;
}

Test(extents, rule_out_no_dependence) {
  CHECK_REFUSED(FT_ILLEGAL, "`a`", SOURCE(void f(int n, int a[1]) {
    L: for (int i = 1; i < n; i++) a[i] += a[i - 1];
  }), "parallelize(L)");
  CHECK_REFUSED(FT_ILLEGAL, "`y`", SOURCE(void f(int n, float y[16]) {
    L: for (int i = 0; i < n; i++) y[i + 16] = y[i] + 1;
  }), "parallelize(L)");
  CHECK_REFUSED(FT_ILLEGAL, "data", SOURCE(struct vec { int n; int data[1]; };
    void f(int n, struct vec *v) { L: for (int i = 1; i < n; i++) v->data[i] += v->data[i - 1]; }),
    "vectorize(L)");
  CHECK_REFUSED(FT_UNPROVED, "may not be 0",
                SOURCE(void f(int n, int a[1]) { a[n] = 1; }), "var_squeeze(a, 0)");
}

Test(extents, do_not_shorten_a_test_of_overlap) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, const int x[1], int y[1]) {
    L: for (long i = 0; i < n; i++) y[i] = x[i] + 1;
  }), SCRIPT("vectorize(L)"));
  int a[40] = {0};
  cr_expect(outcome_of(kernel, ARGS({19}, {.p = a}, {.p = a + 1})).used_fallback);
  cr_expect_eq(a[19], 19);
  cr_expect_not(outcome_of(kernel, ARGS({19}, {.p = a}, {.p = a + 20})).used_fallback);
  cr_expect_eq(a[38], 19);
  ft_context_free(ctx);
}

Test(extents, a_counter_is_below_its_limit_until_it_moves) {
  ft_context *ctx = ft_context_new();
  ft_kernel *before = compiled(ctx, SOURCE(void f(long n, const int *x, int *y, int *z) {
    L: for (long k = 0; k < n; k++) y[k] = x[k] + 1;
    long i = 0;
    while (i < n) { if (x[i] < 0) return; z[i] = 7; i++; }
  }), SCRIPT("vectorize(L)"));
  ft_kernel *after = compiled(ctx, SOURCE(void f(long n, const int *x, int *y, int *z) {
    L: for (long k = 0; k < n; k++) y[k] = x[k] + 1;
    long i = 0;
    while (i < n) { if (x[i] < 0) return; i++; z[i] = 7; }
  }), SCRIPT("vectorize(L)"));
  int a[15] = {0};
  cr_expect_not(outcome_of(before, ARGS({5}, {.p = a + 5}, {.p = a + 10}, {.p = a})).used_fallback);
  cr_expect(outcome_of(after, ARGS({5}, {.p = a + 5}, {.p = a + 10}, {.p = a})).used_fallback);
  ft_context_free(ctx);
}

Test(extents, a_counter_of_each_row_counts_one_row) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long m, long n, const int *x, int *y, int *z) {
    L: for (long k = 0; k < n; k++) y[k] = x[k] + 1;
    for (long i = 0; i < m; i++) {
      long at = 0;
      for (long j = 0; j < n; j++) if (y[j] > 0) z[at++] = (int)i;
    }
  }), SCRIPT("vectorize(L)"));
  int a[30] = {0};
  cr_expect_not(
      outcome_of(kernel, ARGS({9}, {5}, {.p = a + 10}, {.p = a + 20}, {.p = a})).used_fallback);
  cr_expect(
      outcome_of(kernel, ARGS({1}, {5}, {.p = a + 10}, {.p = a + 20}, {.p = a + 6})).used_fallback);
  ft_context_free(ctx);
}

Test(extents, aligning_stores_reads_no_row_pointer_for_an_empty_row) {
  ft_context *ctx = ft_context_new();
  const char *scripts[] = {"vectorize(L)", "vectorize(L)\nstream_stores(L)"};
  for (int i = 0; i < 2; i++) {
    ft_kernel *kernel = compiled(ctx, SOURCE(void f(int n, int m, const double *x, double **rows) {
      for (int i = 0; i < n; i++) L: for (int j = 0; j < m; j++) rows[i][j] = x[j];
    }), SCRIPT(scripts[i]));
    cr_expect_not(outcome_of(kernel, ARGS({3}, {0}, {.p = before_guard(0)}, {.p = before_guard(0)}))
                      .used_fallback);
  }
  ft_context_free(ctx);
}

Test(extents, the_entry_reads_no_row_pointer_past_a_loop_with_a_step) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(int n, int a[][4], int **rows) {
    for (int i = 0; i < n; i += 2) {
      L: for (int j = 0; j < 4; j++) a[i][j] = rows[i][j];
      for (int j = 0; j < 4; j++) a[i + 1][j] = rows[i + 1][j];
    }
  }), SCRIPT("vectorize(L)"));
  int a[2][4], x[2][4] = {{1}, {2}}, **rows = (void *)before_guard(2 * sizeof(int *) / sizeof(int));
  rows[0] = x[0];
  rows[1] = x[1];
  cr_expect_not(outcome_of(kernel, ARGS({2}, {.p = a}, {.p = rows})).used_fallback);
  cr_expect(a[0][0] == 1 && a[1][0] == 2);
  ft_context_free(ctx);
}

Test(extents, do_not_size_a_copy) {
  ft_context *ctx = ft_context_new();
  ft_kernel *relax = compiled(ctx, SOURCE(void f(long n, int u[n]) {
    L: for (long i = 0; i < n; i++) u[i] = u[i - 1] + 1;
  }), SCRIPT("cache(L, u)"));
  int u[9] = {100};
  cr_expect_not(outcome_of(relax, ARGS({8}, {.p = u + 1})).used_fallback);
  cr_expect_eq(u[8], 108);

  ft_kernel *pick = compiled(ctx, SOURCE(void f(long n, const int p[n], const int t[9999], int y[n]) {
    L: for (long i = 0; i < n; i++) y[i] = t[p[i]];
  }), SCRIPT("cache(L, t)"));
  int *table = before_guard(3), y[3];
  memcpy(table, (int[]){7, 8, 9}, sizeof y);
  cr_expect_not(outcome_of(pick, ARGS({3}, {.p = (int[]){1, -1, 0}}, {.p = table + 1}, {.p = y}))
                    .used_fallback);
  cr_expect_arr_eq(y, ((int[]){9, 7, 8}), sizeof y);
  ft_context_free(ctx);
}

Test(extents, do_not_limit_a_histogram) {
  const char *scripts[] = {"parallelize(L)", "parallelize(L, reduction=private)\nvectorize(L, 4)",
                           "cache_reduction(L, h)"};
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < 3; i++) {
    ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, const int p[n], int h[2]) {
      L: for (long i = 0; i < n; i++) h[p[i]] += 1;
    }), SCRIPT(scripts[i]));
    int *h = before_guard(5), p[] = {0, 3, 1, -1, 3, 0, 3};
    cr_expect_not(outcome_of(kernel, ARGS({7}, {.p = p}, {.p = h + 1})).used_fallback);
    cr_expect_arr_eq(h, ((int[]){1, 2, 1, 0, 3}), 5 * sizeof *h, "%s", scripts[i]);
  }
  ft_context_free(ctx);
}

Test(extents, of_rows_are_tested) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, long m, long back, int a[n][m]) {
    I: for (long i = 1; i < n; i++) {
      int *row = a[i];
      for (long j = 0; j < m; j++) row[j] = row[j - back] + 1;
    }
  }), SCRIPT("reverse(I)"));
  int a[4][3] = {0};
  cr_expect(outcome_of(kernel, ARGS({4}, {3}, {3}, {.p = a})).used_fallback);
  cr_expect_eq(a[3][2], 3);
  cr_expect_not(outcome_of(kernel, ARGS({4}, {3}, {0}, {.p = a})).used_fallback);
  ft_context_free(ctx);
}

Test(extents, are_not_needed_for_pivots_counters_and_bins) {
  CHECK(SOURCE(void f(int n, const int b[n], int a[n][n], int y[n]) {
    for (int k = 0; k < n; k++) {
      int p = k;
      for (int i = k + 1; i < n; i++) if (a[i][k] > a[p][k]) p = i;
      L: for (int j = 0; j < n; j++) y[j] = a[p][j] + b[j];
      a[k][k] = 0;
    }
  }), "vectorize(L)");
  CHECK(SOURCE(void f(int n, const int x[n], int y[n]) {
    int count = 0;
    L: for (int i = 0; i < n; i++) if (x[i] & 1) y[count++] = x[i];
  }), "unroll(L, 4)");
  CHECK(SOURCE(void f(int n, const float x[n], float h[64]) {
    L: for (int i = 0; i < n; i++) {
      float scaled = x[i] * 4;
      if (scaled >= 0 && scaled < 64) h[(int)scaled] += 1;
    }
  }), "parallelize(L)");
}

Test(extents, that_cannot_be_found_hinder_only_their_own_loop) {
  static const char source[] = SOURCE(void f(int n, int x[n], int y[n]) {
    L: for (int i = 0; i < n; i++) y[i] = 2 * x[i];
    M: for (int i = 1; i < n; i++) y[i] = x[y[i - 1]] & 1;
  });
  CHECK_REFUSED(FT_UNPROVED, "may overlap `y`", source, "cache(M, y)");
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, source, SCRIPT("vectorize(L)"));
  int a[8] = {0, 1, 1, 1};
  cr_expect_not(outcome_of(kernel, ARGS({4}, {.p = a}, {.p = a + 4})).used_fallback);
  cr_expect(outcome_of(kernel, ARGS({4}, {.p = a}, {.p = a + 1})).used_fallback);
  ft_context_free(ctx);
}

Test(extents, of_narrow_types_do_not_size_a_copy) {
  CHECK(SOURCE(void f(unsigned short n, const int x[n], int y[n]) {
    L: for (int i = 0; i < n; i++) y[i] = x[i];
  }), "cache(L, x)", .shows = "x_c[n]");
}

static const char own_branch[] = "#include <stdlib.h>\n" SOURCE(long f(long n, int *y) {
  int *t = calloc(n, sizeof *t);
  if (!t) return -1;
  L: for (long i = 0; i < n; i++) t[i] += y[i];
  for (long i = 0; i < n; i++) y[i] = t[n - 1 - i];
  free(t);
  return 0;
});

Test(scratch, a_kernel_that_tests_malloc_takes_its_own_branch) {
  ft_context *ctx = ft_context_new();
  const char *scripts[] = {NULL, "vectorize(L)", "parallelize(L)"};
  for (int i = 0; i < 3; i++) {
    ft_kernel *kernel = compiled(ctx, own_branch, SCRIPT(scripts[i]));
    int y[] = {1, 2, 3};
    cr_expect_eq(outcome_of(kernel, ARGS({1L << 45}, {.p = NULL})).result.i, -1);
    cr_expect_eq(outcome_of(kernel, ARGS({-1}, {.p = NULL})).result.i, -1);
    ft_outcome outcome = outcome_of(kernel, ARGS({3}, {.p = y}));
    cr_expect(!outcome.result.i && !outcome.used_fallback && y[0] == 3);
  }
  ft_context_free(ctx);
}

// The box around two cells far apart is too large to copy, and the first nest must not run twice.
Test(scratch, the_plain_loops_run_without_it) {
  const char *scripts[] = {"cache(L, x)", "cache(L, x)\nparallelize(O)"};
  ft_context *ctx = ft_context_new();
  const long apart = 1L << 38;
  int *near = mmap(NULL, (apart + 2) * sizeof *near, PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  cr_assert_neq(near, MAP_FAILED);
  for (int *end = near; end <= near + apart; end += apart)
    mprotect(end, 2 * sizeof *end, PROT_READ | PROT_WRITE);
  memcpy(near, (int[]){1, 2}, 2 * sizeof *near);
  memcpy(near + apart, (int[]){30, 40}, 2 * sizeof *near);
  for (int i = 0; i < 2; i++) {
    ft_kernel *kernel = compiled(ctx, SOURCE(void f(long n, const long *p, const int *restrict x, int *restrict y) {
      for (long k = 0; k < n; k++) y[k] += 1;
      O: for (long k = 0; k < n; k++) L: for (long i = 0; i < 2; i++) y[k] += x[p[i] + k];
    }), SCRIPT(scripts[i]));
    int y[2] = {0};
    cr_expect(outcome_of(kernel, ARGS({2}, {.p = (long[]){0, apart}}, {.p = near}, {.p = y}))
                  .used_fallback);
    cr_expect_arr_eq(y, ((int[]){32, 43}), sizeof y);
    cr_expect_not(
        outcome_of(kernel, ARGS({2}, {.p = (long[]){0, 0}}, {.p = near}, {.p = y})).used_fallback);
    cr_expect_arr_eq(y, ((int[]){35, 48}), sizeof y);
  }
  ft_context_free(ctx);
}

// The array would be too large to allocate, were it more than a scalar.
Test(scratch, whose_cells_live_for_one_trip_takes_no_memory) {
  static const char source[] = SOURCE(void f(long n, long size, const int *x, int *y) {
    int middle[size];
    Make: for (long i = 0; i < n; i++) middle[i] = x[i] >> 1;
    Use: for (long i = 0; i < n; i++) y[i] = middle[i] ^ middle[i] >> 1;
  });
  CHECK(source, "both = fuse(Make, Use)\nvectorize(both)", .sizes = "n=17 size=17");
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, source, SCRIPT("fuse(Make, Use)"));
  int y[1];
  cr_expect_not(falls_back(kernel, ARGS({1}, {1L << 50}, {.p = (int[]){6}}, {.p = y})));
  cr_expect_eq(y[0], 2);
  ft_context_free(ctx);
}

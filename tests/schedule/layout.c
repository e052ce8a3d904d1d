// The steps that change how a variable is laid out or stored, and those about the machine.
#include "harness/check.h"

static const char transpose[] = SOURCE(
  void f(long m, long n, const int x[m][n], int y[n][m], int z[4][1][6]) {
    int t[m][n];
    int u[1][12];
    La: for (long i = 0; i < m; i++)
      Lb: for (long j = 0; j < n; j++) t[i][j] = x[i][j] + 1;
    Lc: for (long j = 0; j < n; j++)
      Ld: for (long i = 0; i < m; i++) y[j][i] = t[i][j];
    for (int k = 0; k < 12; k++) u[0][k] = k;
    for (int k = 0; k < 24; k++) z[k / 6][0][k % 6] = u[0][k / 2];
  });

Test(layout, locals) {
  CHECK(transpose, "var_reorder(t, 1, 0)\nvar_squeeze(u, 0)", .shows = "t[n][m]");
  CHECK(transpose, "var_split(t, 1, 4)\nvar_split(u, 1, 5)", .shows = "u[1][3][5]");
  CHECK(transpose, "var_split(t, 0, nparts=3)\nvar_split(u, 1, 4, mode=fixed)");
  CHECK(transpose, "var_merge(t, 0)\nvar_unsqueeze(u, 2)", .shows = "u[1][12][1]");
  CHECK(transpose, "var_pad(t, 1, 1, multiple=8)\nvar_pad(u, 1, 3)\nvar_align(u, 256)",
        .shows = "u[1][15]");
  CHECK(transpose, "set_mem_type(u, heap)\nset_mem_type(t, heap)");
  CHECK(transpose, "c = cache(La, x)\nvar_unsqueeze(c, 0)\nvar_merge(c, 0)\n"
                   "vectorize($cache.fill.1{c})");
}

Test(layout, views_of_parameters) {
  CHECK(transpose, "var_split(x, 1, 4)\nvar_split(y, 0, 3)\nvar_split(z, 2, nparts=2)");
  CHECK(transpose, "var_split(x, 1, 4)\ncache(La, x)\nvar_split(y, 1, 3)\ncache(Lc, y)");
  CHECK(transpose, "var_merge(x, 0)\nvar_squeeze(z, 1)\nvar_merge(z, 0)\nvar_unsqueeze(y, 0)");
}

Test(layout, refusals) {
  CHECK_REFUSED(FT_INVALID, "no dimension 2", transpose, "var_split(t, 2, 4)");
  CHECK_REFUSED(FT_INVALID, "at least 1", transpose, "var_split(t, 0, 0)");
  CHECK_REFUSED(FT_INVALID, "not a local", transpose, "var_split(x, 0, 4, mode=relaxed)");
  CHECK_REFUSED(FT_UNPROVED, "may not divide", transpose, "var_split(u, 1, 5, mode=fixed)");
  CHECK_REFUSED(FT_INVALID, "not a local", transpose, "var_reorder(x, 1, 0)");
  CHECK_REFUSED(FT_INVALID, "twice", transpose, "var_reorder(t, 1, 1)");
  CHECK_REFUSED(FT_INVALID, "lists 1", transpose, "var_reorder(t, 1)");
  CHECK_REFUSED(FT_INVALID, "no dimension 2", transpose, "var_merge(t, 1)");
  CHECK_REFUSED(FT_INVALID, "is n, not 1", transpose, "var_squeeze(t, 1)");
  CHECK_REFUSED(FT_INVALID, "power of two", transpose, "var_align(t, 48)");
  CHECK_REFUSED(FT_UNSUPPORTED, "constant extents", transpose, "set_mem_type(t, stack)");
  CHECK_REFUSED(FT_LIMIT, "on the stack", transpose,
                "set_mem_type(u, stack)\nvar_pad(u, 1, 1000000)");
}

Test(machine, prefetch_and_streaming) {
  static const char gather[] = SOURCE(
    void f(long n, const int at[n], const float x[n][20], float y[n]) {
      L: for (long i = 0; i < n; i++) {
        float s = 0;
        K: for (int k = 0; k < 20; k++) s += x[at[i]][k];
        y[i] = s;
      }
    });
  CHECK(gather, "prefetch(L, x, 4)\nprefetch(L, at, 64)", .shows = "prefetch");
  CHECK(transpose, "prefetch(Lb, x, 16)\nvectorize(Lb)\nstream_stores(Lc)\nvectorize(Ld)");
  CHECK(gather, "copy = cache(K, x)\nprefetch(K, copy, 4)\nvar_widen(copy)", .shows = "double");
  CHECK(SOURCE(void f(long n, const float x[n], float y[n]) {
    float t[n + 1];
    L: for (long i = 0; i < n; i++) { t[i] = x[i] + 1; y[i] = t[i] * t[i]; }
  }), "outer, inner = split(L, 8)\nprefetch(outer, t, 4)");
  CHECK_REFUSED(FT_INVALID, "do not follow", gather, "prefetch(K, at)");
  CHECK_REFUSED(FT_INVALID, "no plain store", gather, "stream_stores(K)");
}

#define PRODUCT(signature, body)                                                                   \
  "void f(long m, long n, long k, " signature ") { Li: for (long i = 0; i < m; i++)"               \
  "for (long j = 0; j < n; j++) { " body " } }"
#define ALONG_K "for (long p = 0; p < k; p++) "

Test(as_matmul, layouts) {
  ft_context *ctx = ft_context_new();
  static const char plain[] = PRODUCT("const float a[m][k], const float b[k][n], float c[m][n]",
                                      "c[i][j] = 0; " ALONG_K "c[i][j] += a[i][p] * b[p][j];");
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, plain, NULL), NULL);
  bool has_blas = ft_as_matmul(s, "Li");
  cr_assert(has_blas || strstr(ft_schedule_message(s), "no CBLAS"), "%s", ft_schedule_message(s));
  ft_context_free(ctx);
  if (!has_blas)
    cr_skip_test("there is no CBLAS");

  CHECK(plain, "as_matmul(Li)", .shows = "library call");
  CHECK(plain, "as_matmul(@j)");
  CHECK(PRODUCT("double alpha, const double a[k][m], const double b[n][k], double c[n][m]",
                "c[j][i] *= 2; " ALONG_K "c[j][i] -= alpha * b[j][p] * a[p][i]; c[j][i] += 1;"),
        "as_matmul(Li)");
  CHECK(PRODUCT("const float a[3][m][k], const float b[k][n], float c[3][m][n]",
                ALONG_K "for (int h = 0; h < 3; h++) c[h][i][j] += a[h][i][p] * b[p][j];"),
        "as_matmul(Li)");
  static const char strided[] =
      PRODUCT("const float a[m][k][2], const float b[k][n][2], float c[m][n][2]",
              ALONG_K "for (int h = 0; h < 2; h++) c[i][j][h] += a[i][p][h] * b[p][j][h];");
  CHECK_REFUSED(FT_UNSUPPORTED, "mode=transpose", strided, "as_matmul(Li)");
  CHECK(strided, "as_matmul(Li, transpose)");
  CHECK_REFUSED(FT_UNPROVED, "floating-point", plain, "as_matmul(Li)", .fp = FT_FP_STRICT);
  CHECK_REFUSED(FT_INVALID, "c += a * b", transpose, "as_matmul(La)");
  CHECK_REFUSED(FT_UNSUPPORTED, "outside function", plain, "as_matmul(Li)\ncache(<-|, a)");
}

Test(layout, a_skew_puts_a_diagonal_in_a_row) {
  CHECK(transpose, "var_skew(t, 1, 0, 2)\nvar_reorder(t, 1, 0)", .shows = "t[j + i * 2][i]");
  CHECK(transpose, "c = cache(La, x)\nvar_skew(c, 0, 1)\nvectorize(Lb)");
  CHECK_REFUSED(FT_INVALID, "by itself", transpose, "var_skew(t, 1, 1)");
  CHECK_REFUSED(FT_INVALID, "`x`", transpose, "var_skew(x, 1, 0)");
}

Test(layout, a_copy_absorbs_the_operation_that_its_loads_get) {
  const char *scaled = SOURCE(void f(long n, float alpha, const float x[n], const float w[n], float y[n]) {
    float step = 1;
    Li: for (long i = 0; i < n; i++)
      for (long j = 0; j <= i; j++) y[i] += x[j] * alpha * alpha + x[i] * alpha * w[j];
    Lk: for (long k = 0; k < n; k++) {
      y[k] += x[k] * step + w[k] * alpha - w[n - 1 - k] / alpha;
      step = -step;
    }
  });
  CHECK(scaled, "c = cache(Li, x)\nvar_absorb(c)", .fp = FT_FP_STRICT,
        .shows = "x_c[j] * alpha + x_c[i] * w[j]");
  CHECK_REFUSED(FT_INVALID, "not all operands", scaled, "c = cache(Li, w)\nvar_absorb(c)");
  CHECK_REFUSED(FT_INVALID, "not all operands", scaled, "c = cache(Lk, x)\nvar_absorb(c)");
  CHECK_REFUSED(FT_INVALID, "not all operands", scaled, "c = cache(Lk, w)\nvar_absorb(c)");
  CHECK_REFUSED(FT_INVALID, "reduced into", scaled, "c = cache(Li, y)\nvar_absorb(c)");
  CHECK_REFUSED(FT_UNSUPPORTED, "floats", transpose, "var_absorb(t)");
}

// shift, reverse, skew, permute and the two Pluto steps.
#include "harness/check.h"

static const char sweep[] = SOURCE(void sweep(long n, long m, int a[n][m]) {
  Li: for (long i = 1; i < n; i++)
    Lj: for (long j = 0; j < m - 1; j++)
      a[i][j] = (a[i - 1][j + 1] ^ a[i][j]) + 1 & 255;
});

static const char strided[] = SOURCE(void strided(long n, int q[n], int r[n]) {
  L: for (long i = n - 1; i >= 2; i -= 3) {
    q[i] += (i - 7) / 4;
    r[i] += ft_floor_mod(i - 7, 4);
  }
});

static const char triangle[] = SOURCE(void triangle(long n, int c[n][n]) {
  Li: for (long i = 0; i < n; i++)
    Lj: for (long j = 0; j <= i; j += 2)
      c[i][j] += i - j + 1;
});

static const char seidel[] = SOURCE(void seidel(long n, int a[n][n]) {
  Lt: for (long t = 0; t < 3; t++)
    Li: for (long i = 1; i < n - 1; i++)
      Lj: for (long j = 1; j < n - 1; j++)
        a[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1] + a[i - 1][j + 1]) % 7;
});

static const char blur[] = SOURCE(void blur(long n, long m, const int x[n][m], int t[n][m], int y[n][m]) {
  P: for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++)
      t[i][j] = x[i][j] * 3;
  float unused;
  C: for (long i = 1; i < n - 1; i++)
    for (long j = 0; j < m; j++)
      y[i][j] = t[i - 1][j] + t[i + 1][j];
});

Test(affine, shift_and_reverse) {
  CHECK(strided, "shift(L, -3)");
  CHECK(strided, "shift(L, 5)\nsplit(L, 4)");
  CHECK(strided, "reverse(L)", .shows = "i += 3");
  CHECK(triangle, "reverse(Lj)\nreverse(Li)\nshift(Li, 2)");
  CHECK(sweep, "reverse(Lj)");
  CHECK_REFUSED(FT_ILLEGAL, "a[i - 1][j + 1]", sweep, "reverse(Li)");
  const char *sum = SOURCE(void sum(long n, const float x[n], float y[1]) {
    float t;
    L: for (long i = 0; i < n; i++) {
      t = x[i];
      y[0] += t * t;
    }
  });
  CHECK(sum, "reverse(L)");
  CHECK_REFUSED(FT_ILLEGAL, "reassociating", sum, "reverse(L)", .fp = FT_FP_STRICT);
}

Test(affine, skew) {
  CHECK_REFUSED(FT_ILLEGAL, "skew", sweep, "reorder(Lj, Li)");
  CHECK(sweep, "skew(Li, Lj)\nreorder(Lj, Li)");
  CHECK(sweep, "skew(Li, Lj, 2)\nreorder(Lj, Li)\nparallelize(Li)");
  CHECK(sweep, "reverse(Lj)\nskew(Li, Lj, -1)\nreorder(Lj, Li)");
  CHECK(triangle, "skew(Li, Lj, -3)");
  CHECK_REFUSED(FT_INVALID, "outer loop comes first", sweep, "skew(Lj, Li)");
}

Test(affine, permute) {
  CHECK(sweep, "permute(Li, Lj, [i + j, i])");
  CHECK(sweep, "wave, cell = permute(Li, Lj, \"{ [x, y] -> [2 * x + y, -x] }\")\nvectorize(cell)");
  CHECK(sweep, "permute(Li, Lj, map=[i / 4, (i + j) / 4, i, j])\nlabel($permute.3{Li}, found)");
  CHECK(triangle, "permute(Li, Lj, [j, n - i])");
  CHECK(triangle, "io, ii = split(Li, 3)\npermute(ii, Lj, [x, y] -> [y - x, x])");
  CHECK(strided, "permute(L, [i % 2, i])");
  CHECK_REFUSED(FT_ILLEGAL, "when i = ", sweep, "permute(Li, Lj, [j, i])");
  CHECK_REFUSED(FT_INVALID, "one-to-one", sweep, "permute(Li, Lj, [i + j])");
  CHECK_REFUSED(FT_INVALID, "not affine", sweep, "permute(Li, Lj, [i * j, i, j])");
  CHECK_REFUSED(FT_INVALID, "`k`", sweep, "permute(Li, Lj, [k, i])");
  CHECK_REFUSED(FT_INVALID, "takes 1", sweep, "permute(Li, Lj, [x] -> [x])");
  CHECK_REFUSED(FT_INVALID, "must be listed", seidel, "permute(Lt, Lj, [j, t])");
  CHECK_REFUSED(FT_UNPROVED, "not affine", SOURCE(void rows(long n, const int ptr[n + 1], int y[n]) {
    Li: for (long i = 0; i < n; i++)
      Lk: for (long k = ptr[i]; k < ptr[i + 1]; k++)
        y[i] += k;
  }), "permute(Li, Lk, [k, i])");
}

Test(affine, pluto_permute) {
  CHECK(sweep, "a, b = pluto_permute(Li)\ntile(a, b, 4, 4)");
  CHECK(seidel, "a, b, c = pluto_permute(Lt)\nreorder(c, b, a)");
  CHECK(seidel, "pluto_permute(Lt, 2)");
  CHECK(triangle, "pluto_permute(Li)");
  CHECK(SOURCE(void columns(long n, int a[n][n]) {
    L: for (long i = 1; i < n; i++)
      for (long j = 0; j < n; j++)
        a[i][j] = a[i - 1][j] ^ j;
  }), "outer, inner = pluto_permute(L)\nparallelize(outer)");
  CHECK_REFUSED(FT_INVALID, "only 2 deep", sweep, "pluto_permute(Li, 3)");
}

#define TWO_LOOPS(first, second)                                                                   \
  "void two(long n, long m, int a[n], int b[n], int c[m]) {"                                       \
  "  P: for (long i = 0; i < n; i++) " first "  C: " second "}"

Test(affine, pluto_fuse) {
  CHECK(blur, "pluto_fuse(P, C)\nlabel($pluto_fuse.fused.1{P, C}, found)");
  CHECK(blur, "pluto_fuse(P, C, 1, 2)\nlabel($pluto_fuse.inner.0{C}, found)");
  CHECK(TWO_LOOPS("a[i] = i;", "for (long i = 0; i < n; i++) b[i] = a[n - 1 - i];"),
        "both = pluto_fuse(P, C)\nparallelize(both)");
  CHECK(TWO_LOOPS("a[i] = i;", "for (long i = 0; i < m; i++) c[i] = i;"), "pluto_fuse(P, C)");
  CHECK(
      "void products(long n, const int a[n][n], int c[n][n], int e[n][n]) {"
      "  P: for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) for (long k = 0; k < n; k++)"
      "    c[i][j] += a[i][k] * a[k][j];"
      "  C: for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) for (long k = 0; k < n; k++)"
      "    e[i][j] += c[i][k] * a[k][j]; }",
      "rows = pluto_fuse(P, C)\nparallelize(rows)");
  CHECK_REFUSED(
      FT_UNPROVED, "no level",
      TWO_LOOPS("a[0] = a[0] * 3 % 7;", "for (long i = 0; i < n; i++) a[0] = a[0] * 5 % 11;"),
      "pluto_fuse(P, C)");
  CHECK_REFUSED(FT_UNPROVED, "bounds of `C`",
                TWO_LOOPS("a[i] = 1;", "for (long i = 0; i < a[0]; i++) b[i] = 1;"),
                "pluto_fuse(P, C)");
  CHECK_REFUSED(FT_INVALID, "does not follow", blur, "pluto_fuse(C, P)");
}

Test(affine, results) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, blur, NULL), NULL);
  ft_nest nest = ft_pluto_fuse(s, "P", "C", NULL);
  cr_expect_eq(nest.count, 2, "%s", ft_schedule_message(s));
  cr_expect_eq(nest.parallel, 1);
  nest = ft_permute(s, nest.loops, nest.count, "[x, y] -> [y, x]");
  cr_expect_eq(nest.count, 2, "%s", ft_schedule_message(s));
  cr_expect_eq(nest.parallel, 0);
  cr_expect_str_eq(ft_skew(s, nest.loops[0], ft_reverse(s, nest.loops[1]), 1), nest.loops[1]);
  cr_expect_str_eq(ft_shift(s, nest.loops[0], 0), nest.loops[0]);
  cr_expect_eq(ft_pluto_permute(s, "nothing", 0).count, 0);
  cr_expect_eq(ft_pluto_permute(NULL, "P", 0).count, 0);
  ft_context_free(ctx);
}

// tile_by and split_off. The kernels use wrapping integers, so any change of order shows exactly.
#include "harness/check.h"

static const char lu[] = SOURCE(void f(long n, unsigned a[n][n]) {
  Li: for (long i = 0; i < n; i++) {
    for (long j = 0; j < i; j++) {
      Lk: for (long k = 0; k < j; k++) Left: a[i][j] -= a[i][k] * a[k][j];
      a[i][j] ^= a[j][j] >> 1;
    }
    for (long j = i; j < n; j++)
      Uk: for (long k = 0; k < i; k++) Right: a[i][j] -= a[i][k] * a[k][j];
  }
});

static const char by_pivots[] = SOURCE(void f(long n, unsigned *a) {
  Lk: for (long k = 0; k < n; k++)
    for (long i = k + 1; i < n; i++) {
      a[i * n + k] ^= a[k * n + k] >> 1;
      for (long j = k + 1; j < n; j++) S: a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
});

static const char intervals[] = SOURCE(void f(long n, const int w[n], int best[n][n]) {
  Li: for (long i = n - 1; i >= 0; i--)
    for (long j = i + 1; j < n; j++) {
      int pair = (best[i + 1][j - 1] & 255) + (w[i] & w[j] & 1);
      best[i][j] ^= pair;
      Lk: for (long k = i + 1; k < j; k++) S: best[i][j] ^= (best[i][k] & 255) + (best[k + 1][j] & 255);
    }
});

static const char later_rows[] = SOURCE(void f(long m, long n, const unsigned w[m][m], unsigned x[m][n]) {
  Li: for (long i = 0; i < m; i++)
    for (long j = 0; j < n; j++) {
      Lk: for (long k = i + 1; k < m; k++) S: x[i][j] += w[k][i] * x[k][j];
      Scale: x[i][j] = 3 * x[i][j] + 1;
    }
});

Test(tile_by, tiles_nests_of_any_shape) {
  CHECK(lu, "tile_by(Li, a, 4, 4)", .shows = "i < ft_min(n, a_row * 4 + 4)");
  CHECK(lu, "tile_by(Li, a, 3, 5, by_columns=true)");
  CHECK(lu, "tile_by(Li, a, 0, 4)");
  CHECK(by_pivots, "tile_by(Lk, a, 4, 4)");
  CHECK(intervals, "tile_by(Li, best, -4, 4)");
}

Test(tile_by, bounds_the_loops_around_both_sides_of_a_branch) {
  CHECK(SOURCE(void f(long n, int a[n][n]) {
    L: for (long i = 0; i < n; i++) for (long j = 0; j < n; j++)
      if (i < j) a[i][j] = 1; else a[i][j] ^= 2;
  }), "tile_by(L, a, 4, 4)", .shows = "j < ft_min(n, a_column * 4 + 4)");
}

Test(tile_by, refusals) {
  CHECK_REFUSED(FT_ILLEGAL, "negative size", intervals, "tile_by(Li, best, 4, 4)");
  CHECK_REFUSED(FT_INVALID, "each of the 2 dimensions", lu, "tile_by(Li, a, 4)");
  CHECK_REFUSED(FT_INVALID, "must not be 0", lu, "tile_by(Li, a, 0, 0)");
  CHECK_REFUSED(FT_INVALID, "written inside", later_rows, "tile_by(Li, w, 4, 4)");
  CHECK_REFUSED(FT_ILLEGAL, "different tiles", SOURCE(void f(long n, int a[n][n]) {
    L: for (long i = 0; i < n; i++) {
      int t = a[i][0];
      a[i][0] = t + 1;
      for (long j = 1; j < n; j++) a[i][j] = t;
    }
  }), "tile_by(L, a, 4, 4)");
  CHECK_REFUSED(FT_UNSUPPORTED, "depends on data", SOURCE(void f(long n, const int p[n], int a[n]) {
    L: for (long i = 0; i < n; i++) a[p[i]] = 1;
  }), "tile_by(L, a, 4)");
}

Test(split_off, moves_a_range_of_a_sum) {
  CHECK(lu,
        "tile_by(Li, a, 4, 4)\nsplit_off(Left, Li, along=Lk, end=\"4 * a_column\", "
        "condition=\"a_column < a_row\")",
        .shows = "j < a_column * 4 + 4");
  CHECK(lu, "ti, tj = tile_by(Li, a, 4, 4)\n"
            "split_off(Left, Li, along=Lk, end=\"4 * a_column\")\n"
            "split_off(Right, Li, along=Uk, end=\"4 * a_row\")");
  CHECK(by_pivots,
        "tile_by(Lk, a, 4, 4)\nsplit_off(S, Lk, along=Lk, end=\"4 * min(a_row, a_column)\")");
  CHECK(intervals, "tile_by(Li, best, -4, 4)\nsplit_off(S, Li, along=Lk, begin=\"4 * best_row + "
                   "4\", end=\"4 * best_column\")");
  CHECK(later_rows, "tile_by(Li, x, 4, 0)\nsplit_off(Scale, Li, behind=true)\n"
                    "split_off(S, Li, along=Lk, begin=\"4 * x_row + 4\", behind=true)");
}

Test(split_off, refusals) {
  CHECK_REFUSED(FT_ILLEGAL, "behind=true", later_rows,
                "tile_by(Li, x, 4, 0)\nsplit_off(S, Li, along=Lk, begin=\"4 * x_row + 4\")");
  CHECK_REFUSED(FT_ILLEGAL, "`a`", lu,
                "tile_by(Li, a, 4, 4)\nsplit_off(Left, Li, along=Lk, end=\"4 * a_column + 1\")");
  CHECK_REFUSED(FT_INVALID, "along", lu, "split_off(Left, Li, end=\"3\")");
  CHECK_REFUSED(FT_INVALID, "inside", lu, "split_off(Left, Li, along=Uk, end=\"3\")");
  CHECK_REFUSED(FT_UNSUPPORTED, "declared inside", SOURCE(void f(long n, int a[n]) {
    L: for (long i = 0; i < n; i++) { int t = a[i]; S: a[i] = t + 1; }
  }), "split_off(S, L)");
}

Test(recurrences, a_sum_of_terms_is_split) {
  const char *terms = SOURCE(void f(long n, const float x[n], float y[n], unsigned u[n], int k[n]) {
    L: for (long i = 0; i < n; i++) {
      A: y[i] -= x[i] * 2 - x[0];
      B: u[i] += (unsigned)i - 3u * (unsigned)n;
      C: y[i] += x[i] + y[0];
      D: k[i] += (int)i + (int)n;
      E: y[i] += x[i];
    }
  });
  CHECK(terms, "split_sum(A)\na, b = split_sum(B)\nsplit_off(b, L)", .shows = "y[i] += x[0]");
  CHECK_REFUSED(FT_UNPROVED, "might see", terms, "split_sum(C)");
  CHECK_REFUSED(FT_UNSUPPORTED, "overflow", terms, "split_sum(D)");
  CHECK_REFUSED(FT_INVALID, "two terms", terms, "split_sum(E)");
  CHECK_REFUSED(FT_UNSUPPORTED, "forbid", terms, "split_sum(A)", .fp = FT_FP_STRICT);
}

#include "schedule/loop_kernels.h"

Test(reorder, recomputes_bounds) {
  CHECK(GRID, "reorder(Lj, Li)");
  CHECK(TRIANGLE, "reorder(Lj, Li)", .shows = "i < j + 1;");
  CHECK(TRIANGLE, "io, ii = split(Li, 3)\njo, ji = split(Lj, 2)\nreorder(ji, jo, ii, io)");
  CHECK(GRID, "o, i = split(Lj, 8)\nio, ii = split(i, 3)\nreorder(ii, io, o)\nunroll(ii)");
  CHECK(GRID, "o, i = split(Lj, nparts=3)\nreorder(i, o)");
  CHECK(SOURCE(void f(int n, int y[n][3 * n]) {
          Li: for (int i = n - 1; i >= 0; i -= 2)
            Lj: for (int j = i; j < 3 * i; j += 3) y[i][j] += i + j;
        }), "reorder(Lj, Li)");
  CHECK(SOURCE(void f(int n, int y[n][n]) {
          Li: for (int i = 0; i < n; i++) Lj: for (int j = 0; j < i % 5 && j < n; j++) y[i][j] += 1;
        }), "reorder(Lj, Li)");
  CHECK(SOURCE(void f(int n, int y[n][n][n]) {
          Li: for (int i = 0; i < n; i++) Lj: for (int j = 0; j <= i; j++)
            Lk: for (int k = j; k <= i; k++) y[i][j][k] += i - k;
        }), "reorder(Lk, Li)");
}

Test(reorder, keeps_reads_under_their_guards) {
  CHECK(SOURCE(void f(int n, const int len[n], int y[n][80]) {
          Li: for (int i = 0; i < n; i++) Lj: for (int j = 0; j < len[0]; j++) y[i][j] += j;
        }), "reorder(Lj, Li)", .sizes = "n=0");
  CHECK(SOURCE(void f(int m, int n, int on[m], int y[m][n]) {
          Li: for (int i = 0; i < m; i++)
            if (on[i] > 1) Lj: for (int j = 0; j < n; j++) { y[i][j] += j; on[i] = 0; }
            else on[i] = 7;
        }), "reorder(Lj, Li)");
  CHECK(SOURCE(void f(int n, int d, int y[n][n]) {
          Li: for (int i = 0; i < n; i++) if (d) Lj: for (int j = 0; j < n / d; j++) y[i][j] += 1;
        }), "reorder(Lj, Li)", .sizes = "n=3 d=0");
}

Test(reorder, ragged_rows) {
  CHECK(SPARSE, "reorder(Lj, Li)\nvectorize(Li)", .shows = "j < longest");
  CHECK(SPARSE, "io, ii = split(Li, 4)\nreorder(Lj, ii)\nparallelize(io)");
  CHECK(SPARSE, "tile(Li, Lj, 3, 2)");
  // Rows meet at equal values of j, so they cannot be aligned at their starts.
  CHECK(SOURCE(void f(int n, const int from[n], const int to[n], unsigned y[200]) {
          Li: for (int i = 0; i < n; i++)
            if (i % 3) Lj: for (int j = from[i]; j > to[i]; j -= 2) y[j] = y[j] * 3 + i;
        }), "reorder(Lj, Li)", .shows = "j > past");
  CHECK_REFUSED(FT_UNSUPPORTED, "depend on", SOURCE(void f(int n, int len[n + 1]) {
          Li: for (int i = 0; i < n; i++) Lj: for (int j = len[i]; j < n; j++) len[i + 1] = j;
        }), "merge(Li, Lj)");
}

Test(reorder, imperfect_nests) {
  CHECK(MATMUL, "reorder(Lk, Lj)\nvectorize($fission.imperfect.0{Lj})\nvectorize(Lj)");
  CHECK(MATMUL, "reorder(Lk, Lj, Li)");
  CHECK(MATMUL, "reorder(Lk, Li, Lj, mode=move_in)", .sizes = "m=2 n=3 p=0");
  CHECK(MATMUL, "reorder(Lj, Li, mode=perfect)");
  CHECK_REFUSED(FT_INVALID, "c[i][j] = 0", MATMUL, "reorder(Lk, Lj, mode=perfect)");
  const char *scalar_sum = SOURCE(void f(int m, int n, const int x[m][n], int y[m]) {
    int s, t;
    Li: for (int i = 0; i < m; i++) {
      int row = m - 1 - i;
      s = 0;
      Lj: for (int j = 0; j < n; j++) { if (j == 2) continue; t = x[row][j]; s += t * t; }
      y[i] = s;
    }
  });
  CHECK(scalar_sum, "reorder(Lj, Li)");
  CHECK(scalar_sum, "o, i = split(Li, 4)\nreorder(Lj, i)", .shows = "s[4]");
}

Test(reorder, recomputes_named_values) {
  const char *source = SOURCE(void f(int m, int n, const int x[m], int y[m][n], int z[m]) {
    Li: for (int i = 0; i < m; i++) {
      int a = x[i], b = a * 2, old = z[i];
      Lj: for (int j = 0; j < n; j++) { y[i][j] += b + old; z[i] = j; }
    }
  });
  CHECK(source, "reorder(Lj, Li)", .shows = "int32_t b;");
  CHECK(SOURCE(void f(int m, int n, const int x[m], int y[m][n]) {
          Li: for (int i = 0; i < m; i++) {
            int a = x[i], row = m - 1 - i;
            Lj: for (int j = 0; j < n; j++) y[row][j] = a;
          }
        }), "m = merge(Li, Lj)\nparallelize(m)");
}

Test(reorder, makes_scalars_private) {
  CHECK(SOURCE(int f(int m, int n, int y[m][n]) {
          int t = 0;
          Li: for (int i = 0; i < m; i++) Lj: for (int j = 0; j < n; j++) { t = i - j; y[i][j] += t; }
          return t;
        }), "reorder(Lj, Li)");
}

Test(reorder, refusals) {
  CHECK_REFUSED(FT_ILLEGAL, "g[i - 1][j + 1]", WAVE, "reorder(Lj, Li)");
  CHECK_REFUSED(FT_INVALID, "twice", GRID, "reorder(Li, Li)");
  CHECK_REFUSED(FT_INVALID, "not nested", GRID, "a, b = peel(Li)\nreorder(b, a)");
  const char *sum = SOURCE(void f(int n, const float x[n][n], float s[1]) {
    Li: for (int i = 0; i < n; i++) Lj: for (int j = 0; j < n; j++) s[0] += x[i][j];
  });
  CHECK(sum, "reorder(Lj, Li)");
  CHECK_REFUSED(FT_ILLEGAL, "reassociating", sum, "reorder(Lj, Li)", .fp = FT_FP_STRICT);
}

Test(reorder, keeps_the_marks_true) {
  const char *diagonal = SOURCE(void f(int n, unsigned g[n][n]) {
    Li: for (int i = 1; i < n; i++) Lj: for (int j = 1; j < n; j++) g[i][j] = g[i - 1][j - 1] * 3;
  });
  CHECK(diagonal, "reorder(Lj, Li)\nparallelize(Li)");
  CHECK_REFUSED(FT_ILLEGAL, "`Lj` is parallel", diagonal, "parallelize(Lj)\nreorder(Lj, Li)");
  CHECK_REFUSED(FT_ILLEGAL, "`Lj` is vectorized", diagonal, "vectorize(Lj)\nreorder(Lj, Li)");
  CHECK_REFUSED(FT_UNSUPPORTED, "is unrolled", SOURCE(void f(int n, int y[n][n + 3]) {
                  Li: for (int i = 0; i < n; i++) Lj: for (int j = i; j < i + 3; j++) y[i][j] = 1;
                }), "unroll(Lj)\nreorder(Lj, Li)");
}

Test(unroll_and_jam, jams) {
  CHECK(MATMUL, "o, i = unroll_and_jam(Li, 3)\nvectorize(Lj)");
  CHECK(TRIANGLE, "unroll_and_jam(Li, 2)");
  CHECK(SOURCE(void f(int m, int n, const int x[m][n], int y[m]) {
          Li: for (int i = 0; i < m; i++) {
            int s = 0;
            if (m > 2) for (int j = 0; j < n; j++) s += x[i][j]; else s = 1;
            y[i] = s;
          }
        }), "unroll_and_jam(Li, 4)", .shows = "s[4]");
  CHECK_REFUSED(FT_ILLEGAL, "g[", WAVE, "unroll_and_jam(Li, 2)");
  CHECK_REFUSED(FT_UNSUPPORTED, "no loop", GRID, "unroll_and_jam(Lj, 2)");
  CHECK(SPARSE, "unroll_and_jam(Li, 2)");
}

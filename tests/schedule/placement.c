// The steps that change where values are computed and kept.
#include "harness/check.h"

static const char blur[] = SOURCE(
  void blur(long h, long w, const float in[h + 2][w + 2], float out[h][w]) {
    float bx[h + 2][w];
    Px: for (long y = 0; y < h + 2; y++)
      Pw: for (long x = 0; x < w; x++) bx[y][x] = in[y][x] + in[y][x + 1] + in[y][x + 2];
    Ly: for (long y = 0; y < h; y++)
      Lx: for (long x = 0; x < w; x++) out[y][x] = bx[y][x] + bx[y + 1][x] + bx[y + 2][x];
  });

static const char corners[] = SOURCE(
  void corners(long h, long w, const int in[h + 4][w + 4], int out[h][w]) {
    int gx[h + 2][w + 2], gy[h + 2][w + 2], xy[h + 2][w + 2], sum[h][w];
    int centre;
    for (long y = 0; y < h + 2; y++)
      for (long x = 0; x < w + 2; x++) {
        centre = in[y + 1][x + 1];
        gx[y][x] = in[y + 1][x + 2] - centre;
        gy[y][x] = in[y + 2][x + 1] - centre;
        xy[y][x] = gx[y][x] * gy[y][x];
      }
    for (long y = 0; y < h; y++)
      for (long x = 0; x < w; x++) sum[y][x] = 0;
    for (long y = 0; y < h; y++)
      for (long x = 0; x < w; x++)
        for (int dy = 0; dy < 3; dy++)
          for (int dx = 0; dx < 3; dx++) sum[y][x] += xy[y + dy][x + dx];
    Ly: for (long y = 0; y < h; y++)
      Lx: for (long x = 0; x < w; x++) out[y][x] = sum[y][x] - gx[y + 1][x + 1];
  });

#define TILED "yo, yi = split(Ly, 4)\nxo, xi = split(Lx, 8)\nreorder(yo, xo, yi, xi)\n"

Test(compute_at, recomputes) {
  CHECK(blur, "compute_at(bx, Lx)", .fp = FT_FP_STRICT, .shows = "bx[3][1]");
  CHECK(blur, TILED "compute_at(Px, xo)\nvectorize(Pw)\nparallelize(yo)", .shows = "bx[6][8]");
  CHECK(blur, "split(Px, 5)\n" TILED "compute_at(bx, yo)\ncompute_at(bx, xo)");
  CHECK(corners,
        TILED "compute_at(sum, xo)\ncompute_at(xy, xo)\ncompute_at(gx, xo)\ncompute_at(gy, xo)\n"
              "parallelize(yo)",
        .shows = "gy[6][10]");
  CHECK(SOURCE(void f(long n, const int x[n][n], int y[n][n], int z[n]) {
          int t[n][n];
          for (long i = 0; i < n; i++) {
            t[i][0] = 0;
            for (long j = 1; j < n; j++) t[i][j] = t[i][j - 1] + x[i][j];
          }
          for (long i = 0; i < n; i++) L: for (long j = 0; j < n; j++) y[i][j] = t[i][j];
          for (long i = 0; i < n; i++) z[i] = t[i][i];
        }), "compute_at(t, L)", .shows = "t_c[1][n]");
}

Test(compute_at, slides_and_folds) {
  CHECK(blur, "compute_at(bx, Ly, store_at=<-|)\nfold_storage(bx, 0)", .shows = "bx[3][w]");
  CHECK(blur, "yo, yi = split(Ly, 8)\ncompute_at(bx, yi, store_at=yo)\nparallelize(yo)",
        .shows = "bx[10]");
  CHECK(corners, "yo, yi = split(Ly, 8)\ncompute_at(sum, yi)\ncompute_at(xy, yi, yo)\n"
                 "compute_at(gy, yi, yo)\nfold_storage(xy, 0, 4)\nparallelize(yo)");
  CHECK(SOURCE(void f(long n, const int x[n], int y[n]) {
          int t[n];
          for (long i = 1; i < n; i++) t[i] = x[i] - x[i - 1];
          L: for (long i = 0; i < n - 2; i++) y[i] = (i > 0 ? t[i] : 0) + t[i + 1] + t[i + 2];
        }), "compute_at(t, L, store_at=<-|)\nfold_storage(t, 0)", .shows = "t[3]");
  static const char table[] = SOURCE(int f(long m, long n, const int x[m][n]) {
    int best[m + 1][n + 1];
    for (long j = 0; j <= n; j++) best[0][j] = j;
    for (long i = 1; i <= m; i++) {
      best[i][0] = i;
      for (long j = 1; j <= n; j++) best[i][j] = (best[i - 1][j] ^ best[i][j - 1]) + x[i - 1][j - 1];
    }
    return best[m][n];
  });
  CHECK(table, "fold_storage(best, 0)", .shows = "best[2]");
  CHECK_REFUSED(FT_UNPROVED, "2 entries", table, "fold_storage(best, 0, 1)");
  CHECK_REFUSED(FT_UNPROVED, "no loop slides", table, "fold_storage(best, 1)");
  CHECK_REFUSED(FT_UNPROVED, "no loop slides", blur, "fold_storage(bx, 0)");
}

static const char in_place[] = SOURCE(void f(long n, int x[n]) {
  int t[n];
  for (long i = 1; i < n; i++) t[i] = x[i - 1];
  L: for (long i = 1; i < n; i++) x[i] = t[i];
});

Test(compute_at, refusals) {
  CHECK_REFUSED(FT_ILLEGAL, "input has changed", in_place, "compute_at(t, L)");
  CHECK_REFUSED(FT_INVALID, "last one first", corners, "compute_at(xy, Ly)");
  CHECK_REFUSED(FT_INVALID, "only read it", blur, "compute_at(bx, Pw)");
  CHECK_REFUSED(FT_INVALID, "loop around", blur, "compute_at(bx, Ly, store_at=Lx)");
  CHECK_REFUSED(FT_INVALID, "not a local", blur, "compute_at(in, Pw)");
}

Test(inline, stages_and_refusals) {
  CHECK(blur, "inline(bx)\nvectorize(Lx)", .fp = FT_FP_STRICT, .shows = "in[y + 2][x + 2]");
  CHECK(blur, "split(Px, 3)\n" TILED "inline(bx)");
  CHECK(corners, "inline(xy)\ninline(centre)\ninline(gx)\ninline(gy)");
  CHECK_REFUSED(FT_UNPROVED, "`centre`", corners, "inline(gx)");
  CHECK_REFUSED(FT_UNSUPPORTED, "reduction", corners, "inline(sum)");
  CHECK_REFUSED(FT_UNPROVED, "may have changed", in_place, "inline(t)");
  CHECK_REFUSED(FT_UNPROVED, "no one statement",
                "float f(float x) { float t = 1; if (x > 2) t = 5; return t; }", "inline(t)");
}

Test(privatize, scalars_and_arrays) {
  static const char source[] = SOURCE(
    int f(long n, const int x[n][4], int y[n], int work[4]) {
      int t = -1, row[n + 4], carried = 0, maybe = 0;
      L: for (long i = 0; i < n; i++) {
        for (int k = 0; k < 4; k++) row[i + k] = work[k] = x[i][k] * 2;
        t = row[i] + row[i + 3];
        y[i] = t + work[1];
      }
      M: for (long i = n - 1; i >= 0; i -= 2) {
        carried = carried / 2 + y[i];
        if (y[i] > 8) maybe = y[i];
      }
      return t + carried + maybe;
    });
  CHECK(source, "privatize(L, row)\nprivatize(L, work)\nparallelize(L)", .shows = "row[4]");
  CHECK(source, "privatize(L, t)\nprivatize(L, work)\nprivatize(L, row)\nvectorize(L)");
  CHECK_REFUSED(FT_UNPROVED, "has not written", source, "privatize(M, carried)");
  CHECK_REFUSED(FT_UNPROVED, "after the loop", source, "privatize(M, maybe)");
  CHECK_REFUSED(FT_UNPROVED, "after the loop", source, "privatize(L, y)");
}

#define SUM(start, finish)                                                                         \
  "void f(long m, long n, long k, const float a[m][k], const float b[k][n], float c[m][n]) {"      \
  "  Li: for (long i = 0; i < m; i++) Lj: for (long j = 0; j < n; j++) {" start                    \
  "    Lp: for (long p = 0; p < k; p++) s += a[i][p] * b[p][j];" finish "} }"
#define BLOCKED "accumulate_in(s)\npo, pi = split(Lp, 4)\nreorder(po, Li, pi, Lj)"

Test(accumulate_in, sums) {
  CHECK(SUM("float s = 0;", "c[i][j] = s;"), BLOCKED, .fp = FT_FP_STRICT, .shows = "c[i][j] +=");
  CHECK(SUM("float s = c[i][j];", "c[i][j] = s > 0 ? s : 0;"), BLOCKED, .fp = FT_FP_STRICT);
  CHECK(SUM("float s = 1;", "c[i][j] += s;"), BLOCKED);
  CHECK(SOURCE(void f(long n, const int l[n][n], int x[n]) {
          int s;
          for (long i = 0; i < n; i++) {
            s = x[i];
            for (long j = 0; j < i; j++) s ^= l[i][j] + x[j];
            x[i] = s / 2;
          }
        }), "accumulate_in(s)");
  CHECK_REFUSED(FT_UNPROVED, "old value", SUM("float s = 0;", "c[i][j] = s + s * c[i][j];"),
                "accumulate_in(s)");
  CHECK_REFUSED(FT_UNSUPPORTED, "double", SUM("double s = 0;", "c[i][j] = s;"), "accumulate_in(s)");
  CHECK_REFUSED(FT_ILLEGAL, "in use", SUM("float s = 0; s += c[i][0];", "c[i][j] = s;"),
                "accumulate_in(s)");
}

Test(fold_storage, a_window_that_moves_down) {
  CHECK(SOURCE(void f(long n, const int x[n], int y[n]) {
    int t[n + 1];
    t[n] = 0;
    for (long i = n - 1; i >= 0; i--) {
      t[i] = t[i + 1] + x[i];
      y[i] = t[i];
    }
  }), "fold_storage(t, 0)", .shows = "t[2]");
}

Test(fold_storage, a_window_that_starts_again_in_each_trip) {
  CHECK(SOURCE(void f(long m, long n, int y[m][n]) {
    int t[n + 1];
    for (long i = 0; i < m; i++) {
      t[0] = i;
      y[i][0] += 1;
      for (long j = 0; j < n; j++) {
        t[j + 1] = t[j] + y[i][j];
        y[i][j] = t[j + 1];
      }
    }
  }), "fold_storage(t, 0)", .shows = "t[2]");
  CHECK_REFUSED(FT_UNPROVED, "no loop slides", SOURCE(void f(long m, long n, int y[m][n]) {
    int t[n + 1];
    for (long i = 0; i < m; i++)
      for (long j = 0; j < n; j++) {
        y[i][j] = i ? t[j] : 0;
        t[j] = i + j;
      }
  }), "fold_storage(t, 0)");
}

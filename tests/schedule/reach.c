// Legal schedules that a narrower form of each step would refuse, or would carry out poorly.
#include "harness/check.h"

Test(reach, blend_aligns_loops_that_start_apart) {
  CHECK(SOURCE(void f(int n, unsigned p[3]) {
    L: for (int w = 0; w < 3; w++) for (int t = w; t < n + w; t++) p[w] = p[w] * 3 + t;
  }), "blend(L)\nlabel(<For>, only)");
}

Test(reach, fission_enlarges_only_what_it_must) {
  CHECK(SOURCE(void f(long m, long n, const int g[n], int sum[m]) {
    L: for (long r = 0; r < m; r++) {
      int w[n];
      for (long c = 0; c < n; c++) { Put: w[c] = g[c] - 1; sum[r] += w[c] & 255; }
    }
  }), "fission(L, after=Put)", .shows = "Put: w[c]");
  CHECK(SOURCE(void f(long n, const int v[n], int y[n]) {
    L: for (long p = 0; p < n; p++) { int keep[n]; Put: keep[p] = v[p] - 1; y[p] = keep[p] & 7; }
  }), "fission(L, after=Put)", .shows = "Put: keep[p] =");
  CHECK(SOURCE(void f(long n, const int v[n], int y[n]) {
    L: for (long p = 0; p < n; p++) { int keep[n]; Put: keep[p / 2] = v[p] - 1; y[p] = keep[p / 2] & 7; }
  }), "fission(L, after=Put)", .shows = "Put: keep[p][");
}

Test(reach, fuse_extends_a_promise_to_the_cells_that_it_covers) {
  static const char rows[] = "#include <ft/language.h>\n" SOURCE(
    void f(long n, const int start[n + 1], int *restrict v) {
      Set: for (long s = 0; s < n; s++) { ft_no_deps(v); for (long e = start[s]; e < start[s + 1]; e++) v[e] = s; }
      Bump: for (long s = 0; s < n; s++) for (long e = start[s]; e < start[s + 1]; e++) v[e] = v[e] * 3 + 1;
      Next: for (long s = 0; s < n; s++) for (long e = start[s]; e <= start[s + 1]; e++) v[e] ^= 1;
    });
  CHECK_REFUSED(FT_UNPROVED, "`v`", rows,
                "both = fuse(Set, Bump)\nparallelize(both)\nfuse(both, Next)");
}

Test(reach, a_statement_that_reorder_moves_out_has_the_label_of_its_loop) {
  CHECK(SOURCE(void f(long m, long n, const int t[m][n], int best[m]) {
    R: for (long r = 0; r < m; r++) { Seed: best[r] = -1; C: for (long c = 0; c < n; c++) best[r] ^= t[r][c]; }
  }), "reorder(C, R)\nvectorize(->$fission.imperfect.0{Seed})\nunroll(->Seed, 2)");
}

Test(reach, as_matmul_turns_and_joins_loops) {
  CHECK(SOURCE(void f(long n, const double u[n][n], const double v[n][n], double y[n][n]) {
    L: for (long r = n - 1; r >= 0; r--) for (long c = 0; c < n; c++) {
      y[r][n - 1 - c] = 0;
      for (long e = 0; e < n; e++) y[r][n - 1 - c] += u[r][e] * v[e][n - 1 - c];
    }
  }), "as_matmul(L)");
  CHECK(SOURCE(void f(long g, long n, const double u[g][n][3][2], const double v[3][2][n], double y[g][n][n]) {
    L: for (long h = 0; h < 3; h++) for (long b = 0; b < g; b++) for (long r = 0; r < n; r++)
      for (long c = 0; c < n; c++) for (long e = 0; e < 2; e++) y[b][r][c] += u[b][r][h][e] * v[h][e][c];
  }), "as_matmul(L)", .shows = "library call\n    L: for");
}

Test(reach, every_product_of_a_nest_becomes_a_call) {
  CHECK(SOURCE(void f(long n, const double x[n][n], double a[n][n], double b[n][n]) {
    for (long r = 0; r < n; r++) for (long c = 0; c < n; c++) for (long e = 0; e < n; e++) {
      a[r][c] += x[r][e] * x[e][c];
      b[r][c] += x[r][e] * x[c][e];
    }
  }), "auto_use_lib()", .shows = "call_2");
}

Test(reach, move_to_stops_before_the_loop_that_its_target_opens) {
  CHECK(SOURCE(void f(long n, const int v[n], int part[n], int sum[1]) {
    Start: sum[0] = 9;
    L: for (long b = 0; b < n; b++) { part[b] = v[b] % 11; Add: sum[0] += part[b]; }
  }), "outer, moved = move_to(Add, after=L)\nmove_to(Start, before=moved)");
}

Test(reach, parallelize_as_follows_cells_that_are_dealt_in_turn) {
  CHECK(SOURCE(void f(long n, const int v[6 * n + 1], int y[6 * n + 1]) {
    int mid[6 * n + 1];
    Deal: for (long t = 0; t < 6; t++) for (long q = 0; q < n; q++) mid[6 * q + t + 1] = v[6 * q + t] - 7;
    Use: for (long p = 2; p < 6 * n; p++) y[p] = mid[p] ^ 5;
  }), "parallelize(Deal)\nparallelize_as(Use, Deal, mid)", .shows = "p += 6");
}

Test(reach, pluto_fuse_keeps_to_rows) {
  CHECK(SOURCE(void f(int tone[90], int img[40][90]) {
    Make: for (int c = 1; c < 90; c++) tone[c] = 5 * c;
    Use: for (int r = 0; r < 40; r++) for (int c = 1; c < 90; c++) img[r][c] ^= tone[c] - tone[c - 1];
  }), "pluto_fuse(Make, Use)", .shows = "img[r][c] ^=");
  CHECK(SOURCE(void f(long n, const int u[n][n], int acc[n + 1][n + 1]) {
    Here: for (long r = 0; r < n; r++) for (long c = 0; c < n; c++) acc[r][c] ^= u[r][c];
    Next: for (long r = 0; r < n; r++) for (long c = 0; c < n; c++) acc[r + 1][c + 1] ^= 2 * (u[r][c] & 7);
  }), "pluto_fuse(Here, Next)", .shows = "u[r - 1][c - 1]");
}

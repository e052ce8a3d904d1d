#include "schedule/loop_kernels.h"

Test(split, covers_each_iteration_once) {
  CHECK(LINE("int i = 0; i < n; i++"), "split(L, 4)", .shows = "ft_min(4, ");
  CHECK(LINE("int i = lo; i < n; i += 3"), "split(L, 4, shift=6)");
  CHECK(LINE("int i = n; i >= -lo; i -= 2"), "o, i = split(L, 6)\nsplit(i, 4)\nsplit(o, 2)");
  CHECK(LINE("int i = lo; i < n; i++"), "split(L, 4, aligned=true)");
  CHECK(LINE("int i = n; i > -lo; i--"), "split(L, 4, shift=1, aligned=true)");
  CHECK(LINE("int i = 0; i < 32; i++"), "split(L, 8)", .shows = "ii < 8;");
  CHECK(LINE("int i = 0; i < 3; i++"), "split(L, 8)\nunroll($split.0{L})\nunroll($split.1{L})");
  CHECK(SPARSE, "split(Lj, 4)");
}

Test(split, into_parts) {
  CHECK(LINE("int i = 0; i < 10; i++"), "split(L, nparts=4)");
  CHECK(LINE("int i = lo; i < n; i += 2"), "split(L, nparts=3, shift=1)");
  CHECK(SOURCE(void f(int n, int y[n]) { L: for (int i = 0; i < n; i++) y[i] = 2 * y[i] + i; }),
        "o, i = split(L, nparts=3)\nparallelize(o)\nvectorize(i)");
  CHECK(GRID, "o, i = split(Lj, nparts=2)\nreorder(o, Li)\nparallelize(o)");
  CHECK_REFUSED(FT_ILLEGAL, "y[ii]", SOURCE(void f(int n, int y[n]) {
                  L: for (int i = 1; i < n; i++) y[i] = y[i - 1];
                }), "o, i = split(L, nparts=3)\nparallelize(o)");
}

Test(split, shares_the_marks) {
  CHECK(GRID, "parallelize(Li)\nvectorize(Lj, 4)\nsplit(Li, 3)\nsplit(Lj, 8)");
}

Test(split, refusals) {
  CHECK_REFUSED(FT_INVALID, "at least 1", GRID, "split(Li, 0)");
  CHECK_REFUSED(FT_INVALID, "at least 1", GRID, "split(Li, nparts=-2)");
  CHECK_REFUSED(FT_INVALID, "either", GRID, "split(Li)");
  CHECK_REFUSED(FT_INVALID, "either", GRID, "split(Li, 2, nparts=2)");
  CHECK_REFUSED(FT_INVALID, "not a counted loop", MATMUL, "split(Z, 2)");
  CHECK_REFUSED(FT_INVALID, "$split.0{Li}", GRID, "split(Li, 2)\nsplit(Li, 2)");
  CHECK_REFUSED(FT_UNSUPPORTED, "step", LINE("int i = 0; i < n; i += 2"),
                "split(L, 2, aligned=true)");
}

Test(tile, tiles) {
  CHECK(GRID, "io, jo, ii, ji = tile(Li, Lj, 4, 8)\nparallelize(io)\nunroll(ii)\nvectorize(ji)");
  CHECK(MATMUL, "tile(Li, Lj, Lk, 2, 4, 3)");
  CHECK(TRIANGLE, "tile(Lj, Li, 3, 4)");
  // Only tiles on a fixed grid keep the skew that makes this legal.
  CHECK(SOURCE(void f(int m, int n, unsigned a[n]) {
          Lt: for (int t = 0; t < m; t++)
            Li: for (int i = t + 1; i < t + n - 1; i++) a[i - t] += a[i - t - 1] * a[i - t + 1];
        }), "tile(Lt, Li, 3, 4)");
  CHECK_REFUSED(FT_ILLEGAL, "skew", WAVE, "tile(Li, Lj, 4, 4)");
  CHECK_REFUSED(FT_INVALID, "one factor", GRID, "tile(Li, Lj, 4)");
}

Test(peel, peels) {
  CHECK(LINE("int i = lo; i < n; i += 3"), "a, b = peel(L, 2)\nunroll(a)\npeel(b, -3)");
  CHECK(LINE("int i = n; i > lo; i--"), "a, b = peel(L, -2)\nunroll(b)\npeel(a)");
  CHECK(SOURCE(void f(int n, int y[n]) { L: for (int i = 0; i < n; i++) y[i] += y[0]; }),
        "first, rest = peel(L, 1)\nparallelize(rest)");
  CHECK(LINE("int i = lo; i < n; i += 3"),
        "a, b = peel(L, until=\"n / 2\")\npeel(b, until=lo - 4)");
  CHECK(LINE("int i = n; i > lo; i -= 2"), "a, b = peel(L, until=5)\npeel(a, until=n + 3)");
  CHECK_REFUSED(FT_INVALID, "either", GRID, "peel(Li, 2, until=n)");
  CHECK_REFUSED(FT_INVALID, "not be 0", GRID, "peel(Li, 0)");
}

Test(merge, merges) {
  CHECK(GRID, "m = merge(Lj, Li)\nparallelize(m)", .sizes = "m=5 n=7");
  CHECK(GRID,
        "io, jo, ii, ji = tile(Li, Lj, 2, 4)\nm = merge(io, jo)\nparallelize(m)\nvectorize(ji)");
  CHECK(GRID, "o, i = split(Lj, 4)\nmerge(o, i)\nmerge(Li, $merge{o, i})");
  CHECK(TRIANGLE, "merge(Li, Lj)");
  CHECK(MATMUL, "merge(Lj, Lk)");
  CHECK(SOURCE(void f(int m, int n, const int x[m][n], int y[m]) {
          Li: for (int i = m - 1; i >= 0; i -= 2) {
            int s = i;
            if (i != 2) Lj: for (int j = 1; j < n; j += 3) s += x[i][j];
            else s = 9;
            y[i] = s;
          }
        }), "merge(Li, Lj)");
  CHECK_REFUSED(FT_INVALID, "`Lj` lies between", MATMUL, "merge(Li, Lk)");
  CHECK(SPARSE, "merge(Li, Lj)");
  CHECK_REFUSED(FT_ILLEGAL, "g[", WAVE, "m = merge(Li, Lj)\nparallelize(m)");
}

Test(separate_tail, resolves_tests) {
  CHECK(LINE("int i = 0; i < n; i++"), "split(L, 4)\nseparate_tail()", .shows = "ii < 4;");
  const char *edges = SOURCE(void f(int n, int k, const int x[n], int y[n]) {
    L: for (int i = n - 1; i >= 0; i--) {
      int t = i == 0 ? 0 : x[i - 1];
      if (2 * i > k && i != 5) y[i] += t; else y[i] -= 1;
    }
  });
  CHECK(edges, "separate_tail(L)", .shows = "separate_tail.1");
  CHECK(edges, "separate_tail(no_dup_defs=true)", .shows = "if (");
  CHECK(SOURCE(void f(int n, int y[n]) {
          for (int o = 0; o < n; o += 4) for (int i = 0; i < 4; i++) if (o + i < n) y[o + i] += o;
        }), "separate_tail()", .shows = "i < 4;");
}

Test(specialize, makes_two_copies) {
  CHECK(GRID, "a, b = specialize(Lj, n <= 4 && i % 2 == 0)\nunroll(a)\nvectorize(b)");
  const char *shifted = SOURCE(void f(int n, int d, int y[2 * n + d]) {
    L: for (int i = 0; i < n; i++) y[i + d] = y[i] + 1;
  });
  CHECK(shifted, "far, near = specialize(L, d >= n)\nparallelize(far)");
  CHECK(shifted, "specialize(L, \"!(max(n, 3) - -d * 2 > 9 ? d : n / 2)\")");
  CHECK_REFUSED(FT_ILLEGAL, "y[", shifted, "far, near = specialize(L, d >= n)\nparallelize(near)");
  CHECK_REFUSED(FT_INVALID, "those are m, n", GRID, "specialize(Li, j < 2)");
  CHECK_REFUSED(FT_INVALID, "divisor", GRID, "specialize(Li, m / n)");
  CHECK_REFUSED(FT_INVALID, "expected an expression", GRID, "specialize(Li, m <)");
}

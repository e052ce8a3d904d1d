// The steps that prepare sums of narrow numbers.
#include "harness/check.h"

static const char nibbles[] = SOURCE(void f(int m, int n, const uint8_t q[n][4], const float d[n], const int8_t x[m][n][8], float y[m]) {
  I: for (int i = 0; i < m; i++)
    B: for (int b = n - 1; b >= 0; b--) {
      int s = 0, t = 0;
      J: for (int j = 0; j < 4; j++) {
        int both = q[b][j];
        s += ((both & 15) - 8) * x[i][b][j];
        t += ((both >> 4) - 8) * x[i][b][j + 4];
      }
      y[i] += (s + t) * (2 * d[b]);
    }
});

Test(precompute, takes_the_largest_value) {
  CHECK(nibbles, "precompute(I, q)", .shows = "int32_t q_p[");
  CHECK(nibbles, "precompute(I, q, type=int8)\nprecompute(I, q, type=uint8)\nprecompute(I, d)",
        .shows = "int8_t q_p[", .fp = FT_FP_STRICT);
  CHECK(nibbles,
        "low = precompute(I, q, type=int16)\nvar_split(low, 1, 2)\nvar_reorder(low, 1, 0, 2)");
  CHECK_REFUSED(FT_INVALID, "compute no value alike from `q`", nibbles,
                "precompute(I, q)\nprecompute(I, q)\nprecompute(I, q)");
  CHECK_REFUSED(FT_INVALID, "no value alike from `x`", nibbles, "precompute(I, x)");
}

Test(precompute, evaluates_nothing_new) {
  const char *source = SOURCE(void f(int m, int n, int k, const int a[k > 0 && m > 0 && n > 2 ? n - 2 : 0], int y[m][n]) {
    I: for (int i = 0; i < m; i++)
      K: for (int p = 0; p < k; p++)
        J: for (int j = 0; j < n; j++)
          if (j >= 2) y[i][j] += (a[j - 2] + 100 / k) * p * i;
  });
  CHECK(source, "precompute(I, a)");
  CHECK(source, "io, ii = split(I, 3)\njo, ji = split(J, 4)\nprecompute(io, a)");
}

Test(precompute, refusals) {
  const char *source = SOURCE(void f(int n, const int a[n], int b[n], int y[n][n]) {
    A: for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (y[i][j]) y[i][j] = a[j];
    B: for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) y[i][j] = a[j];
    C: for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (j < i) y[i][j] = a[j];
    D: for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) b[j] = y[i][j] = b[j] + 1;
    E: for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[i][j] = i ? a[j] : 0;
  });
  CHECK_REFUSED(FT_UNPROVED, "is not known ahead of `A`", source, "precompute(A, a)");
  CHECK_REFUSED(FT_UNSUPPORTED, "change with it", source, "precompute(B, a)");
  CHECK_REFUSED(FT_UNPROVED, "in a later trip and not in the first", source, "precompute(C, a)");
  CHECK_REFUSED(FT_INVALID, "no value alike", source, "precompute(D, b)");
  CHECK_REFUSED(FT_INVALID, "no value alike", source, "precompute(E, a)");
}

Test(precompute, merge_sums) {
  CHECK(nibbles, "merge_sums(J)", .shows = "s += ((both >> 4)");
  CHECK_REFUSED(FT_INVALID, "only added together", SOURCE(int f(int n, const int x[n]) {
    int s = 0, t = 0;
    L: for (int i = 0; i < n; i++) { s += x[i]; t += i; }
    return s - t;
  }), "merge_sums(L)");
}

Test(precompute, prefetch_of_rows) {
  CHECK(nibbles, "unroll_and_jam(I, 4)\nprefetch(B, x, rows=true)",
        .shows = "prefetch &x[io * 4 + 4");
  CHECK_REFUSED(FT_INVALID, "short pieces of a few rows", nibbles, "prefetch(B, d, rows=true)");
}

Test(precompute, a_sum_that_is_cleared_after_its_use) {
  const char *source = SOURCE(int f(int n, const int x[n][4], int y[n]) {
    int s = 0, t = 1;
    L: for (int i = 0; i < n; i++) { for (int j = 0; j < 4; j++) s += x[i][j]; y[i] = s; s = 0; }
    M: for (int i = 0; i < n; i++) { t += x[i][0]; y[i] += t; t = 0; }
    return s + t;
  });
  CHECK(source, "close_scalars(L)\nparallelize(L)\nclose_scalars(M)",
        .shows = "close_scalars.first{M}");
}

Test(precompute, a_version_for_a_global) {
  const char *source = SOURCE(static int size = 3; void f(int n, int y[n]) {
    L: for (int i = 0; i < n; i++) y[i] += i / size;
    M: for (int i = 0; i < n; i++) { y[i] += size; size = 3; }
  });
  CHECK(source, "specialize(L, size == 3)", .shows = "i / 3");
  CHECK(source, "specialize(L, size == 4)");
  CHECK_REFUSED(FT_INVALID, "`size` is not", source, "specialize(M, size == 3)");
}

#include "harness/check.h"

Test(teams, ways_to_share_out_trips) {
  const char *source = SOURCE(void f(long m, long n, const int a[m][n], int y[m][n]) {
    int bias = m + n, table[2] = {3, 4};
    I: for (long i = m - 1; i >= 1; i--) {
      int row[n + 1];
      for (long j = 0; j < n; j++) row[j] = a[i][j] + bias;
      J: for (long j = 0; j < n; j++) y[i][j] += row[n - 1 - j] * table[j % 2];
    }
  });
  CHECK(source, "parallelize(I)");
  CHECK(source, "parallelize(I, chunk=3)\nparallelize(J)");
  CHECK(source, "parallelize(I, dynamic=true)\nunroll(I, 2)");
  CHECK(source, "parallelize(J, dynamic=true, chunk=5)\nvectorize(J, 4)");
}

Test(teams, reductions) {
  const char *source = SOURCE(float f(long m, long n, const float a[m][n], const int k[m], float y[n],
                                      short h[m], double top[1]) {
    float sum = 0;
    I: for (long i = 0; i < m; i++) {
      h[k[i]] += 3;
      J: for (long j = 0; j < n; j++) {
        sum += a[i][j];
        y[j] += a[i][j];
        top[0] = fmax(top[0], a[i][j]);
      }
    }
    return sum;
  });
  CHECK(source, "parallelize(I)");
  CHECK(source, "parallelize(I, reduction=private)\nvectorize(J)");
  CHECK(source, "parallelize(I, reduction=atomic)\nvectorize(J)");
  CHECK(source, "parallelize(J)\nvectorize(J)");
}

Test(teams, private_sums_are_added_in_by_stripes) {
  CHECK(SOURCE(void f(int m, int n, const int a[m][n], int y[n]) {
          for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[j] += a[i][j];
        }), "parallelize(@i)", .sizes = "m=5 n=127; m=5 n=129; m=3 n=2048; m=7 n=2049; m=4 n=4099");
  CHECK(SOURCE(void f(int m, int n, const int a[m][n], int y[2][n][3]) {
          for (int i = 0; i < m; i++) for (int k = 0; k < 2; k++) for (int j = 1; j < n; j++) for (int c = 0; c < 3; c++)
            y[k][j][c] += a[i][j] * (c + k);
        }), "parallelize(@i, dynamic=true)", .sizes = "m=5 n=16; m=5 n=17; m=9 n=18; m=3 n=131");
}

Test(teams, too_little_work_stays_on_the_calling_thread) {
  const char *source = SOURCE(void f(int m, int n, const int *length, int y[m][n]) {
    int half = n / 2;
    for (int i = 0; i < m; i++) {
      for (int j = 0; j < half; j++) y[i][j] += i;
      for (int j = 0; j < i && j < n; j++) y[i][j] *= 2;
      if (n > 0)
        for (int j = 0; j < 7 / n && j < n; j++) y[i][j] -= length[0];
    }
  });
  CHECK(source, "parallelize(@i, min_work=100)", .sizes = "m=4 n=4; m=40 n=40; m=400 n=0",
        .shows = "from 100 innermost trips");
}

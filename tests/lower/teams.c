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

// Matrix product.
// bench: dense m=1024 n=1024 k=1024
void sgemm(long m, long n, long k, const float a[restrict m][k], const float b[restrict k][n],
           float c[restrict m][n]) {
  for (long i = 0; i < m; i++)
    for (long j = 0; j < n; j++) {
      c[i][j] = 0;
      for (long p = 0; p < k; p++)
        c[i][j] += a[i][p] * b[p][j];
    }
}

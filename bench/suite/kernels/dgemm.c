// Matrix product in double precision.
// bench: dense m=1000 n=1000 k=1000
void dgemm(int m, int n, int k, const double a[restrict m][k], const double b[restrict k][n],
           double c[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int p = 0; p < k; p++)
        sum += a[i][p] * b[p][j];
      c[i][j] = sum;
    }
}

// Matrix times vector.
// bench: dense m=2048 n=2048
void gemv(int m, int n, const float a[restrict m][n], const float x[restrict n],
          float y[restrict m]) {
  for (int i = 0; i < m; i++) {
    y[i] = 0;
    for (int j = 0; j < n; j++)
      y[i] += a[i][j] * x[j];
  }
}

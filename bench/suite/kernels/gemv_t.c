// Transposed matrix times vector.
// bench: dense m=2048 n=2048
void gemv_t(int m, int n, const float a[restrict m][n], const float x[restrict m],
            float y[restrict n]) {
  for (int j = 0; j < n; j++) {
    y[j] = 0;
    for (int i = 0; i < m; i++)
      y[j] += a[i][j] * x[i];
  }
}

// Matrix product with the first factor transposed.
// bench: dense m=1000 n=1000 k=1000
void sgemm_tn(int m, int n, int k, const float a[restrict k][m], const float b[restrict k][n],
              float c[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int p = 0; p < k; p++)
        sum += a[p][i] * b[p][j];
      c[i][j] = sum;
    }
}

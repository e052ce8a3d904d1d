// Symmetric update of rank 2k, on the lower triangle.
// bench: unseen n=600 k=500
void syr2k(int n, int k, const double a[restrict n][k], const double b[restrict n][k],
           double c[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int p = 0; p < k; p++)
        c[i][j] += a[i][p] * b[j][p] + b[i][p] * a[j][p];
}

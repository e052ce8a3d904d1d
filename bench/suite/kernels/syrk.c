// Update of the lower triangle by a matrix times its transpose.
// bench: dense n=1000 k=800
void syrk(int n, int k, const double a[restrict n][k], double c[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int p = 0; p < k; p++)
        c[i][j] += a[i][p] * a[j][p];
}

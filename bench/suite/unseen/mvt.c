// A matrix times one vector, and its transpose times another.
// bench: unseen n=2000
void mvt(int n, const double a[restrict n][n], const double x[restrict n],
         const double z[restrict n], double y[restrict n], double w[restrict n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[i] += a[i][j] * x[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      w[i] += a[j][i] * z[j];
}

// Forward substitution with many right-hand sides.
// bench: dense n=512 m=1024 l=dominant
void trsm(int n, int m, const double l[restrict n][n], double x[restrict n][m]) {
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++) {
      for (int p = 0; p < i; p++)
        x[i][j] -= l[i][p] * x[p][j];
      x[i][j] /= l[i][i];
    }
}

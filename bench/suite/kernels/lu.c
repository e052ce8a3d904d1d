// LU factorisation in place, without pivoting.
// bench: dense n=1000 a=dominant
void lu(int n, double a[restrict n][n]) {
  for (int p = 0; p < n; p++)
    for (int i = p + 1; i < n; i++) {
      a[i][p] /= a[p][p];
      for (int j = p + 1; j < n; j++)
        a[i][j] -= a[i][p] * a[p][j];
    }
}

// Cholesky factorisation in place, column by column.
// bench: dense n=1000 a=dominant
#include <math.h>

void cholesky(int n, double a[restrict n][n]) {
  for (int j = 0; j < n; j++) {
    for (int p = 0; p < j; p++)
      a[j][j] -= a[j][p] * a[j][p];
    a[j][j] = sqrt(a[j][j]);
    for (int i = j + 1; i < n; i++) {
      for (int p = 0; p < j; p++)
        a[i][j] -= a[i][p] * a[j][p];
      a[i][j] /= a[j][j];
    }
  }
}

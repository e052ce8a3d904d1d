// Seven-point Jacobi relaxation, back and forth between two grids.
// bench: stencil steps=16 n=200
static inline void relax(int n, const float from[restrict n][n][n], float to[restrict n][n][n]) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++)
        to[i][j][k] = 0.4f * from[i][j][k] +
                      0.1f * (from[i - 1][j][k] + from[i + 1][j][k] + from[i][j - 1][k] +
                              from[i][j + 1][k] + from[i][j][k - 1] + from[i][j][k + 1]);
}

void jacobi_3d(int steps, int n, float a[restrict n][n][n], float b[restrict n][n][n]) {
  for (int t = 0; t < steps; t++) {
    relax(n, a, b);
    relax(n, b, a);
  }
}

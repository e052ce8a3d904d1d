// Steps of the Gray-Scott model of two reacting and diffusing substances.
// bench: unseen steps=20 n=1024
void gray_scott(int steps, int n, float u[restrict n][n], float v[restrict n][n],
                float next_u[restrict n][n], float next_v[restrict n][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        float around_u = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * u[i][j];
        float around_v = v[i - 1][j] + v[i + 1][j] + v[i][j - 1] + v[i][j + 1] - 4 * v[i][j];
        float reaction = u[i][j] * v[i][j] * v[i][j];
        next_u[i][j] = u[i][j] + 0.1f * (0.16f * around_u - reaction + 0.035f * (1 - u[i][j]));
        next_v[i][j] = v[i][j] + 0.1f * (0.08f * around_v + reaction - 0.1f * v[i][j]);
      }
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        u[i][j] = next_u[i][j];
        v[i][j] = next_v[i][j];
      }
  }
}

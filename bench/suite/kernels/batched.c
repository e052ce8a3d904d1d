// Many small matrix products.
// bench: dense count=64 n=128
void batched(int count, int n, const float a[restrict count][n][n],
             const float b[restrict count][n][n], float c[restrict count][n][n]) {
  for (int t = 0; t < count; t++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        c[t][i][j] = 0;
        for (int p = 0; p < n; p++)
          c[t][i][j] += a[t][i][p] * b[t][p][j];
      }
}

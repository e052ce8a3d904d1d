// An array that is used by rows, and then as one run.
// bench: idioms m=256 n=256
void rows_then_flat(int m, int n, const float *x, const float *w, float *y) {
  for (int i = 1; i < m; i++)
    for (int j = 0; j < n; j++)
      y[i * n + j] = y[(i - 1) * n + j] + x[i * n + j];
  for (int e = 0; e < m * n; e++)
    for (int t = 0; t < 5; t++)
      y[e] += x[e + t] * w[t];
}

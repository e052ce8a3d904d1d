// A product that keeps eight rows of results in a small array.
// bench: idioms m=128 k=384 n=384
void row_blocks(int m, int k, int n, const float *x, const float *w, float *y) {
  for (int top = 0; top < m; top += 8)
    for (int j = 0; j < n; j++) {
      float sums[8] = {0};
      for (int p = 0; p < k; p++) {
        float weight = w[j * k + p];
        for (int r = 0; r < 8; r++)
          sums[r] += x[(top + r) * k + p] * weight;
      }
      for (int r = 0; r < 8; r++)
        y[(top + r) * n + j] = sums[r];
    }
}

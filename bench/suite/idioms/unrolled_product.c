// A matrix product whose innermost loop is unrolled.
// bench: idioms m=192 n=192 k=192
void unrolled_product(int m, int n, int k, const float *a, const float *b, float *c) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int p = 0; p + 1 < k; p += 2) {
        sum += a[i * k + p] * b[p * n + j];
        sum += a[i * k + p + 1] * b[(p + 1) * n + j];
      }
      c[i * n + j] = sum;
    }
}

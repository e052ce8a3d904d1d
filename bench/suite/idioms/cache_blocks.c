// A product in tiles of 32, with short ones at the edges.
// bench: idioms n=300
void cache_blocks(int n, const double *a, const double *b, double *c) {
  for (int ii = 0; ii < n; ii += 32)
    for (int jj = 0; jj < n; jj += 32)
      for (int kk = 0; kk < n; kk += 32)
        for (int i = ii; i < ii + 32 && i < n; i++)
          for (int j = jj; j < jj + 32 && j < n; j++)
            for (int k = kk; k < kk + 32 && k < n; k++)
              c[i * n + j] += a[i * n + k] * b[k * n + j];
}

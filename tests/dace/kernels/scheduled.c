// A product after automatic scheduling: tiles with edges, caches and copies.
// bench: test m=19 n=37 k=5
// ftc: --auto --cpu x86-64-v3
void scheduled(int m, int n, int k, const float a[restrict m][k], const float b[restrict k][n],
               float c[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int p = 0; p < k; p++)
        c[i][j] += a[i][p] * b[p][j];
    }
}

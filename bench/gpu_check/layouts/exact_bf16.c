// Products of small integers are exact in any order, so a wrong layout of fragments cannot hide.
// bench: layouts m=328 n=264 k=192
void exact_bf16(int m, int n, int k, const __bf16 a[restrict m][k], const __bf16 b[restrict k][n],
                float c[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int p = 0; p < k; p++)
        c[i][j] += (float)a[i][p] * (float)b[p][j];
    }
}

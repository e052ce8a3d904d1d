// With the second factor transposed, its fragments are loaded the other way.
// bench: layouts m=1024 n=1024 k=1024
void exact_bf16_nt(int m, int n, int k, const __bf16 a[restrict m][k],
                   const __bf16 b[restrict n][k], float c[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int p = 0; p < k; p++)
        c[i][j] += (float)a[i][p] * (float)b[j][p];
    }
}

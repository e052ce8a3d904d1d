// Products of small integers are exact in any order, so a wrong layout of fragments cannot hide.
// bench: layouts m=328 n=264 k=192
void exact_i8(int m, int n, int k, const signed char a[restrict m][k],
              const signed char b[restrict k][n], int c[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int p = 0; p < k; p++)
        c[i][j] += (int)a[i][p] * (int)b[p][j];
    }
}

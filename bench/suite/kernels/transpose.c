// Matrix transposition.
// bench: stencil m=2048 n=2048
void transpose(int m, int n, const float a[restrict m][n], float b[restrict n][m]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      b[j][i] = a[i][j];
}

// A tensor times the Khatri-Rao product of two factors.
// bench: dense n=160 rank=64
void mttkrp(int n, int rank, const float x[restrict n][n][n], const float b[restrict n][rank],
            const float c[restrict n][rank], float a[restrict n][rank]) {
  for (int i = 0; i < n; i++)
    for (int r = 0; r < rank; r++) {
      a[i][r] = 0;
      for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++)
          a[i][r] += x[i][j][k] * (b[j][r] * c[k][r]);
    }
}

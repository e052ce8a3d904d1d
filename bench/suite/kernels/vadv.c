// Vertical advection of the COSMO weather model: a tridiagonal solve in each column, by a sweep up
// the levels and one back down. The inverse time step is large enough to keep it well conditioned.
// bench: stencil ni=256 nj=256 nk=160
void vadv(int ni, int nj, int nk, const float stage[restrict nk][nj][ni],
          const float wind[restrict nk][nj][ni + 1], const float pos[restrict nk][nj][ni],
          const float tens[restrict nk][nj][ni], float out[restrict nk][nj][ni]) {
  if (nk < 2)
    return;
  const float rate = 3;
  float c[nk][nj][ni], d[nk][nj][ni], x[nk][nj][ni];
  for (int j = 0; j < nj; j++)
    for (int i = 0; i < ni; i++) {
      float above = 0.125f * (wind[1][j][i + 1] + wind[1][j][i]);
      float right = rate * pos[0][j][i] + tens[0][j][i] + out[0][j][i] -
                    above * (stage[1][j][i] - stage[0][j][i]);
      float scale = 1 / (rate - above);
      c[0][j][i] = above * scale;
      d[0][j][i] = right * scale;
    }
  for (int k = 1; k < nk - 1; k++)
    for (int j = 0; j < nj; j++)
      for (int i = 0; i < ni; i++) {
        float below = -0.125f * (wind[k][j][i + 1] + wind[k][j][i]);
        float above = 0.125f * (wind[k + 1][j][i + 1] + wind[k + 1][j][i]);
        float right = rate * pos[k][j][i] + tens[k][j][i] + out[k][j][i] -
                      below * (stage[k - 1][j][i] - stage[k][j][i]) -
                      above * (stage[k + 1][j][i] - stage[k][j][i]);
        float scale = 1 / (rate - below - above - c[k - 1][j][i] * below);
        c[k][j][i] = above * scale;
        d[k][j][i] = (right - d[k - 1][j][i] * below) * scale;
      }
  for (int j = 0; j < nj; j++)
    for (int i = 0; i < ni; i++) {
      int k = nk - 1;
      float below = -0.125f * (wind[k][j][i + 1] + wind[k][j][i]);
      float right = rate * pos[k][j][i] + tens[k][j][i] + out[k][j][i] -
                    below * (stage[k - 1][j][i] - stage[k][j][i]);
      float scale = 1 / (rate - below - c[k - 1][j][i] * below);
      d[k][j][i] = (right - d[k - 1][j][i] * below) * scale;
    }
  for (int j = 0; j < nj; j++)
    for (int i = 0; i < ni; i++) {
      x[nk - 1][j][i] = d[nk - 1][j][i];
      out[nk - 1][j][i] = rate * (x[nk - 1][j][i] - pos[nk - 1][j][i]);
    }
  for (int k = nk - 2; k >= 0; k--)
    for (int j = 0; j < nj; j++)
      for (int i = 0; i < ni; i++) {
        x[k][j][i] = d[k][j][i] - c[k][j][i] * x[k + 1][j][i];
        out[k][j][i] = rate * (x[k][j][i] - pos[k][j][i]);
      }
}

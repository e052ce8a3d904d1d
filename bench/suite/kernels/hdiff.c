// Horizontal diffusion of the COSMO weather model, stage by stage: a Laplacian, two limited fluxes
// and their divergence.
// bench: stencil ni=256 nj=256 nk=160
void hdiff(int ni, int nj, int nk, const float in[restrict nk][nj + 4][ni + 4],
           const float coeff[restrict nk][nj][ni], float out[restrict nk][nj][ni]) {
  float lap[nk][nj + 2][ni + 2], flx[nk][nj][ni + 1], fly[nk][nj + 1][ni];
  for (int k = 0; k < nk; k++)
    for (int j = 0; j < nj + 2; j++)
      for (int i = 0; i < ni + 2; i++)
        lap[k][j][i] = 4 * in[k][j + 1][i + 1] - (in[k][j + 1][i + 2] + in[k][j + 1][i] +
                                                  in[k][j + 2][i + 1] + in[k][j][i + 1]);
  for (int k = 0; k < nk; k++)
    for (int j = 0; j < nj; j++)
      for (int i = 0; i < ni + 1; i++) {
        float flux = lap[k][j + 1][i + 1] - lap[k][j + 1][i];
        flx[k][j][i] = flux * (in[k][j + 2][i + 2] - in[k][j + 2][i + 1]) > 0 ? 0 : flux;
      }
  for (int k = 0; k < nk; k++)
    for (int j = 0; j < nj + 1; j++)
      for (int i = 0; i < ni; i++) {
        float flux = lap[k][j + 1][i + 1] - lap[k][j][i + 1];
        fly[k][j][i] = flux * (in[k][j + 2][i + 2] - in[k][j + 1][i + 2]) > 0 ? 0 : flux;
      }
  for (int k = 0; k < nk; k++)
    for (int j = 0; j < nj; j++)
      for (int i = 0; i < ni; i++)
        out[k][j][i] = in[k][j + 2][i + 2] - coeff[k][j][i] * (flx[k][j][i + 1] - flx[k][j][i] +
                                                               fly[k][j + 1][i] - fly[k][j][i]);
}

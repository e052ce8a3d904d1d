// Nine numbers at each site, which move toward their mean.
// bench: idioms n=8000
void relax_sites(int n, const float in[n][9], float out[n][9]) {
  for (int s = 0; s < n; s++) {
    float mass = 0;
    for (int d = 0; d < 9; d++)
      mass += in[s][d];
    for (int d = 0; d < 9; d++)
      out[s][d] = in[s][d] + 0.7f * (mass / 9 - in[s][d]);
  }
}

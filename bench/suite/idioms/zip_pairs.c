// Two arrays that become one of pairs.
// bench: idioms n=2000
void zip_pairs(int n, const float re[n], const float im[n], float z[n][2]) {
  for (int i = 0; i < n; i++) {
    z[i][0] = re[i];
    z[i][1] = im[i];
  }
}

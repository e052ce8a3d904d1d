// A factor for each channel.
// bench: idioms n=8000
void white_balance(int n, const float gain[3], float pixels[n][3]) {
  for (int i = 0; i < n; i++)
    for (int c = 0; c < 3; c++)
      pixels[i][c] *= gain[c];
}

// Each sample gives two, which are clamped.
// bench: idioms n=8000 most=1023
void double_width(int n, int most, const short *x, unsigned short *y) {
  for (int i = 0; i < n; i++) {
    int near = (3 * x[i] + x[i + 1] + 2) >> 2, far = (x[i] + 3 * x[i + 1] + 2) >> 2;
    y[2 * i] = near < 0 ? 0 : near > most ? most : near;
    y[2 * i + 1] = far < 0 ? 0 : far > most ? most : far;
  }
}

// A `do` loop over two halves of an array of complex numbers.
// bench: idioms n=2048
void butterflies(float *z, const float *turn, int n) {
  float *upper = z + 2 * n;
  do {
    float re = upper[0] * turn[0] - upper[1] * turn[1],
          im = upper[0] * turn[1] + upper[1] * turn[0];
    upper[0] = z[0] - re;
    upper[1] = z[1] - im;
    z[0] += re;
    z[1] += im;
    z += 2;
    upper += 2;
    turn += 2;
  } while (--n);
}

// Products of interleaved complex numbers, summed over frames.
// bench: idioms n=512 frames=16
void spectrum_product(int n, int frames, const float *x, const float *y, float *sum) {
  for (int f = 0; f < frames; f++, x += n, y += n)
    for (int i = 0; i < n - 1; i += 2) {
      sum[i] += x[i] * y[i] - x[i + 1] * y[i + 1];
      sum[i + 1] += x[i + 1] * y[i] + x[i] * y[i + 1];
    }
}

// A flag that says which array is written.
// bench: idioms n=16000 forward=1
void either_way(int n, int forward, float scale, float *x, float *y) {
  for (int i = 0; i < n; i++) {
    if (forward)
      y[i] = scale * x[i];
    else
      x[i] += scale * y[i];
  }
}

// A scalar that is carried from the trip before.
// bench: idioms n=16000
void differences(int n, const float *x, float *y) {
  float last = 0;
  for (int i = 0; i < n; i++) {
    y[i] = x[i] - last;
    last = x[i];
  }
}

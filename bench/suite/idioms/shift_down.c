// A dependence that vectors can keep.
// bench: idioms n=16000
void shift_down(int n, float *v, const float *w) {
  for (int i = 0; i < n; i++)
    v[i] = v[i + 1] + w[i];
}

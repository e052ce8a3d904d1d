// The last position at which a test holds.
// bench: idioms n=16000
int last_above(int n, const float *x) {
  int last = -1;
  for (int i = 0; i < n; i++)
    if (x[i] > 0.9f)
      last = i;
  return last;
}

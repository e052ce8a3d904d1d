// A flag that any trip may set.
// bench: idioms n=16000
int any_outside(int n, const float *x) {
  int found = 0;
  for (int i = 0; i < n; i++)
    if (x[i] < -50 || x[i] > 50)
      found = 1;
  return found;
}

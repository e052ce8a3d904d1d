// A subscript that is carried from the trip before.
// bench: idioms n=16000
void wrap_around(int n, const float x[n], float y[n]) {
  int before = n - 1;
  for (int i = 0; i < n; i++) {
    y[i] = (x[i] + x[before]) / 2;
    before = i;
  }
}

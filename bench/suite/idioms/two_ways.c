// Both branches store to one cell.
// bench: idioms n=8000
void two_ways(int n, float *v, const float *p, const float *q) {
  for (int i = 0; i < n; i++) {
    if (p[i] < q[i])
      v[i] += p[i] * 3;
    else
      v[i] -= q[i] * p[i];
  }
}

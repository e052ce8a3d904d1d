// The position of the largest element.
// bench: idioms n=16000
int largest_at(int n, const float *x) {
  int best = 0;
  float most = x[0];
  for (int i = 1; i < n; i++)
    if (x[i] > most) {
      most = x[i];
      best = i;
    }
  return best;
}

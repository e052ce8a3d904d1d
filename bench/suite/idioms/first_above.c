// A search that leaves its loop.
// bench: idioms n=16000
int first_above(int n, const float x[n]) {
  for (int i = 0; i < n; i++)
    if (x[i] > 50)
      return i;
  return -1;
}

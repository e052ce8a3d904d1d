// Only some elements are copied.
// bench: idioms n=16000
int keep_large(int n, const float x[n], float kept[n]) {
  int count = 0;
  for (int i = 0; i < n; i++)
    if (x[i] > 0.5f)
      kept[count++] = x[i];
  return count;
}

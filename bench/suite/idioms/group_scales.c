// Bytes that share a scale in groups.
// bench: idioms n=32768 group=64
void group_scales(int n, int group, const signed char *bytes, const float *scales, float *x) {
  for (int i = 0; i < n; i++)
    x[i] = (float)bytes[i] * scales[i / group];
}

// A filter whose loops are all `while` loops over pointers.
// bench: idioms n=4096 taps=48
void walking_fir(const float *signal, const float *weights, float *out, unsigned n, unsigned taps) {
  while (n--) {
    const float *s = signal++, *w = weights;
    float sum = 0;
    unsigned left = taps;
    while (left > 0) {
      sum += *s++ * *w++;
      left--;
    }
    *out++ = sum;
  }
}

// A matrix product by pointers that step along rows and down columns.
// bench: idioms m=128 n=128 k=128
void walking_product(int m, int n, int k, const float *a, const float *b, float *c) {
  int i = 0;
  while (i < m) {
    int j = 0;
    while (j < n) {
      const float *row = a + i * k, *column = b + j;
      float sum = 0;
      for (int p = k; p > 0; p--, column += n)
        sum += *row++ * *column;
      *c++ = sum;
      j++;
    }
    i++;
  }
}

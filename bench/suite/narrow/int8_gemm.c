// A product of bytes, as in a quantised linear layer.
// bench: narrow m=1000 n=1000 k=1000
#include <stdint.h>
void int8_gemm(int m, int n, int k, const uint8_t x[restrict m][k], const int8_t w[restrict n][k],
               int32_t y[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      int32_t sum = 0;
      for (int p = 0; p < k; p++)
        sum += x[i][p] * w[j][p];
      y[i][j] = sum;
    }
}

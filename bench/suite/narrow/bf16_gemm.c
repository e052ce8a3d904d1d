// A product of bfloat16 matrices, summed in floats. The cells are given as their bits, which every
// C compiler can read.
// bench: narrow m=1000 n=1000 k=1000
#include <stdint.h>
#include <string.h>
static float widen(uint16_t half) {
  uint32_t bits = (uint32_t)half << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}
void bf16_gemm(int m, int n, int k, const uint16_t x[restrict m][k],
               const uint16_t w[restrict n][k], float y[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int p = 0; p < k; p++)
        sum += widen(x[i][p]) * widen(w[j][p]);
      y[i][j] = sum;
    }
}

// Weights in blocks of 32 nibbles with a scale, times vectors in blocks of bytes.
// bench: narrow n=64 m=1024 blocks=128
#include <stdint.h>
typedef struct {
  _Float16 scale;
  uint8_t q[16];
} Nibbles;
typedef struct {
  _Float16 scale;
  int8_t q[32];
} Bytes;
void q4_gemm(int n, int m, int blocks, const Nibbles w[restrict m][blocks],
             const Bytes x[restrict n][blocks], float y[restrict n][m]) {
  for (int v = 0; v < n; v++)
    for (int i = 0; i < m; i++) {
      float sum = 0;
      for (int b = 0; b < blocks; b++) {
        int dot = 0;
        for (int j = 0; j < 16; j++) {
          int low = (w[i][b].q[j] & 15) - 8, high = (w[i][b].q[j] >> 4) - 8;
          dot += low * x[v][b].q[j] + high * x[v][b].q[j + 16];
        }
        sum += (float)dot * (float)w[i][b].scale * (float)x[v][b].scale;
      }
      y[v][i] = sum;
    }
}

// Weights in blocks of 32 nibbles with a scale, times a vector in blocks of bytes.
// bench: narrow m=1024 blocks=128
#include <stdint.h>
typedef struct {
  _Float16 scale;
  uint8_t q[16];
} Nibbles;
typedef struct {
  _Float16 scale;
  int8_t q[32];
} Bytes;
void q4_gemv(int m, int blocks, const Nibbles w[restrict m][blocks], const Bytes x[restrict blocks],
             float y[restrict m]) {
  for (int i = 0; i < m; i++) {
    float sum = 0;
    for (int b = 0; b < blocks; b++) {
      int dot = 0;
      for (int j = 0; j < 16; j++) {
        int low = (w[i][b].q[j] & 15) - 8, high = (w[i][b].q[j] >> 4) - 8;
        dot += low * x[b].q[j] + high * x[b].q[j + 16];
      }
      sum += (float)dot * (float)w[i][b].scale * (float)x[b].scale;
    }
    y[i] = sum;
  }
}

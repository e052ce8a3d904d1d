// Weights in blocks of 32 bytes with a scale, times a vector that is stored likewise.
// bench: narrow m=1024 blocks=128
#include <stdint.h>
typedef struct {
  _Float16 scale;
  int8_t q[32];
} Bytes;
void q8_gemv(int m, int blocks, const Bytes w[restrict m][blocks], const Bytes x[restrict blocks],
             float y[restrict m]) {
  for (int i = 0; i < m; i++) {
    float sum = 0;
    for (int b = 0; b < blocks; b++) {
      int dot = 0;
      for (int j = 0; j < 32; j++)
        dot += w[i][b].q[j] * x[b].q[j];
      sum += (float)dot * ((float)w[i][b].scale * (float)x[b].scale);
    }
    y[i] = sum;
  }
}

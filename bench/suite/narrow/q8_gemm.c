// Weights in blocks of 32 bytes with a scale, times vectors that are stored likewise.
// bench: narrow n=64 m=1024 blocks=128
#include <stdint.h>
typedef struct {
  _Float16 scale;
  int8_t q[32];
} Bytes;
void q8_gemm(int n, int m, int blocks, const Bytes w[restrict m][blocks],
             const Bytes x[restrict n][blocks], float y[restrict n][m]) {
  for (int v = 0; v < n; v++)
    for (int i = 0; i < m; i++) {
      float sum = 0;
      for (int b = 0; b < blocks; b++) {
        int dot = 0;
        for (int j = 0; j < 32; j++)
          dot += w[i][b].q[j] * x[v][b].q[j];
        sum += (float)dot * ((float)w[i][b].scale * (float)x[v][b].scale);
      }
      y[v][i] = sum;
    }
}

// Layer normalisation.
// bench: network rows=2048 n=768
#include <math.h>

void layer_norm(int rows, int n, const float x[restrict rows][n], const float gain[restrict n],
                const float bias[restrict n], float y[restrict rows][n]) {
  for (int i = 0; i < rows; i++) {
    float mean = 0, variance = 0;
    for (int j = 0; j < n; j++)
      mean += x[i][j];
    mean /= n;
    for (int j = 0; j < n; j++)
      variance += (x[i][j] - mean) * (x[i][j] - mean);
    float scale = 1 / sqrtf(variance / n + 1e-5f);
    for (int j = 0; j < n; j++)
      y[i][j] = (x[i][j] - mean) * scale * gain[j] + bias[j];
  }
}

// Softmax along each row.
// bench: network rows=1024 n=1024
#include <math.h>

void softmax(int rows, int n, const float x[restrict rows][n], float y[restrict rows][n]) {
  for (int i = 0; i < rows; i++) {
    float most = x[i][0];
    for (int j = 0; j < n; j++)
      most = fmaxf(most, x[i][j]);
    float sum = 0;
    for (int j = 0; j < n; j++) {
      y[i][j] = expf(x[i][j] - most);
      sum += y[i][j];
    }
    for (int j = 0; j < n; j++)
      y[i][j] /= sum;
  }
}

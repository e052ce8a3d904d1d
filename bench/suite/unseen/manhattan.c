// The L1 distance between each point of one set and each of another.
// bench: unseen m=1000 n=1000 d=128
#include <math.h>

void manhattan(int m, int n, int d, const float *x, const float *y, float *distance) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < d; k++)
        sum += fabsf(x[i * d + k] - y[j * d + k]);
      distance[i * n + j] = sum;
    }
}

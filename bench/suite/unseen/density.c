// A Gaussian kernel density estimate in the plane.
// bench: unseen queries=2000 n=4000
#include <math.h>

void density(int queries, int n, const float *at, const float *points, float *out) {
  for (int q = 0; q < queries; q++) {
    float sum = 0;
    for (int i = 0; i < n; i++) {
      float dx = at[2 * q] - points[2 * i], dy = at[2 * q + 1] - points[2 * i + 1];
      sum += expf(-2 * (dx * dx + dy * dy));
    }
    out[q] = sum / (float)n;
  }
}

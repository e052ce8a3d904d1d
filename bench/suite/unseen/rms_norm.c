// A residual sum, normalised by its root mean square.
// bench: unseen rows=1024 n=2048
#include <math.h>

void rms_norm(int rows, int n, const float *x, const float *residual, const float *gain, float *y) {
  for (int i = 0; i < rows; i++) {
    const float *a = x + i * n, *b = residual + i * n;
    float squares = 0;
    for (int j = 0; j < n; j++)
      squares += (a[j] + b[j]) * (a[j] + b[j]);
    float scale = 1 / sqrtf(squares / n + 1e-6f);
    for (int j = 0; j < n; j++)
      y[i * n + j] = (a[j] + b[j]) * scale * gain[j];
  }
}

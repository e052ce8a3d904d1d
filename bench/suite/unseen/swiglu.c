// The gated feed-forward layer of a transformer, up to its last projection.
// bench: unseen tokens=128 width=512 hidden=1376
#include <math.h>

void swiglu(int tokens, int width, int hidden, const float *x, const float *gate, const float *up,
            float *y) {
  for (int t = 0; t < tokens; t++)
    for (int h = 0; h < hidden; h++) {
      float g = 0, u = 0;
      for (int i = 0; i < width; i++) {
        g += x[t * width + i] * gate[h * width + i];
        u += x[t * width + i] * up[h * width + i];
      }
      y[t * hidden + h] = u * g / (1 + expf(-g));
    }
}

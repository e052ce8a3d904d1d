// A mesh convolution over each face and its three neighbours.
// bench: irregular faces=32000 adjacent=below:faces
#include <math.h>

enum { IN = 13, OUT = 64 };

void subdivnet(int faces, const int adjacent[restrict faces][3], const float x[restrict faces][IN],
               const float w[restrict 4][IN][OUT], float y[restrict faces][OUT]) {
  for (int f = 0; f < faces; f++) {
    float sum[IN], around[IN], away[IN];
    for (int c = 0; c < IN; c++) {
      sum[c] = around[c] = away[c] = 0;
      for (int e = 0; e < 3; e++) {
        sum[c] += x[adjacent[f][e]][c];
        around[c] += fabsf(x[adjacent[f][e]][c] - x[adjacent[f][(e + 1) % 3]][c]);
        away[c] += fabsf(x[adjacent[f][e]][c] - x[f][c]);
      }
    }
    for (int o = 0; o < OUT; o++) {
      y[f][o] = 0;
      for (int c = 0; c < IN; c++)
        y[f][o] += x[f][c] * w[0][c][o] + sum[c] * w[1][c][o] + around[c] * w[2][c][o] +
                   away[c] * w[3][c][o];
    }
  }
}

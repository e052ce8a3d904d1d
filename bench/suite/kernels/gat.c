// A graph attention layer.
// bench: irregular nodes=50000 edges=800000 start=rows:edges neighbour=below:nodes
#include <math.h>

enum { WIDTH = 32 };

void gat(int nodes, int edges, const int start[restrict nodes + 1],
         const int neighbour[restrict edges], const float x[restrict nodes][WIDTH],
         const float w[restrict WIDTH][WIDTH], const float attend[restrict 2][WIDTH],
         float y[restrict nodes][WIDTH]) {
  float h[nodes][WIDTH], left[nodes], right[nodes];
  for (int i = 0; i < nodes; i++) {
    left[i] = right[i] = 0;
    for (int o = 0; o < WIDTH; o++) {
      h[i][o] = 0;
      for (int c = 0; c < WIDTH; c++)
        h[i][o] += x[i][c] * w[c][o];
    }
    for (int o = 0; o < WIDTH; o++) {
      left[i] += h[i][o] * attend[0][o];
      right[i] += h[i][o] * attend[1][o];
    }
  }
  for (int i = 0; i < nodes; i++) {
    int first = start[i], degree = start[i + 1] - first;
    float score[degree + 1], most = -1e30f, sum = 0;
    for (int e = 0; e < degree; e++) {
      float s = left[neighbour[first + e]] + right[i];
      score[e] = s > 0 ? s : 0.1f * s;
      most = fmaxf(most, score[e]);
    }
    for (int e = 0; e < degree; e++) {
      score[e] = expf(score[e] - most);
      sum += score[e];
    }
    for (int o = 0; o < WIDTH; o++)
      y[i][o] = 0;
    for (int e = 0; e < degree; e++)
      for (int o = 0; o < WIDTH; o++)
        y[i][o] += score[e] / sum * h[neighbour[first + e]][o];
  }
}

// Non-local means: each pixel becomes the mean of the 7 x 7 around it, weighted by how alike their
// patches of 5 x 5 are in brightness.
// bench: pipeline h=768 w=1280
#include <math.h>

void nl_means(int h, int w, const float in[restrict 3][h + 10][w + 10],
              float out[restrict 3][h][w]) {
  float luma[h + 10][w + 10], total[h][w], sum[3][h][w];
  float difference[h + 4][w + 4], down[h][w + 4], distance[h][w], weight[h][w];
  for (int y = 0; y < h + 10; y++)
    for (int x = 0; x < w + 10; x++)
      luma[y][x] = 0.299f * in[0][y][x] + 0.587f * in[1][y][x] + 0.114f * in[2][y][x];
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      total[y][x] = sum[0][y][x] = sum[1][y][x] = sum[2][y][x] = 0;
  for (int dy = 0; dy < 7; dy++)
    for (int dx = 0; dx < 7; dx++) {
      for (int y = 0; y < h + 4; y++)
        for (int x = 0; x < w + 4; x++) {
          float d = luma[y + 3][x + 3] - luma[y + dy][x + dx];
          difference[y][x] = d * d;
        }
      for (int y = 0; y < h; y++)
        for (int x = 0; x < w + 4; x++)
          down[y][x] = difference[y][x] + difference[y + 1][x] + difference[y + 2][x] +
                       difference[y + 3][x] + difference[y + 4][x];
      for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
          distance[y][x] =
              down[y][x] + down[y][x + 1] + down[y][x + 2] + down[y][x + 3] + down[y][x + 4];
      for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
          weight[y][x] = expf(-0.25f * distance[y][x]);
      for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
          total[y][x] += weight[y][x];
          for (int c = 0; c < 3; c++)
            sum[c][y][x] += weight[y][x] * in[c][y + dy + 2][x + dx + 2];
        }
    }
  for (int c = 0; c < 3; c++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++)
        out[c][y][x] = sum[c][y][x] / total[y][x];
}

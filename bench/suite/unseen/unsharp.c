// Unsharp masking of each colour plane, with a separable blur of five taps.
// bench: unseen h=1080 w=1920
void unsharp(int h, int w, const float in[restrict 3][h + 4][w + 4], float out[restrict 3][h][w]) {
  float down[3][h][w + 4], blurred[3][h][w];
  for (int c = 0; c < 3; c++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w + 4; x++)
        down[c][y][x] = (in[c][y][x] + 4 * in[c][y + 1][x] + 6 * in[c][y + 2][x] +
                         4 * in[c][y + 3][x] + in[c][y + 4][x]) /
                        16;
  for (int c = 0; c < 3; c++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++)
        blurred[c][y][x] = (down[c][y][x] + 4 * down[c][y][x + 1] + 6 * down[c][y][x + 2] +
                            4 * down[c][y][x + 3] + down[c][y][x + 4]) /
                           16;
  for (int c = 0; c < 3; c++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++)
        out[c][y][x] = 2.5f * in[c][y + 2][x + 2] - 1.5f * blurred[c][y][x];
}

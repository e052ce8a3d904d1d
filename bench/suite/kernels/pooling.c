// 3x3 max pooling with a stride of 2.
// bench: network channels=256 h=56 w=56
void pooling(int channels, int h, int w, const float in[restrict channels][2 * h + 1][2 * w + 1],
             float out[restrict channels][h][w]) {
  for (int c = 0; c < channels; c++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) {
        float most = in[c][2 * y][2 * x];
        for (int r = 0; r < 3; r++)
          for (int s = 0; s < 3; s++)
            if (in[c][2 * y + r][2 * x + s] > most)
              most = in[c][2 * y + r][2 * x + s];
        out[c][y][x] = most;
      }
}

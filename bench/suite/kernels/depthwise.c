// A 3x3 depthwise convolution that pads with zeros.
// bench: network channels=128 h=112 w=112
void depthwise(int channels, int h, int w, const float in[restrict channels][h][w],
               const float weight[restrict channels][3][3], float out[restrict channels][h][w]) {
  for (int c = 0; c < channels; c++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) {
        float sum = 0;
        for (int r = 0; r < 3; r++)
          for (int s = 0; s < 3; s++) {
            int row = y + r - 1, column = x + s - 1;
            if (row >= 0 && row < h && column >= 0 && column < w)
              sum += in[c][row][column] * weight[c][r][s];
          }
        out[c][y][x] = sum;
      }
}

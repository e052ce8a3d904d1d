// A 3x3 convolution layer on a padded input.
// bench: network batch=2 ci=64 co=64 h=56 w=56
void conv(int batch, int ci, int co, int h, int w, const float in[restrict batch][ci][h + 2][w + 2],
          const float weight[restrict co][ci][3][3], float out[restrict batch][co][h][w]) {
  for (int n = 0; n < batch; n++)
    for (int o = 0; o < co; o++)
      for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
          float sum = 0;
          for (int c = 0; c < ci; c++)
            for (int r = 0; r < 3; r++)
              for (int s = 0; s < 3; s++)
                sum += in[n][c][y + r][x + s] * weight[o][c][r][s];
          out[n][o][y][x] = sum;
        }
}

// The guided filter: in each window of 5 x 5, the image is fitted by a line in the guide, and each
// pixel takes the mean of the lines that cover it.
// bench: pipeline h=1536 w=2560
static void box_mean(int h, int w, const float in[h + 4][w + 4], float out[h][w]) {
  float down[h][w + 4];
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w + 4; x++) {
      float sum = 0;
      for (int r = 0; r < 5; r++)
        sum += in[y + r][x];
      down[y][x] = sum;
    }
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float sum = 0;
      for (int s = 0; s < 5; s++)
        sum += down[y][x + s];
      out[y][x] = sum * (1.0f / 25);
    }
}

void guided(int h, int w, const float guide[restrict h + 8][w + 8],
            const float in[restrict h + 8][w + 8], float out[restrict h][w]) {
  float square[h + 8][w + 8], product[h + 8][w + 8];
  for (int y = 0; y < h + 8; y++)
    for (int x = 0; x < w + 8; x++) {
      square[y][x] = guide[y][x] * guide[y][x];
      product[y][x] = guide[y][x] * in[y][x];
    }
  float mean_guide[h + 4][w + 4], mean_in[h + 4][w + 4];
  float mean_square[h + 4][w + 4], mean_product[h + 4][w + 4];
  box_mean(h + 4, w + 4, guide, mean_guide);
  box_mean(h + 4, w + 4, in, mean_in);
  box_mean(h + 4, w + 4, square, mean_square);
  box_mean(h + 4, w + 4, product, mean_product);
  float slope[h + 4][w + 4], offset[h + 4][w + 4];
  for (int y = 0; y < h + 4; y++)
    for (int x = 0; x < w + 4; x++) {
      float variance = mean_square[y][x] - mean_guide[y][x] * mean_guide[y][x];
      float covariance = mean_product[y][x] - mean_guide[y][x] * mean_in[y][x];
      slope[y][x] = covariance / (variance + 0.01f);
      offset[y][x] = mean_in[y][x] - slope[y][x] * mean_guide[y][x];
    }
  float mean_slope[h][w], mean_offset[h][w];
  box_mean(h, w, slope, mean_slope);
  box_mean(h, w, offset, mean_offset);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] = mean_slope[y][x] * guide[y + 4][x + 4] + mean_offset[y][x];
}

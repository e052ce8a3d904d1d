// The Harris corner response of a colour image, stage by stage.
// bench: stencil h=1536 w=2560
void harris(int h, int w, const float rgb[restrict 3][h + 4][w + 4], float out[restrict h][w]) {
  float gray[h + 4][w + 4], dx[h + 2][w + 2], dy[h + 2][w + 2];
  float xx[h][w], xy[h][w], yy[h][w];
  for (int y = 0; y < h + 4; y++)
    for (int x = 0; x < w + 4; x++)
      gray[y][x] = 0.299f * rgb[0][y][x] + 0.587f * rgb[1][y][x] + 0.114f * rgb[2][y][x];
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w + 2; x++) {
      dx[y][x] = (gray[y][x + 2] - gray[y][x] + 2 * (gray[y + 1][x + 2] - gray[y + 1][x]) +
                  gray[y + 2][x + 2] - gray[y + 2][x]) *
                 (1.0f / 12);
      dy[y][x] = (gray[y + 2][x] - gray[y][x] + 2 * (gray[y + 2][x + 1] - gray[y][x + 1]) +
                  gray[y + 2][x + 2] - gray[y][x + 2]) *
                 (1.0f / 12);
    }
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float sxx = 0, sxy = 0, syy = 0;
      for (int r = 0; r < 3; r++)
        for (int s = 0; s < 3; s++) {
          sxx += dx[y + r][x + s] * dx[y + r][x + s];
          sxy += dx[y + r][x + s] * dy[y + r][x + s];
          syy += dy[y + r][x + s] * dy[y + r][x + s];
        }
      xx[y][x] = sxx;
      xy[y][x] = sxy;
      yy[y][x] = syy;
    }
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float trace = xx[y][x] + yy[y][x];
      out[y][x] = xx[y][x] * yy[y][x] - xy[y][x] * xy[y][x] - 0.04f * trace * trace;
    }
}

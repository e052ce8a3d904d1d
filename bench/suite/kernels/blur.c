// A 3x3 box blur in two passes.
// bench: stencil h=1536 w=2560
void blur(int h, int w, const float in[restrict h + 2][w + 2], float out[restrict h][w]) {
  float across[h + 2][w];
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w; x++)
      across[y][x] = (in[y][x] + in[y][x + 1] + in[y][x + 2]) * (1.0f / 3);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] = (across[y][x] + across[y + 1][x] + across[y + 2][x]) * (1.0f / 3);
}

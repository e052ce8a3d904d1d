// Three channels that are treated alike.
// bench: idioms h=270 w=480
void sharpen_rgb(int h, int w, const unsigned char in[h][w][3], unsigned char out[h][w][3]) {
  for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++)
      for (int c = 0; c < 3; c++) {
        int value =
            5 * in[y][x][c] - in[y][x - 1][c] - in[y][x + 1][c] - in[y - 1][x][c] - in[y + 1][x][c];
        out[y][x][c] = value < 0 ? 0 : value > 255 ? 255 : value;
      }
}

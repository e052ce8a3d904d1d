// The windows of a padded image, laid out as rows.
// bench: idioms planes=16 side=52 window=3 hop=1
void patches(int planes, int side, int window, int hop, const float *image, float *rows) {
  int count = (side + 2 - window) / hop + 1;
  for (int t = 0; t < planes * window * window; t++) {
    int plane = t / (window * window), dy = t / window % window - 1, dx = t % window - 1;
    for (int y = 0; y < count; y++)
      for (int x = 0; x < count; x++) {
        int row = y * hop + dy, column = x * hop + dx;
        rows[(t * count + y) * count + x] = row >= 0 && row < side && column >= 0 && column < side
                                                ? image[(plane * side + row) * side + column]
                                                : 0;
      }
  }
}

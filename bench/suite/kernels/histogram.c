// The histogram of an 8-bit image.
// bench: stencil h=2160 w=3840
void histogram(int h, int w, const unsigned char image[restrict h][w], int counts[restrict 256]) {
  for (int v = 0; v < 256; v++)
    counts[v] = 0;
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      counts[image[y][x]]++;
}

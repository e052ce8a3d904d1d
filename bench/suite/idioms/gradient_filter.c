// Bytes less a clamped prediction from their neighbours.
// bench: idioms w=256 h=128
static int predicted(unsigned char left, unsigned char above, unsigned char corner) {
  int guess = left + above - corner;
  return guess < 0 ? 0 : guess > 255 ? 255 : guess;
}

void gradient_filter(int w, int h, const unsigned char *in, unsigned char *out) {
  for (int y = 1; y < h; y++)
    for (int x = 1; x < w; x++)
      out[y * w + x] = in[y * w + x] -
                       predicted(in[y * w + x - 1], in[(y - 1) * w + x], in[(y - 1) * w + x - 1]);
}

// Erosion of an 8-bit image by a square.
// bench: unseen h=1080 w=1920 radius=2
void erode(int h, int w, int radius, const unsigned char *in, unsigned char *out) {
  for (int y = radius; y < h - radius; y++)
    for (int x = radius; x < w - radius; x++) {
      unsigned char least = 255;
      for (int r = -radius; r <= radius; r++)
        for (int s = -radius; s <= radius; s++)
          if (in[(y + r) * w + x + s] < least)
            least = in[(y + r) * w + x + s];
      out[y * w + x] = least;
    }
}

// Halves an image of bytes each way, with the bilinear filter 1 3 3 1.
// bench: narrow h=540 w=960
#include <stdint.h>
void byte_resize(int h, int w, const uint8_t image[restrict 2 * h + 2][2 * w + 2],
                 uint8_t out[restrict h][w]) {
  uint16_t down[h][2 * w + 2];
  for (int y = 0; y < h; y++)
    for (int x = 0; x < 2 * w + 2; x++)
      down[y][x] = (uint16_t)(image[2 * y][x] + 3 * (image[2 * y + 1][x] + image[2 * y + 2][x]) +
                              image[2 * y + 3][x]);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] = (uint8_t)((down[y][2 * x] + 3 * (down[y][2 * x + 1] + down[y][2 * x + 2]) +
                             down[y][2 * x + 3] + 32) >>
                            6);
}

// A binomial blur of bytes, 5 x 5, across and then down.
// bench: narrow h=1080 w=1920
#include <stdint.h>
void byte_blur(int h, int w, const uint8_t image[restrict h + 4][w + 4],
               uint8_t out[restrict h][w]) {
  uint16_t across[h + 4][w];
  for (int y = 0; y < h + 4; y++)
    for (int x = 0; x < w; x++)
      across[y][x] = (uint16_t)(image[y][x] + 4 * image[y][x + 1] + 6 * image[y][x + 2] +
                                4 * image[y][x + 3] + image[y][x + 4]);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] = (uint8_t)((across[y][x] + 4 * across[y + 1][x] + 6 * across[y + 2][x] +
                             4 * across[y + 3][x] + across[y + 4][x] + 128) >>
                            8);
}

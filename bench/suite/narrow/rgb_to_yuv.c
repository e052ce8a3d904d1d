// Pixels of red, green and blue become planes of Y, U and V, in fixed point.
// bench: narrow h=1080 w=1920
#include <stdint.h>
void rgb_to_yuv(int h, int w, const uint8_t rgb[restrict h][w][3], uint8_t yuv[restrict 3][h][w]) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      int r = rgb[y][x][0], g = rgb[y][x][1], b = rgb[y][x][2];
      yuv[0][y][x] = (uint8_t)(((66 * r + 129 * g + 25 * b + 128) >> 8) + 16);
      yuv[1][y][x] = (uint8_t)(((-38 * r - 74 * g + 112 * b + 128) >> 8) + 128);
      yuv[2][y][x] = (uint8_t)(((112 * r - 94 * g - 18 * b + 128) >> 8) + 128);
    }
}

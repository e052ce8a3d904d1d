// A 3 x 3 convolution of bytes with the channels innermost, scaled and clamped back to bytes.
// bench: narrow h=56 w=56 ci=64 co=64
#include <math.h>
#include <stdint.h>
void int8_conv(int h, int w, int ci, int co, const uint8_t image[restrict h + 2][w + 2][ci],
               const int8_t weight[restrict co][3][3][ci], uint8_t out[restrict h][w][co]) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int o = 0; o < co; o++) {
        int32_t sum = 0;
        for (int r = 0; r < 3; r++)
          for (int s = 0; s < 3; s++)
            for (int c = 0; c < ci; c++)
              sum += image[y + r][x + s][c] * weight[o][r][s][c];
        float scaled = rintf((float)sum * 0x1p-11f);
        out[y][x][o] = (uint8_t)(scaled < 0 ? 0 : scaled > 255 ? 255 : scaled);
      }
}

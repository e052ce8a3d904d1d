// For each block of 16 x 16 bytes, its least sum of absolute differences from 8 x 8 nearby places.
// bench: narrow rows=45 columns=80
#include <stdint.h>
#include <stdlib.h>
void block_match(int rows, int columns, const uint8_t frame[restrict 16 * rows][16 * columns],
                 const uint8_t before[restrict 16 * rows + 8][16 * columns + 8],
                 int32_t least[restrict rows][columns]) {
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < columns; c++) {
      int best = INT32_MAX;
      for (int dy = 0; dy < 8; dy++)
        for (int dx = 0; dx < 8; dx++) {
          int sum = 0;
          for (int y = 0; y < 16; y++)
            for (int x = 0; x < 16; x++)
              sum += abs(frame[16 * r + y][16 * c + x] - before[16 * r + dy + y][16 * c + dx + x]);
          if (sum < best)
            best = sum;
        }
      least[r][c] = best;
    }
}

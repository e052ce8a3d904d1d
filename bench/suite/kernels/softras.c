// Soft rasterisation: how far each pixel is inside each triangle.
// bench: irregular points=300 faces=512 corners=below:points
#include <math.h>

enum { SIDE = 64 };

// The square of the distance from a point to a segment, which starts at the origin.
static inline float to_segment(float px, float py, float ex, float ey) {
  float along = (px * ex + py * ey) / (ex * ex + ey * ey + 1e-12f);
  along = fminf(fmaxf(along, 0), 1);
  return (px - along * ex) * (px - along * ex) + (py - along * ey) * (py - along * ey);
}

void softras(int points, int faces, const float vertices[restrict points][3],
             const int corners[restrict faces][3], float y[restrict faces][SIDE][SIDE]) {
  for (int f = 0; f < faces; f++)
    for (int row = 0; row < SIDE; row++)
      for (int column = 0; column < SIDE; column++) {
        float px = row * (1.0f / (SIDE - 1)), py = column * (1.0f / (SIDE - 1));
        float nearest = 1e30f;
        int inside = 1;
        for (int e = 0; e < 3; e++) {
          const float *from = vertices[corners[f][e]], *to = vertices[corners[f][(e + 1) % 3]];
          float ex = to[0] - from[0], ey = to[1] - from[1];
          nearest = fminf(nearest, to_segment(px - from[0], py - from[1], ex, ey));
          inside &= (px - from[0]) * ey - (py - from[1]) * ex < 0;
        }
        y[f][row][column] = 1 / (1 + expf(fminf((inside ? -nearest : nearest) * 1e4f, 80)));
      }
}

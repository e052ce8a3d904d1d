// Blends two images of 4h x 4w under a mask, through Laplacian pyramids of three levels. Borders
// repeat.
// bench: pipeline h=384 w=640
static int within(int i, int n) {
  return i < 0 ? 0 : i > n - 1 ? n - 1 : i;
}

static void shrink(int h, int w, const float in[2 * h][2 * w], float out[h][w]) {
  float down[h][2 * w];
  for (int y = 0; y < h; y++)
    for (int x = 0; x < 2 * w; x++)
      down[y][x] = (in[within(2 * y - 1, 2 * h)][x] + 3 * (in[2 * y][x] + in[2 * y + 1][x]) +
                    in[within(2 * y + 2, 2 * h)][x]) /
                   8;
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] = (down[y][within(2 * x - 1, 2 * w)] + 3 * (down[y][2 * x] + down[y][2 * x + 1]) +
                   down[y][within(2 * x + 2, 2 * w)]) /
                  8;
}

static void enlarge(int h, int w, const float in[h][w], float out[2 * h][2 * w]) {
  float wide[h][2 * w];
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      wide[y][2 * x] = 0.75f * in[y][x] + 0.25f * in[y][within(x - 1, w)];
      wide[y][2 * x + 1] = 0.75f * in[y][x] + 0.25f * in[y][within(x + 1, w)];
    }
  for (int y = 0; y < h; y++)
    for (int x = 0; x < 2 * w; x++) {
      out[2 * y][x] = 0.75f * wide[y][x] + 0.25f * wide[within(y - 1, h)][x];
      out[2 * y + 1][x] = 0.75f * wide[y][x] + 0.25f * wide[within(y + 1, h)][x];
    }
}

// Adds to the blend of the coarser level, which is h x w, the blend of the details that it lacks.
static void refine(int h, int w, const float a[2 * h][2 * w], const float b[2 * h][2 * w],
                   const float mask[2 * h][2 * w], const float coarse_a[h][w],
                   const float coarse_b[h][w], const float coarse[h][w], float out[2 * h][2 * w]) {
  float smooth_a[2 * h][2 * w], smooth_b[2 * h][2 * w], smooth[2 * h][2 * w];
  enlarge(h, w, coarse_a, smooth_a);
  enlarge(h, w, coarse_b, smooth_b);
  enlarge(h, w, coarse, smooth);
  for (int y = 0; y < 2 * h; y++)
    for (int x = 0; x < 2 * w; x++)
      out[y][x] = smooth[y][x] + mask[y][x] * (a[y][x] - smooth_a[y][x]) +
                  (1 - mask[y][x]) * (b[y][x] - smooth_b[y][x]);
}

void pyramid(int h, int w, const float a[restrict 4 * h][4 * w],
             const float b[restrict 4 * h][4 * w], const float mask[restrict 4 * h][4 * w],
             float out[restrict 4 * h][4 * w]) {
  float a1[2 * h][2 * w], b1[2 * h][2 * w], mask1[2 * h][2 * w], blend1[2 * h][2 * w];
  float a2[h][w], b2[h][w], mask2[h][w], blend2[h][w];
  shrink(2 * h, 2 * w, a, a1);
  shrink(2 * h, 2 * w, b, b1);
  shrink(2 * h, 2 * w, mask, mask1);
  shrink(h, w, a1, a2);
  shrink(h, w, b1, b2);
  shrink(h, w, mask1, mask2);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      blend2[y][x] = mask2[y][x] * a2[y][x] + (1 - mask2[y][x]) * b2[y][x];
  refine(h, w, a1, b1, mask1, a2, b2, blend2, blend1);
  refine(2 * h, 2 * w, a, b, mask, a1, b1, blend1, out);
}

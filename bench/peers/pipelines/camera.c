// From a camera's mosaic of h x w cells, each of two green samples, a red and a blue, to a colour
// image: hot pixels, demosaicing along edges, a colour matrix and a tone curve.
// bench: pipeline h=768 w=1280
#include <math.h>

static float larger(float a, float b) {
  return a > b ? a : b;
}

// The mean of the pair of neighbours that differ less.
static float along_edge(float left, float right, float up, float down) {
  return fabsf(left - right) < fabsf(up - down) ? (left + right) / 2 : (up + down) / 2;
}

void camera(int h, int w, const float raw[restrict 2 * h + 12][2 * w + 12],
            const float matrix[restrict 3][4], float out[restrict 3][2 * h][2 * w]) {
  float clean[2 * h + 8][2 * w + 8];
  for (int y = 0; y < 2 * h + 8; y++)
    for (int x = 0; x < 2 * w + 8; x++) {
      float most = larger(larger(raw[y][x + 2], raw[y + 4][x + 2]),
                          larger(raw[y + 2][x], raw[y + 2][x + 4]));
      clean[y][x] = raw[y + 2][x + 2] < most ? raw[y + 2][x + 2] : most;
    }
  float gr[h + 4][w + 4], r[h + 4][w + 4], b[h + 4][w + 4], gb[h + 4][w + 4];
  for (int y = 0; y < h + 4; y++)
    for (int x = 0; x < w + 4; x++) {
      gr[y][x] = clean[2 * y][2 * x];
      r[y][x] = clean[2 * y][2 * x + 1];
      b[y][x] = clean[2 * y + 1][2 * x];
      gb[y][x] = clean[2 * y + 1][2 * x + 1];
    }
  float g_at_r[h + 2][w + 2], g_at_b[h + 2][w + 2];
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w + 2; x++) {
      g_at_r[y][x] = along_edge(gr[y + 1][x + 1], gr[y + 1][x + 2], gb[y][x + 1], gb[y + 1][x + 1]);
      g_at_b[y][x] = along_edge(gb[y + 1][x], gb[y + 1][x + 1], gr[y + 1][x + 1], gr[y + 2][x + 1]);
    }
  float dr[h + 2][w + 2], db[h + 2][w + 2];
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w + 2; x++) {
      dr[y][x] = r[y + 1][x + 1] - g_at_r[y][x];
      db[y][x] = b[y + 1][x + 1] - g_at_b[y][x];
    }
  float green[2 * h][2 * w], red[2 * h][2 * w], blue[2 * h][2 * w];
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      green[2 * y][2 * x] = gr[y + 2][x + 2];
      green[2 * y][2 * x + 1] = g_at_r[y + 1][x + 1];
      green[2 * y + 1][2 * x] = g_at_b[y + 1][x + 1];
      green[2 * y + 1][2 * x + 1] = gb[y + 2][x + 2];
    }
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float here = dr[y + 1][x + 1], left = dr[y + 1][x];
      float below = dr[y + 2][x + 1], across = dr[y + 2][x];
      red[2 * y][2 * x] = green[2 * y][2 * x] + (here + left) / 2;
      red[2 * y][2 * x + 1] = green[2 * y][2 * x + 1] + here;
      red[2 * y + 1][2 * x] = green[2 * y + 1][2 * x] + (here + left + below + across) / 4;
      red[2 * y + 1][2 * x + 1] = green[2 * y + 1][2 * x + 1] + (here + below) / 2;
    }
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float here = db[y + 1][x + 1], right = db[y + 1][x + 2];
      float above = db[y][x + 1], across = db[y][x + 2];
      blue[2 * y][2 * x] = green[2 * y][2 * x] + (here + above) / 2;
      blue[2 * y][2 * x + 1] = green[2 * y][2 * x + 1] + (here + right + above + across) / 4;
      blue[2 * y + 1][2 * x] = green[2 * y + 1][2 * x] + here;
      blue[2 * y + 1][2 * x + 1] = green[2 * y + 1][2 * x + 1] + (here + right) / 2;
    }
  float linear[3][2 * h][2 * w];
  for (int c = 0; c < 3; c++)
    for (int y = 0; y < 2 * h; y++)
      for (int x = 0; x < 2 * w; x++)
        linear[c][y][x] = matrix[c][0] * red[y][x] + matrix[c][1] * green[y][x] +
                          matrix[c][2] * blue[y][x] + matrix[c][3];
  for (int c = 0; c < 3; c++)
    for (int y = 0; y < 2 * h; y++)
      for (int x = 0; x < 2 * w; x++) {
        float light = larger(linear[c][y][x], 0);
        out[c][y][x] = light / (light + 0.25f);
      }
}

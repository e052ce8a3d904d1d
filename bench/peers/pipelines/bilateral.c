// An edge-preserving blur by a bilateral grid. Each cell of 8 x 8 pixels gets a histogram of its
// values, which lie between -1 and 1. The grid is blurred, and each pixel interpolates in it.
// bench: pipeline h=192 w=320
enum { BINS = 10 };

static float clamped(float v) {
  return v < -1 ? -1 : v > 1 ? 1 : v;
}

static float mix(float a, float b, float t) {
  return a + t * (b - a);
}

static void blur(int h, int w, float grid[h + 5][w + 5][BINS + 4], float out[h + 1][w + 1][BINS]) {
  float deep[h + 5][w + 5][BINS], across[h + 5][w + 1][BINS];
  for (int y = 0; y < h + 5; y++)
    for (int x = 0; x < w + 5; x++)
      for (int z = 0; z < BINS; z++)
        deep[y][x][z] = grid[y][x][z] + 4 * grid[y][x][z + 1] + 6 * grid[y][x][z + 2] +
                        4 * grid[y][x][z + 3] + grid[y][x][z + 4];
  for (int y = 0; y < h + 5; y++)
    for (int x = 0; x < w + 1; x++)
      for (int z = 0; z < BINS; z++)
        across[y][x][z] = deep[y][x][z] + 4 * deep[y][x + 1][z] + 6 * deep[y][x + 2][z] +
                          4 * deep[y][x + 3][z] + deep[y][x + 4][z];
  for (int y = 0; y < h + 1; y++)
    for (int x = 0; x < w + 1; x++)
      for (int z = 0; z < BINS; z++)
        out[y][x][z] = across[y][x][z] + 4 * across[y + 1][x][z] + 6 * across[y + 2][x][z] +
                       4 * across[y + 3][x][z] + across[y + 4][x][z];
}

static float sample(int h, int w, float grid[h + 1][w + 1][BINS], int y, int x, float depth) {
  int i = y / 8, j = x / 8, z = (int)depth;
  float s = (float)(y % 8) / 8, t = (float)(x % 8) / 8;
  float near = mix(mix(grid[i][j][z], grid[i][j + 1][z], t),
                   mix(grid[i + 1][j][z], grid[i + 1][j + 1][z], t), s);
  float far = mix(mix(grid[i][j][z + 1], grid[i][j + 1][z + 1], t),
                  mix(grid[i + 1][j][z + 1], grid[i + 1][j + 1][z + 1], t), s);
  return mix(near, far, depth - (float)z);
}

void bilateral(int h, int w, const float in[restrict 8 * h + 40][8 * w + 40],
               float out[restrict 8 * h][8 * w]) {
  float sum[h + 5][w + 5][BINS + 4], count[h + 5][w + 5][BINS + 4];
  for (int y = 0; y < h + 5; y++)
    for (int x = 0; x < w + 5; x++)
      for (int z = 0; z < BINS + 4; z++)
        sum[y][x][z] = count[y][x][z] = 0;
  for (int y = 0; y < h + 5; y++)
    for (int x = 0; x < w + 5; x++)
      for (int r = 0; r < 8; r++)
        for (int s = 0; s < 8; s++) {
          float v = clamped(in[8 * y + r][8 * x + s]);
          int z = (int)(4 * v + 6.5f);
          sum[y][x][z] += v;
          count[y][x][z] += 1;
        }
  float sums[h + 1][w + 1][BINS], counts[h + 1][w + 1][BINS];
  blur(h, w, sum, sums);
  blur(h, w, count, counts);
  for (int y = 0; y < 8 * h; y++)
    for (int x = 0; x < 8 * w; x++) {
      float depth = 4 * clamped(in[y + 20][x + 20]) + 4;
      out[y][x] = sample(h, w, sums, y, x, depth) / sample(h, w, counts, y, x, depth);
    }
}

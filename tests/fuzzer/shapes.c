// Kernels of the kinds that people write, a statement to a line so that they can be shrunk.
#include "fuzzer.h"

static const Shape kernels[] = {
    {"as_matmul", "void matmul(long m, long n, long k, const float a[m][k], const float b[k][n],\n"
                  "            float c[m][n]) {\n"
                  "  for (long i = 0; i < m; i++)\n"
                  "    for (long j = 0; j < n; j++) {\n"
                  "      c[i][j] = 0;\n"
                  "      for (long p = 0; p < k; p++)\n"
                  "        c[i][j] += a[i][p] * b[p][j];\n"
                  "    }\n"
                  "}\n"},

    {"accumulate_in", "void dots(int m, int n, int k, const double a[m][k], const double b[n][k],\n"
                      "          double c[m][n]) {\n"
                      "  for (int i = 0; i < m; i++)\n"
                      "    for (int j = 0; j < n; j++) {\n"
                      "      double s = 0;\n"
                      "      for (int p = 0; p < k; p++)\n"
                      "        s += a[i][p] * b[j][p];\n"
                      "      c[i][j] = s > 0 ? s : 0;\n"
                      "    }\n"
                      "}\n"},

    {"tile_product", "void batch(int m, int n, int k, const int a[2][k][m], const short b[n][k],\n"
                     "           int c[2][m][n]) {\n"
                     "  for (int t = 0; t < 2; t++)\n"
                     "    for (int i = 0; i < m; i++)\n"
                     "      for (int j = 0; j < n; j++) {\n"
                     "        int s = j;\n"
                     "        for (int p = 0; p < k; p++)\n"
                     "          s += a[t][p][i] * b[j][p];\n"
                     "        c[t][i][j] += s > 0 ? s : 0;\n"
                     "      }\n"
                     "}\n"},

    {"compute_at", "void blur(long h, long w, const short in[h + 2][w + 2], short out[h][w]) {\n"
                   "  short rows[h + 2][w];\n"
                   "  short both[h][w];\n"
                   "  for (long y = 0; y < h + 2; y++)\n"
                   "    for (long x = 0; x < w; x++)\n"
                   "      rows[y][x] = (in[y][x] + in[y][x + 1] + in[y][x + 2]) / 3;\n"
                   "  for (long y = 0; y < h; y++)\n"
                   "    for (long x = 0; x < w; x++)\n"
                   "      both[y][x] = (rows[y][x] + rows[y + 1][x] + rows[y + 2][x]) / 3;\n"
                   "  for (long y = 0; y < h; y++)\n"
                   "    for (long x = 0; x < w; x++)\n"
                   "      out[y][x] = 2 * in[y + 1][x + 1] - both[y][x];\n"
                   "}\n"},

    {"rescale",
     "float expf(float);\n"
     "void weigh(int m, int n, const float x[m][n], const float v[n][3], float y[m][n],\n"
     "           float mix[m][3]) {\n"
     "  for (int i = 0; i < m; i++) {\n"
     "    float most = -1, sum = 1;\n"
     "    for (int j = 0; j < n; j++)\n"
     "      if (x[i][j] > most) most = x[i][j];\n"
     "    for (int j = 0; j < n; j++) {\n"
     "      y[i][j] = expf(x[i][j] - most);\n"
     "      sum += y[i][j];\n"
     "      for (int p = 0; p < 3; p++)\n"
     "        mix[i][p] += y[i][j] * v[j][p];\n"
     "    }\n"
     "    for (int j = 0; j < n; j++)\n"
     "      y[i][j] /= sum;\n"
     "  }\n"
     "}\n"},

    {"var_unflatten", "void edges(int h, int w, const int in[h][w], int out[h][w]) {\n"
                      "  int t[h * w];\n"
                      "  for (int i = 0; i < h * w; i++)\n"
                      "    t[i] = 0;\n"
                      "  for (int y = 0; y < h; y++)\n"
                      "    for (int x = 1; x < w; x++)\n"
                      "      t[y * w + x] = in[y][x] ^ in[y][x - 1];\n"
                      "  for (int y = 1; y < h; y++)\n"
                      "    for (int x = 0; x < w; x++)\n"
                      "      out[y][x] = t[y * w + x] ^ t[(y - 1) * w + x];\n"
                      "}\n"},

    {"row_loop", "void framed(int h, int w, const int in[h + 2][w], int out[h + 2][w]) {\n"
                 "  int t[h + 2][w];\n"
                 "  for (int x = 0; x < w; x++)\n"
                 "    t[0][x] = in[1][x];\n"
                 "  for (int y = 1; y <= h; y++)\n"
                 "    for (int x = 0; x < w; x++)\n"
                 "      t[y][x] = in[y - 1][x] ^ in[y + 1][x];\n"
                 "  for (int x = 0; x < w; x++)\n"
                 "    t[h + 1][x] = t[h][x];\n"
                 "  for (int y = 1; y <= h; y++)\n"
                 "    for (int x = 0; x < w; x++)\n"
                 "      out[y][x] = t[y - 1][x] ^ t[y + 1][x];\n"
                 "}\n"},

    {"pluto_fuse", "void jacobi(long steps, long n, unsigned a[n]) {\n"
                   "  unsigned b[n];\n"
                   "  for (long t = 0; t < steps; t++) {\n"
                   "    for (long i = 1; i < n - 1; i++)\n"
                   "      b[i] = a[i - 1] + 3 * a[i] + a[i + 1];\n"
                   "    for (long i = 1; i < n - 1; i++)\n"
                   "      a[i] = b[i] / 2;\n"
                   "  }\n"
                   "}\n"},

    {"skew", "void seidel(long m, long n, unsigned a[m][n]) {\n"
             "  for (long t = 0; t < 2; t++)\n"
             "    for (long i = 1; i < m - 1; i++)\n"
             "      for (long j = 1; j < n - 1; j++)\n"
             "        a[i][j] = a[i - 1][j + 1] + a[i][j - 1] * 3 + a[i + 1][j];\n"
             "}\n"},

    {"accumulate_in",
     "void solve(long n, const unsigned l[n][n], unsigned x[n], unsigned g[n][n]) {\n"
     "  unsigned s;\n"
     "  for (long i = 0; i < n; i++) {\n"
     "    s = x[i];\n"
     "    for (long j = 0; j < i; j++)\n"
     "      s -= l[i][j] * x[j];\n"
     "    x[i] = s;\n"
     "  }\n"
     "  for (long i = n - 1; i >= 0; i--)\n"
     "    for (long j = 0; j <= i; j++)\n"
     "      g[i][j] += x[i] * x[j];\n"
     "}\n"},

    {"privatize", "float normalize(long m, long n, const float x[m][n], float y[m][n]) {\n"
                  "  float row[n];\n"
                  "  float total = 0;\n"
                  "  for (long i = 0; i < m; i++) {\n"
                  "    float most = -INFINITY;\n"
                  "    for (long j = 0; j < n; j++)\n"
                  "      if (x[i][j] > most)\n"
                  "        most = x[i][j];\n"
                  "    for (long j = 0; j < n; j++)\n"
                  "      row[j] = x[i][j] - most;\n"
                  "    for (long j = 0; j < n; j++) {\n"
                  "      y[i][j] = row[j] * row[j];\n"
                  "      total += row[j];\n"
                  "    }\n"
                  "  }\n"
                  "  return total;\n"
                  "}\n"},

    {"cache_reduction",
     "void sparse(long n, const int rowptr[n + 1], const int col[n], const int x[n], int y[n],\n"
     "            int count[n]) {\n"
     "  for (long i = 0; i < n; i++)\n"
     "    for (long k = rowptr[i]; k < rowptr[i + 1]; k++) {\n"
     "      y[i] += x[col[k]];\n"
     "      count[col[k]] += 1;\n"
     "    }\n"
     "}\n"},

    {"fold_storage",
     "int align(long m, long n, const char a[m], const char b[n]) {\n"
     "  int best[m + 1][n + 1];\n"
     "  for (long j = 0; j <= n; j++)\n"
     "    best[0][j] = 0;\n"
     "  for (long i = 1; i <= m; i++) {\n"
     "    best[i][0] = 0;\n"
     "    for (long j = 1; j <= n; j++) {\n"
     "      int skip = best[i - 1][j] > best[i][j - 1] ? best[i - 1][j] : best[i][j - 1];\n"
     "      best[i][j] = a[i - 1] == b[j - 1] ? best[i - 1][j - 1] + 1 : skip;\n"
     "    }\n"
     "  }\n"
     "  return best[m][n];\n"
     "}\n"},

    {"rfactor",
     "void convolve(long n, const float x[2 * n + 3][4], const float w[3][4][8], float y[n][8]) {\n"
     "  for (long i = 0; i < n; i++)\n"
     "    for (int o = 0; o < 8; o++)\n"
     "      for (int r = 0; r < 3; r++)\n"
     "        for (int c = 0; c < 4; c++)\n"
     "          if (2 * i + r >= 1)\n"
     "            y[i][o] += x[2 * i + r - 1][c] * w[r][c][o];\n"
     "}\n"},

    {"tile", "void flat(int m, int n, const int x[m * n], int y[m * n]) {\n"
             "  for (int e = 0; e < m * n; e++)\n"
             "    y[e] = y[e] % 7 + e;\n"
             "  for (int i = 0; i < m; i++)\n"
             "    for (int j = 0; j < n; j++)\n"
             "      y[i * n + j] += x[j * m + i];\n"
             "}\n"},

    {"parallelize", "void image(unsigned h, unsigned w, const int x[h * w], int y[h * w]) {\n"
                    "  for (unsigned r = 1; r < h; r++)\n"
                    "    for (unsigned c = 0; c < w; c++)\n"
                    "      y[r * w + c] = x[(r - 1) * w + c] - x[r * w + c];\n"
                    "}\n"},

    {"vectorize", "void swapped(int steps, int n, int a[n + 2], int b[n + 2]) {\n"
                  "  int *from = a, *to = b;\n"
                  "  for (int t = 0; t < steps; t++) {\n"
                  "    for (int i = 1; i <= n; i++)\n"
                  "      to[i] = (from[i - 1] + from[i + 1]) / 2;\n"
                  "    int *old = from; from = to; to = old;\n"
                  "  }\n"
                  "}\n"},

    {"reorder",
     "void ragged(long n, const int from[n], const int to[n], unsigned y[100], int z[n]) {\n"
     "  for (long i = 0; i < n; i++)\n"
     "    for (long k = from[i]; k < to[i]; k++) {\n"
     "      y[k] = y[k] * 3 + 1;\n"
     "      z[i] += k;\n"
     "    }\n"
     "}\n"},

    {"fuse", "void layer(long m, long n, long k, const float x[m][k], const float w[n][k], float "
             "y[m][n]) {\n"
             "  float t[m][n];\n"
             "  for (long i = 0; i < m; i++)\n"
             "    for (long j = 0; j < n; j++)\n"
             "      t[i][j] = w[j][0];\n"
             "  for (long i = 0; i < m; i++)\n"
             "    for (long j = 0; j < n; j++)\n"
             "      for (long p = 0; p < k; p++)\n"
             "        t[i][j] += x[i][p] * w[j][p];\n"
             "  for (long i = 0; i < m; i++)\n"
             "    for (long j = 0; j < n; j++)\n"
             "      y[i][j] = fmaxf(t[i][j], 0);\n"
             "}\n"},

    {"inline", "void pyramid(int h, int w, const int in[2 * h + 1][2 * w], int out[2 * h][w]) {\n"
               "  int down[h + 1][w];\n"
               "  int up[2 * h][w];\n"
               "  for (int y = 0; y <= h; y++)\n"
               "    for (int x = 0; x < w; x++)\n"
               "      down[y][x] = in[2 * y][2 * x] + in[2 * y][2 * x + 1];\n"
               "  for (int y = 0; y < 2 * h; y++)\n"
               "    for (int x = 0; x < w; x++)\n"
               "      up[y][x] = down[y / 2][x] + 3 * down[(y + 1) / 2][x > 0 ? x - 1 : 0];\n"
               "  for (int y = 0; y < 2 * h; y++)\n"
               "    for (int x = 0; x < w; x++)\n"
               "      out[y][x] = up[y][w - 1 - x] - in[y][x];\n"
               "}\n"},

    {"as_matmul", "void flat(int m, int n, int k, const double *a, const double *b, double *c) {\n"
                  "  for (int i = 0; i < m * n; i++)\n"
                  "    c[i] *= 0.5;\n"
                  "  for (int p = 0; p < k; p++)\n"
                  "    for (int i = 0; i < m; i++)\n"
                  "      for (int j = 0; j < n; j++)\n"
                  "        c[i * n + j] += 2 * a[p * m + i] * b[p * n + j];\n"
                  "}\n"},

    {"auto_schedule", "void heat(long steps, long n, unsigned a[n][n], unsigned b[n][n]) {\n"
                      "  for (long t = 0; t < steps; t++) {\n"
                      "    for (long i = 1; i < n - 1; i++)\n"
                      "      for (long j = 1; j < n - 1; j++)\n"
                      "        b[i][j] = a[i - 1][j] + a[i][j + 1] * 3 + a[i + 1][j - 1];\n"
                      "    for (long i = 1; i < n - 1; i++)\n"
                      "      for (long j = 1; j < n - 1; j++)\n"
                      "        a[i][j] = b[i][j - 1] ^ b[i + 1][j];\n"
                      "  }\n"
                      "}\n"},

    {"privatize",
     "void transpose(long m, long n, const float x[m][n], float y[n][m], float sums[n]) {\n"
     "  float pair[2];\n"
     "  for (long i = 0; i < m; i++)\n"
     "    for (long j = 0; j < n; j++) {\n"
     "      pair[0] = x[i][j];\n"
     "      pair[1] = j + 1 < n ? x[i][j + 1] : 0;\n"
     "      y[j][i] = pair[0] - pair[1];\n"
     "    }\n"
     "  for (long j = 0; j < n; j++) {\n"
     "    float s = 0;\n"
     "    for (long i = 0; i < m; i++)\n"
     "      s += y[j][i];\n"
     "    sums[j] = s;\n"
     "  }\n"
     "}\n"},
};

Shape classic_kernel(Random *random) {
  return kernels[random_between(random, 0, COUNT_OF(kernels) - 1)];
}

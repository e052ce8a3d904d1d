// Kernels on bytes, nibbles and 16-bit floats, which instructions can take.
#include "fuzzer.h"

#define SOURCE(...) #__VA_ARGS__

static const Shape kernels[] = {
    {"tensorize",
     SOURCE(void rows(int m, int n, const int8_t x[m][n], const uint8_t y[n], int z[m], long all[1]) {
       for (int i = 0; i < m; i++)
         for (int j = 0; j < n; j++) z[i] += x[i][j] * y[j];
       for (int j = 0; j < n; j++) all[0] += (y[j] - 128) * (y[j] & 63) + y[j];
     })},
    {"tensorize",
     SOURCE(void patches(int m, int n, const uint8_t a[m][8], const uint8_t b[m][n + 8], short cost[n]) {
       for (int i = 0; i < n; i++)
         for (int r = 0; r < m; r++)
           for (int c = 0; c < 8; c++) cost[i] += abs(a[r][c] - b[r][i + c]);
     })},
    {"tensorize",
     SOURCE(void pixels(int n, const uint8_t a[n], const uint8_t b[n], uint8_t y[3][n], uint16_t z[n]) {
       for (int i = 0; i < n; i++) y[0][i] = a[i] + b[i] > 255 ? 255 : a[i] + b[i];
       for (int i = 0; i < n; i++) y[1][i] = (a[i] + b[i] + 1) / 2;
       for (int i = 0; i < n; i++) z[i] = a[i] * b[i];
       for (int i = 1; i < n; i++) y[2][i] = (3 * z[i] + z[i - 1] + 2) >> 7;
     })},
    {"merge_sums",
     SOURCE(void nibbles(int m, int n, const uint8_t q[m][n][8], const _Float16 d[m][n],
                         const int8_t x[n][16], float y[m]) {
       for (int i = 0; i < m; i++)
         for (int b = 0; b < n; b++) {
           int s = 0, t = 0;
           for (int j = 0; j < 8; j++) {
             int both = q[i][b][j];
             s += ((both & 15) - 8) * x[b][j];
             t += ((both >> 4) - 8) * x[b][j + 8];
           }
           y[i] += (s + t) * d[i][b];
         }
     })},
    {"precompute",
     SOURCE(void product(int m, int n, int k, const uint8_t a[m][k], const int8_t b[n][k], int c[m][n]) {
       for (int i = 0; i < m; i++)
         for (int j = 0; j < n; j++) {
           int s = 0;
           for (int p = 0; p < k; p++) s += (a[i][p] - 7) * (b[j][p] >> 1);
           c[i][j] = s;
         }
     })},
    {"vectorize",
     SOURCE(void clamps(int n, uint8_t a[n], const uint8_t b[n], uint8_t y[n], uint16_t z[n]) {
       for (int i = 0; i < n; i++) {
         int more = a[i] + b[i] + 200, sum = (a[i] | 192) + (b[i] << 5 & 255), less = a[i] - b[i];
         a[i] = more > 255 ? 255 : more;
         if (less < 0) less = 0;
         y[i] = sum > 255 ? 255 : sum;
         z[i] = 3 * less + a[i];
       }
     })},
    {"var_widen",
     SOURCE(void halves(int m, int n, const __bf16 w[m][n], const _Float16 x[n], _Float16 y[m], __bf16 z[n]) {
       _Float16 twice[n];
       for (int j = 0; j < n; j++) twice[j] = x[j] + x[j];
       for (int i = 0; i < m; i++) {
         float s = 0;
         for (int j = 0; j < n; j++) s += w[i][j] * twice[j];
         y[i] = s;
       }
       for (int i = 0; i < m; i++)
         for (int j = 0; j < n; j++) z[j] += w[i][j];
     })}};

Shape narrow_kernel(Random *random) {
  return kernels[random_between(random, 0, COUNT_OF(kernels) - 1)];
}

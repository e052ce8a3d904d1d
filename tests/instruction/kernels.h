// Sums of narrow numbers, as people write them. Their arrays are of plain types, so that trials can
// fill them with any bytes.
#pragma once

#include "harness/check.h"

typedef struct {
  const char *name, *source;
  const char *planned, *sizes; // the latter divided by semicolons
  const char *step;            // that its schedule must have, beside `tensorize`
} NarrowKernel;

#define PRODUCT_SIZES "m=13 n=67 k=37;m=1 n=1 k=1;m=7 n=16 k=0;m=0 n=5 k=4;m=6 n=64 k=8"
#define BLOCK_SIZES "m=19 n=5;m=1 n=1;m=8 n=0"
#define BATCH_SIZES "v=17 m=35 n=3;v=1 m=1 n=1;v=0 m=3 n=2;v=5 m=16 n=0"

static const NarrowKernel narrow_kernels[] = {
    {"rows by rows",
     SOURCE(void f(int m, int n, int k, const int8_t a[m][k], const int8_t b[n][k], int c[m][n]) {
       for (int i = 0; i < m; i++)
         for (int j = 0; j < n; j++) {
           int s = 0;
           for (int p = 0; p < k; p++) s += a[i][p] * b[j][p];
           c[i][j] = s > 0 ? s : 0;
         }
     }), "m=4096 n=4096 k=4096", PRODUCT_SIZES, "var_split"},
    {"rows by columns",
     SOURCE(void f(int m, int n, int k, const uint8_t a[m][k], const int8_t b[k][n], int c[m][n]) {
       for (int i = 0; i < m; i++)
         for (int p = 0; p < k; p++)
           for (int j = 0; j < n; j++) c[i][j] += a[i][p] * b[p][j];
     }), "m=512 n=256 k=256", PRODUCT_SIZES, "var_split"},
    {"a zero point",
     SOURCE(void f(int m, int n, int k, int zero, const uint8_t a[m][k], const int8_t b[n][k], int c[m][n]) {
       for (int i = 0; i < m; i++)
         for (int j = 0; j < n; j++)
           for (int p = 0; p < k; p++) c[i][j] += (a[i][p] - zero) * b[j][p];
     }), "m=512 n=512 k=512 zero=3",
     "m=13 n=35 k=9 zero=256;m=13 n=35 k=9 zero=-256;m=7 n=17 k=5 zero=40000", "precompute"},
    {"a convolution",
     SOURCE(void f(int h, int w, int ci, int co, const uint8_t x[h + 2][w + 2][ci],
                   const int8_t k[co][3][3][ci], int8_t y[h][w][co]) {
       for (int r = 0; r < h; r++) for (int c = 0; c < w; c++) for (int o = 0; o < co; o++) {
         int s = 0;
         for (int u = 0; u < 3; u++) for (int v = 0; v < 3; v++) for (int i = 0; i < ci; i++)
           s += x[r + u][c + v][i] * k[o][u][v][i];
         y[r][c][o] = ft_max(ft_min(s >> 10, 127), -128);
       }
     }), "h=28 w=28 ci=64 co=64", "h=2 w=7 ci=5 co=19;h=1 w=1 ci=8 co=64", "var_split"},
    {"attention",
     SOURCE(void f(int n, int d, const int8_t q[n][d], const int8_t k[n][d], const int8_t v[n][d], int o[n][d]) {
       for (int i = 0; i < n; i++) {
         uint8_t p[n];
         for (int j = 0; j < n; j++) {
           int t = 0;
           for (int e = 0; e < d; e++) t += q[i][e] * k[j][e];
           p[j] = ft_max(ft_min(t >> 8, 255), 0);
         }
         for (int e = 0; e < d; e++) {
           int t = 0;
           for (int j = 0; j < n; j++) t += p[j] * v[j][e];
           o[i][e] = t;
         }
       }
     }), "n=256 d=64", "n=19 d=17;n=1 d=1", "cache(io, v)"},
    {"nibbles in two sums",
     SOURCE(void f(int m, int n, const uint8_t q[m][n][16], const _Float16 d[m][n], const int8_t x[n][32], float y[m]) {
       for (int i = 0; i < m; i++) {
         float sum = 0;
         for (int b = 0; b < n; b++) {
           int s = 0, t = 0;
           for (int j = 0; j < 16; j++) {
             int8_t low = (q[i][b][j] & 15) - 8, high = (q[i][b][j] >> 4) - 8;
             s += low * x[b][j];
             t += high * x[b][j + 16];
           }
           sum += (s + t) * d[i][b];
         }
         y[i] = sum;
       }
     }), "m=1024 n=64", BLOCK_SIZES, "merge_sums"},
    {"a nibble at a time, with a minimum",
     SOURCE(void f(int m, int n, const uint8_t q[m][n][16], const float d[m][n][2], const int8_t x[n][32], float y[m]) {
       for (int i = 0; i < m; i++)
         for (int b = 0; b < n; b++) {
           int s = 0, t = 0;
           for (int j = 0; j < 32; j++) {
             s += (q[i][b][j / 2] >> j % 2 * 4 & 15) * x[b][j];
             t += x[b][j];
           }
           y[i] += s * d[i][b][0] + t * d[i][b][1];
         }
     }), "m=1024 n=64", BLOCK_SIZES, "rows=true"},
    {"groups of any size",
     SOURCE(void f(int m, int n, int g, const int8_t w[m * n], const float d[m * n], const int8_t x[n], float y[m]) {
       for (int i = 0; i < m; i++) {
         float sum = 0;
         int s = 0;
         for (int j = 0; j <= n - g; j += g) {
           for (int k = 0; k < g; k++) s += x[j + k] * w[i * n + j + k];
           sum += s * d[(i * n + j) / g];
           s = 0;
         }
         y[i] = sum;
       }
     }), "", "m=11 n=70 g=32;m=9 n=128 g=64;m=8 n=256 g=128;m=9 n=50 g=21;m=3 n=5 g=32", "g == 64"},
    {"nibbles by several vectors",
     SOURCE(void f(int v, int m, int n, const uint8_t q[m][n][16], const _Float16 d[m][n],
                   const int8_t x[v][n][32], const float e[v][n], float y[v][m]) {
       for (int u = 0; u < v; u++)
         for (int i = 0; i < m; i++) {
           float sum = 0;
           for (int b = 0; b < n; b++) {
             int s = 0;
             for (int j = 0; j < 16; j++) {
               int both = q[i][b][j];
               s += ((both & 15) - 8) * x[u][b][j] + ((both >> 4) - 8) * x[u][b][j + 16];
             }
             sum += s * d[i][b] * e[u][b];
           }
           y[u][i] = sum;
         }
     }), "v=512 m=1024 n=64", BATCH_SIZES, "precompute"},
    {"bytes by a few vectors",
     SOURCE(void f(int v, int m, int n, const int8_t q[m][n][32], const _Float16 d[m][n], const int8_t x[v][n][32], float y[v][m]) {
       for (int u = 0; u < v; u++)
         for (int i = 0; i < m; i++)
           for (int b = 0; b < n; b++) {
             int s = 0;
             for (int j = 0; j < 32; j++) s += q[i][b][j] * x[u][b][j];
             y[u][i] += s * d[i][b];
           }
     }), "v=64 m=1024 n=64", BATCH_SIZES, "precompute"},
    {"differences of patches",
     SOURCE(void f(int m, int n, const uint8_t a[m][16], const uint8_t b[m][n + 16], int y[n]) {
       for (int i = 0; i < n; i++) {
         int s = 0;
         for (int r = 0; r < m; r++) for (int c = 0; c < 16; c++) s += abs(a[r][c] - b[r][i + c]);
         y[i] = s;
       }
     }), "m=16 n=1000", "m=16 n=3;m=5 n=9;m=0 n=1", "tensorize"}};

// Kernels that the tests of several loop steps share. Their bodies accumulate, so an iteration that
// is lost or repeated shows.
#pragma once

#include "harness/check.h"

#define LINE(head) "void f(int lo, int n, int y[140]) { L: for (" head ") y[i + 70] += i + 1; }"

#define MATMUL                                                                                     \
  SOURCE(void f(int m, int n, int p, const int a[m][p], const int b[p][n], int c[m][n]) {          \
    Li: for (int i = 0; i < m; i++)                                                                \
      Lj: for (int j = 0; j < n; j++) {                                                            \
        Z: c[i][j] = 0;                                                                            \
        Lk: for (int k = 0; k < p; k++) c[i][j] += a[i][k] * b[k][j];                              \
      }                                                                                            \
  })

#define GRID                                                                                       \
  SOURCE(void f(int m, int n, int y[m][n]) {                                                       \
    Li: for (int i = 0; i < m; i++) Lj: for (int j = 0; j < n; j++) y[i][j] += 100 * i + j;        \
  })

#define TRIANGLE                                                                                   \
  SOURCE(void f(int n, int y[n][n]) {                                                              \
    Li: for (int i = 0; i < n; i++) Lj: for (int j = i; j < n; j++) y[i][j] += 100 * i + j;        \
  })

// Its dependence has distance (1, -1).
#define WAVE                                                                                       \
  SOURCE(void f(int n, unsigned g[n][n]) {                                                         \
    Li: for (int i = 1; i < n; i++) Lj: for (int j = 0; j < n - 1; j++) g[i][j] = g[i - 1][j + 1] + 1; \
  })

#define SPARSE                                                                                     \
  SOURCE(void f(int n, const int ptr[n + 1], const int x[200], int y[n]) {                         \
    Li: for (int i = 0; i < n; i++) Lj: for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += x[j];    \
  })

// Jumps, bounds and extents from memory, a struct, flat rows and an outside function.
// bench: test n=9 count=30 lda=12 start=rows:count totals=zero
// ftc: --simplify
#include <string.h>

double frexp(double x, int *exponent);

struct totals {
  int rows;
  long cells[3];
};

static int first_above(int n, const double x[n], double level) {
  for (int i = 0; i < n; i++)
    if (x[i] > level)
      return i;
  return -1;
}

int control(int n, int count, int lda, const int start[n + 1], const double x[count], double y[n],
            double *restrict flat, struct totals *restrict totals) {
  double copy[count];
  memcpy(copy, x, count * sizeof *x);
  for (int i = 0; i < n; i++) {
    int first = start[i], length = start[i + 1] - first;
    double running[length + 1];
    running[0] = 0;
    for (int p = 0; p < length; p++)
      running[p + 1] = running[p] + copy[first + p];
    y[i] = running[length / 2];
    totals->cells[i % 3] += length;
  }
  for (int i = n - 1; i >= 0; i--) {
    double seen[i + 1];
    int k = 0;
    while (k <= i) {
      seen[k] = x[k];
      if (x[k++] < 0)
        continue;
      if (x[k] > 1.5)
        break;
      y[i] += seen[k - 1];
    }
    y[0] += y[i] * frexp(x[i], &k);
    y[i] += k;
    totals->rows++;
  }
  for (int i = 0; i < n; i++) {
    int k = 0;
    do {
      if (++k > 1 && i > 2) {
        if (x[i + k] > 0)
          break;
        y[i] += x[k];
      }
    } while (k < 3);
  }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      flat[i * lda + j] += y[i] * x[j];
  if (y[1] > 1000)
    return -2;
  return first_above(n, y, 1);
}

#include "measure/stopwatch.h"
#include "support/clock.h"

#include <math.h>
#include <stdlib.h>

static double cost_of_reading_the_clock(void) {
  double least = INFINITY;
  for (int k = 0; k < 32; k++) {
    double start = clock_seconds();
    least = fmin(least, clock_seconds() - start);
  }
  return least;
}

double time_calls(Timed timed, int64_t calls) {
  int64_t stretches = timed.restore ? calls : 1;
  double total = 0, overhead = cost_of_reading_the_clock();
  bool works = true;
  for (int64_t k = 0; k < stretches && works; k++) {
    if (timed.restore)
      timed.restore(timed.data);
    double start = clock_seconds();
    for (int64_t i = 0; i < calls / stretches && works; i++)
      works = timed.call(timed.data);
    total += fmax(clock_seconds() - start - overhead, 1e-9);
  }
  return total / (double)calls;
}

static int by_value(const void *x, const void *y) {
  return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

double quantile(double *values, int count, double fraction) {
  qsort(values, count, sizeof *values, by_value);
  double position = fraction * (count - 1), below = values[(int)position];
  return below + (position - floor(position)) * (values[(int)ceil(position)] - below);
}

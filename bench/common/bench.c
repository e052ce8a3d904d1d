#include "common/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_PAIRS = 101 };

double bench_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int by_value(const void *x, const void *y) {
  return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

double bench_median(double *values, int count) {
  qsort(values, count, sizeof *values, by_value);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double bench_sample(Job job, double duration) {
  double start = bench_now();
  job.run(job.data);
  double elapsed = bench_now() - start;
  if (elapsed > 10 * duration)
    return elapsed;
  long runs = 0;
  start = bench_now();
  do {
    for (long batch = runs / 4 + 1; batch > 0; batch--, runs++)
      job.run(job.data);
  } while ((elapsed = bench_now() - start) < duration);
  return elapsed / (double)runs;
}

Comparison bench_pairs(double (*sample)(void *data, bool ours), void *data, int pairs) {
  double ours[MOST_PAIRS], peer[MOST_PAIRS], ratios[MOST_PAIRS];
  bench_require(pairs >= 1 && pairs <= MOST_PAIRS, "a comparison takes from 1 to 101 pairs");
  for (int i = 0; i < pairs; i++) {
    bool ours_first = i % 2;
    double first = sample(data, ours_first), second = sample(data, !ours_first);
    ours[i] = ours_first ? first : second;
    peer[i] = ours_first ? second : first;
    ratios[i] = peer[i] / ours[i];
  }
  return (Comparison){bench_median(ours, pairs), bench_median(peer, pairs),
                      bench_median(ratios, pairs)};
}

typedef struct {
  Job ours, peer;
  double duration;
} Jobs;

static double sample_job(void *data, bool ours) {
  const Jobs *jobs = data;
  return bench_sample(ours ? jobs->ours : jobs->peer, jobs->duration);
}

Comparison bench_compare(Job ours, Job peer, int pairs, double duration) {
  return bench_pairs(sample_job, &(Jobs){ours, peer, duration}, pairs);
}

float *bench_floats(size_t count, unsigned seed) {
  float *values = aligned_alloc(64, (count * sizeof *values / 64 + 1) * 64);
  bench_require(values, "out of memory");
  for (size_t i = 0; i < count; i++) {
    seed = seed * 1664525U + 1013904223U;
    values[i] = (float)(seed >> 8) * 0x1p-23F - 1;
  }
  return values;
}

void bench_require(bool condition, const char *message) {
  if (!condition) {
    fprintf(stderr, "error: %s\n", message);
    exit(1);
  }
}

const char *bench_verdict(bool met) {
  return met ? "ok" : "MISSED";
}

static void put_in_file(void *file, const char *text) {
  fputs(text, file);
}

Svg bench_picture(const char *path) {
  FILE *file = fopen(path, "w");
  bench_require(file, path);
  return (Svg){put_in_file, file};
}

void bench_save_picture(Svg *svg, const char *path) {
  svg_end(svg);
  bench_require(!ferror(svg->out) && fclose(svg->out) == 0, path);
}

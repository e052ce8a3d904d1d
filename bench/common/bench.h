// What the benchmarks share. A machine's speed wanders, so two things are only ever compared by
// the median of ratios between samples that were taken next to each other.
#pragma once

#include "src/support/svg.h"

#include <ft/ft.h>

extern const char bench_source_dir[];
extern const char bench_build_dir[];

double bench_now(void);                         // seconds
double bench_median(double *values, int count); // sorts them

typedef struct {
  void (*run)(void *data);
  void *data;
} Job;

// Seconds for one run: the mean of as many as take `duration`, after one to warm up if they are
// short.
double bench_sample(Job job, double duration);

typedef struct {
  double ours, peer; // median seconds
  double speedup;    // the median of peer / ours
} Comparison;

// `sample` returns the seconds that our side, or else the peer, takes once.
Comparison bench_pairs(double (*sample)(void *data, bool ours), void *data, int pairs);
Comparison bench_compare(Job ours, Job peer, int pairs, double duration);

// Floats in [-1, 1), aligned to 64 bytes, for free().
float *bench_floats(size_t count, unsigned seed);
// Ends the program with a message unless the condition holds.
void bench_require(bool condition, const char *message);
// "ok" or "MISSED", for a figure with a target. A miss is reported, and is not a failure.
const char *bench_verdict(bool met);

// A picture that is drawn into a new file, and its end.
Svg bench_picture(const char *path);
void bench_save_picture(Svg *svg, const char *path);

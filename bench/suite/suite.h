// The parts of the suite's runner.
#pragma once

#include "suite/case.h"

#include <ffi.h>

enum { GCC, CLANG, POLLY, POLLY_THREADS, BASELINES };
extern const char *const baseline_names[BASELINES];

// The case's file, as one of the C compilers makes it.
typedef struct {
  Case *c;
  void (*entry)(void); // null if the compiler failed or took over a minute
  ffi_cif signature;
  ffi_type *types[MAX_ARGS];
} Baseline;

void baseline_open(Baseline *baseline, Case *c, int which);
void baseline_run(void *data);
// The C compilers keep local arrays on the stack, however large. Returns an exit status.
int baseline_with_large_stack(void *(*run)(void *), void *data);

// The least seconds in which all cores could do the case's arithmetic and move its arrays once, by
// the peak rate and the bandwidth at its size as measured now.
double roofline_seconds(Case *c, const ft_work *work);
// The least seconds in which all cores read so many bytes.
double roofline_read_seconds(ft_context *ctx, double bytes);

typedef struct {
  char name[64], group[32], sizes[256];
  double seconds, compile_seconds, flops, roofline_share;
  // Medians of the baseline's time over ours; 0 if it was not run.
  double speedups[BASELINES];
  double one_thread_speedup; // over gcc
} Result;

void report_heading(void);
void report_row(const Result *result);
// Prints the means, and writes STEM.json and STEM.svg.
void report_summary(const Result *results, int count, const char *stem);

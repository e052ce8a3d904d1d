// A kernel of the suite with its arguments. Each file in kernels/ and unseen/ has a line such as
//
//     // bench: irregular n=1000 count=9000 start=rows:count column=below:n
//
// which gives its group, its sizes, and the arrays that need more than random numbers: `below:N`
// for subscripts, `rows:N` for the row starts of N entries, `dominant` for a well-conditioned
// symmetric matrix, and `[N]` for the length of a bare pointer.
#pragma once

#include "common/bench.h"

enum { MAX_CASES = 128, MAX_ARGS = 32 };

typedef struct {
  char path[512], name[64], group[32];
  char settings[512]; // the rest of the line
  char sizes[256];    // those of them that are sizes, as hints
  double scale;
  int cap, cap_step; // or 0
  ft_context *ctx;
  ft_program *program;
  ft_call *call;
  int count;
  ft_value args[MAX_ARGS];
  size_t bytes[MAX_ARGS];  // of each array
  void *initial[MAX_ARGS]; // a copy of each array that is written
} Case;

// The paths of the suite's files, in order, whose name or group is among the words; with no words,
// all of them. Returns how many.
int case_paths(const char *const *words, int word_count, char paths[][512]);
void case_open(Case *c, const char *path);
// With each size of 32 or more multiplied by `scale`.
void case_open_scaled(Case *c, const char *path, double scale);
// With the sizes above `cap` replaced by `cap + step`, `cap + 2 * step` and so on. The hints stay.
void case_open_capped(Case *c, const char *path, int cap, int step);
void case_close(Case *c);

// Puts back the arrays that the kernel both reads and writes; with `all`, every one that it writes.
void case_restore(Case *c, bool all);
// The mean seconds of as many runs as fill `duration`, each on restored arguments.
double case_sample(Case *c, Job job, double duration);
// The seconds of a call of a kernel compiled from the case, likewise.
double case_sample_kernel(Case *c, ft_kernel *kernel, double duration);
// Schedules automatically for so many threads, 0 meaning every core, and compiles.
ft_kernel *case_compile(Case *c, int threads);

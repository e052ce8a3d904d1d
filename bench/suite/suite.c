// auto_schedule against C compilers, on kernels written as the obvious loops.
//
//     suite [--gcc | --alone] [--no-hints] [--log] [KERNEL | GROUP]...
//
// --gcc leaves out the other baselines and the run on one thread, --alone leaves out gcc and the
// check too, --no-hints keeps the sizes from the auto-scheduler, and --log prints each schedule.
#include "suite/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 7, LONG_ROUNDS = 3 };
static const double sample_seconds = 0.02;

typedef struct {
  int baselines; // how many of them to run
  bool log, guesses;
} Settings;

static bool matches_outputs(Case *c, void *const *expected, const ft_work *work) {
  bool same = true;
  for (int i = 0; i < c->count; i++) {
    ft_type type = ft_program_param_type(c->program, i);
    size_t count = expected[i] ? c->bytes[i] / ft_type_size(type) : 0;
    same &= !count ||
            ft_compare(type, expected[i], c->args[i].p, count,
                       &(ft_compare_options){.length = (int64_t)(work->float_ops / (double)count)},
                       NULL);
  }
  return same;
}

// Agreeing with gcc is enough. Where its fast maths rounds too differently, the strict loops
// decide.
static void check(Case *c, Baseline *gcc, ft_kernel *const *kernels, const ft_work *work) {
  void *expected[MAX_ARGS] = {0};
  case_restore(c, true);
  baseline_run(gcc);
  for (int i = 0; i < c->count; i++)
    if (c->initial[i])
      expected[i] = memcpy(malloc(c->bytes[i]), c->args[i].p, c->bytes[i]);
  for (; *kernels; kernels++) {
    case_restore(c, true);
    bool same =
        ft_kernel_call(*kernels, c->args, NULL) == FT_OK && matches_outputs(c, expected, work);
    case_restore(c, true);
    bench_require(same || ft_call_verify(c->call, *kernels, NULL) == FT_OK,
                  ft_error_message(ft_call_context(c->call)));
  }
  for (int i = 0; i < c->count; i++)
    free(expected[i]);
}

// Every round times each contestant once. A baseline that takes seconds is timed only in the first.
static void race(Case *c, ft_kernel *const *kernels, Baseline *baselines, Result *result) {
  double ours[ROUNDS], single[ROUNDS], ratios[BASELINES][ROUNDS], seconds[BASELINES] = {0};
  int rounds = ROUNDS;
  for (int round = 0; round < rounds; round++) {
    ours[round] = case_sample_kernel(c, kernels[0], sample_seconds);
    for (int b = 0; b < BASELINES; b++) {
      if (baselines[b].entry && seconds[b] < 1)
        seconds[b] = case_sample(c, (Job){baseline_run, &baselines[b]}, sample_seconds);
      ratios[b][round] = seconds[b] / ours[round];
      rounds = seconds[b] > 0.1 ? LONG_ROUNDS : rounds;
    }
    single[round] =
        kernels[1] ? seconds[GCC] / case_sample_kernel(c, kernels[1], sample_seconds) : 0;
  }
  result->seconds = bench_median(ours, rounds);
  result->one_thread_speedup = bench_median(single, rounds);
  for (int b = 0; b < BASELINES; b++)
    result->speedups[b] = bench_median(ratios[b], rounds);
}

static Result measure(const char *path, Settings settings) {
  Case c;
  case_open(&c, path);
  Result result = {0};
  memcpy(result.name, c.name, sizeof c.name);
  memcpy(result.group, c.group, sizeof c.group);
  memcpy(result.sizes, c.sizes, sizeof c.sizes);
  if (settings.guesses)
    *c.sizes = 0;
  ft_work work;
  bench_require(ft_call_count(c.call, &work) == FT_OK, ft_error_message(ft_call_context(c.call)));
  result.flops = work.float_ops;

  double start = bench_now();
  ft_kernel *kernels[3] = {case_compile(&c, 0)};
  result.compile_seconds = bench_now() - start;
  if (settings.log)
    printf("%s", ft_kernel_log(kernels[0]));
  kernels[1] = settings.baselines > 1 ? case_compile(&c, 1) : NULL;
  Baseline baselines[BASELINES] = {0};
  for (int b = 0; b < settings.baselines; b++)
    baseline_open(&baselines[b], &c, b);
  if (settings.baselines) {
    bench_require(baselines[GCC].entry, "gcc could not build the kernel");
    check(&c, &baselines[GCC], kernels, &work);
  }
  race(&c, kernels, baselines, &result);
  if (settings.baselines > 1)
    result.roofline_share = roofline_seconds(&c, &work) / result.seconds;
  case_close(&c);
  return result;
}

static void *run_suite(void *words) {
  char **argv = words;
  int argc = 0;
  while (argv[argc])
    argc++;
  Settings settings = {BASELINES};
  int first = 1;
  for (; first < argc && argv[first][0] == '-'; first++) {
    if (strcmp(argv[first], "--log") == 0)
      settings.log = true;
    else if (strcmp(argv[first], "--no-hints") == 0)
      settings.guesses = true;
    else if (strcmp(argv[first], "--gcc") == 0 || strcmp(argv[first], "--alone") == 0)
      settings.baselines = argv[first][2] == 'g';
    else
      bench_require(false,
                    "usage: suite [--gcc | --alone] [--no-hints] [--log] [KERNEL | GROUP]...");
  }
  static char paths[MAX_CASES][512];
  static Result results[MAX_CASES];
  int count = case_paths((const char *const *)argv + first, argc - first, paths);
  bench_require(count, "no kernel or group has that name");
  report_heading();
  for (int i = 0; i < count; i++) {
    results[i] = measure(paths[i], settings);
    report_row(&results[i]);
  }
  char stem[600];
  snprintf(stem, sizeof stem, "%s/bench/suite", bench_build_dir);
  report_summary(results, count, stem);
  return NULL;
}

int main(int argc, char **argv) {
  (void)argc;
  return baseline_with_large_stack(run_suite, argv);
}

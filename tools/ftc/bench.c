// ftc bench: the scheduled kernel, verified and then timed beside what a C compiler makes of it.
#include "ftc.h"

#include <inttypes.h>

// From the OpenMP runtime that runs the kernels.
int omp_get_max_threads(void);

enum { SCHEDULED, BASELINE, CONTENDERS };
enum { MOST_LOOPS = 256 };

static const char *const contender_names[] = {"scheduled", "baseline"};

typedef struct {
  ft_program *program;
  ft_call *call;
  ft_options options;
  ft_kernel *kernels[CONTENDERS];
  int count; // of those
  ft_agreement agreement;
  ft_work work;
  ft_timing timings[CONTENDERS];
  ft_loop_time loops[MOST_LOOPS];
  int loop_count;
} Bench;

const char *seconds_text(double seconds) {
  static const char *const units[] = {"s", "ms", "us", "ns"};
  int unit = 0;
  for (; unit < 3 && seconds < 0.9995; unit++)
    seconds *= 1000;
  return formatted("%.*f %s", seconds < 9.995 ? 2 : seconds < 99.95 ? 1 : 0, seconds, units[unit]);
}

static const char *baseline_text(const Bench *b) {
  const char *cpu = b->options.cpu;
  return formatted("the unscheduled loops, compiled by LLVM at -O3 with its vectorizers for %s, "
                   "without fast-math, and with threads where the source has OpenMP pragmas",
                   cpu ? cpu : "this CPU");
}

static double giga_per_second(double amount, const ft_timing *timing) {
  return 1e-9 * amount / timing->median;
}

static double bytes_moved(const Bench *b) {
  return b->work.bytes_read + b->work.bytes_written;
}

static double speedup(const Bench *b) {
  return b->timings[BASELINE].median / b->timings[SCHEDULED].median;
}

static const ft_match *loop_match(const Bench *b, int k) {
  return ft_program_find(ft_kernel_program(b->kernels[SCHEDULED]),
                         formatted("#%d", b->loops[k].id));
}

static void print_loops(const Bench *b) {
  printf("\n%10s %6s %10s  loop\n", "time", "share", "entries");
  for (int k = 0; k < b->loop_count; k++) {
    const ft_loop_time *loop = &b->loops[k];
    const ft_match *match = loop_match(b, k);
    printf("%10s %5.1f%% %10" PRId64 "  %*s%s (line %d)\n", seconds_text(loop->seconds),
           100 * loop->share, loop->entries, 2 * loop->depth, "", ft_match_selector(match),
           ft_match_place(match).line);
  }
}

static void print_report(const Bench *b) {
  bool counts_floats = b->work.float_ops > 0;
  double operations = counts_floats ? b->work.float_ops : b->work.integer_ops;
  int threads = omp_get_max_threads();
  if (b->options.device)
    printf("The scheduled kernel runs on the GPU, with its arrays already there.\n");
  printf("%s, with up to %d thread%s\n", call_text(b->program, b->call), threads,
         threads == 1 ? "" : "s");
  printf("%sverified: %s\n\n",
         verified_nothing(b->agreement) ? "not "
         : b->agreement.unverified      ? "partly "
                                        : "",
         agreement_text(b->agreement));
  printf("%-9s %10s %7s %9s %9s %8s\n", "", "median", "spread", counts_floats ? "GFLOP/s" : "GOP/s",
         "GB/s", "samples");
  for (int k = 0; k < b->count; k++) {
    const ft_timing *t = &b->timings[k];
    printf("%-9s %10s %6.1f%% %9.2f %9.2f %8d\n", contender_names[k], seconds_text(t->median),
           100 * t->spread, giga_per_second(operations, t), giga_per_second(bytes_moved(b), t),
           t->samples);
  }
  if (b->count > BASELINE)
    printf("\nspeed-up: %.2fx\nThe baseline is %s.\n", speedup(b), baseline_text(b));
  if (b->timings[SCHEDULED].used_fallback)
    printf("\nA test at the kernel's entry failed, so \"scheduled\" is the time of its plain "
           "loops.\n");
  if (b->loop_count)
    print_loops(b);
}

static json_t *timing_json(const Bench *b, const ft_timing *t) {
  return json_pack("{sf sf sf sf si sI sf sf}", "median_seconds", t->median, "fastest_seconds",
                   t->fastest, "slowest_seconds", t->slowest, "spread", t->spread, "samples",
                   t->samples, "calls_per_sample", (json_int_t)t->calls_per_sample, "gflops",
                   giga_per_second(b->work.float_ops, t), "gbytes_per_second",
                   giga_per_second(bytes_moved(b), t));
}

static json_t *loops_json(const Bench *b) {
  json_t *loops = json_array();
  for (int k = 0; k < b->loop_count; k++) {
    const ft_loop_time *loop = &b->loops[k];
    const ft_match *match = loop_match(b, k);
    json_array_append_new(loops, json_pack("{so si si sI sf so}", "selector",
                                           json_text(ft_match_selector(match)), "line",
                                           ft_match_place(match).line, "depth", loop->depth,
                                           "entries", (json_int_t)loop->entries, "seconds",
                                           loop->seconds, "share", json_number(loop->share)));
  }
  return loops;
}

static json_t *report_json(const Bench *b) {
  json_t *report = agreement_json(b->program, b->call, b->agreement);
  json_object_update_new(report, json_pack("{si sf sf sf sf}", "threads", omp_get_max_threads(),
                                           "float_ops", b->work.float_ops, "integer_ops",
                                           b->work.integer_ops, "bytes_read", b->work.bytes_read,
                                           "bytes_written", b->work.bytes_written));
  for (int k = 0; k < b->count; k++)
    json_object_set_new(report, contender_names[k], timing_json(b, &b->timings[k]));
  if (b->count > BASELINE) {
    json_object_set_new(json_object_get(report, "baseline"), "method", json_text(baseline_text(b)));
    json_object_set_new(report, "speedup", json_number(speedup(b)));
  }
  if (b->loop_count)
    json_object_set_new(report, "loops", loops_json(b));
  return report;
}

static void show_timing(void *user, double fraction) {
  (void)user;
  show_progress("timing: %.0f%%", 100 * fraction);
}

static int bench(Invocation *in) {
  ft_timing_options timing = {option_number(in, "--seconds", 0), show_timing};
  Bench b = {load_program(in), .count = has_option(in, "--no-baseline") ? 1 : CONTENDERS};
  b.options = compile_options(in);
  b.kernels[SCHEDULED] = compile_kernel(in, b.program, b.options);
  b.call = complete_call(in, false);
  b.agreement = verify_kernel(in, b.program, b.call, b.kernels[SCHEDULED]);
  ft_options plain = {.effort = FT_EFFORT_BASELINE, .fp = b.options.fp, .cpu = b.options.cpu};
  if (b.count > BASELINE)
    b.kernels[BASELINE] = compile_kernel(in, b.program, plain);
  show_timing(NULL, 0);
  if (ft_call_count(b.call, &b.work) ||
      ft_call_time(b.call, b.kernels, b.count, &timing, b.timings))
    give_up_with(ft_call_context(b.call));
  if (has_option(in, "--loops")) {
    show_progress("timing each loop");
    b.loop_count = ft_call_profile(b.call, b.kernels[SCHEDULED], &b.options, b.loops, MOST_LOOPS);
    if (b.loop_count < 0)
      give_up_with(ft_call_context(b.call));
    b.loop_count = b.loop_count < MOST_LOOPS ? b.loop_count : MOST_LOOPS;
  }
  clear_progress();
  if (has_option(in, "--json"))
    print_json(report_json(&b));
  else
    print_report(&b);
  return EXIT_DONE;
}

Command bench_command = {
    .name = "bench",
    .summary = "verify the scheduled kernel, then time it beside the unscheduled one",
    .operands = {"FILE.c"},
    .description =
        "Verifies the scheduled kernel, then times it in turns with a baseline: the\n"
        "unscheduled loops under LLVM's -O3, with threads where the source has OpenMP\n"
        "pragmas. Operations and bytes are counted from the source. An array that is both\n"
        "read and written is restored before each call. OMP_NUM_THREADS sets the threads.",
    .options = {OPTIONS({"--seconds", 0, "S", "to spend timing each kernel; 0.5 by default"},
                        {"--loops", 0, NULL, "also give the time of each loop"},
                        {"--no-baseline", 0, NULL, "time the scheduled kernel alone"}),
                argument_options, source_options, schedule_options, json_option},
    .run = bench};

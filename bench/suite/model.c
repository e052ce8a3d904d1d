// The cost model against measurement, over varied schedules of each kernel.
//
//     model [--threads N] [--each N] [--svg FILE] [--times FILE] [--log] [KERNEL | GROUP |
//     FILE.c]...
//
// Kernels that do much work are made smaller, so that their worst schedules end soon. --times keeps
// the measurements in a file, so that a change to the model can be judged without timing again.
// On one thread the clock is that thread's own, which other programs hardly disturb.
#include "suite/variety.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_EACH = 64, MOST_SCHEDULES = MAX_CASES * MOST_EACH, TRIES_EACH = 3, MOST_RUNS = 50 };
static const double most_accessed_bytes = 5e8, sample_seconds = 0.02, hopeless_seconds = 1;
static const double target_within = 0.85, target_correlation = 0.8;

typedef struct {
  int threads, each;
  bool log;
  const char *svg, *times;
} Settings;

typedef struct {
  double modelled, measured;
  unsigned long long key;
  char name[80];
} Timed;

static unsigned long long hash_text(unsigned long long hash, const char *text) {
  for (; *text; text++)
    hash = (hash ^ (unsigned char)*text) * 1099511628211U;
  return hash;
}

static double accessed_bytes(const Case *c) {
  ft_dataflow *flow = ft_dataflow_new(c->program, NULL);
  const ft_traffic *const *loops = ft_dataflow_traffic(flow, c->args, NULL);
  double bytes = loops ? loops[0]->accessed_bytes : 0;
  ft_dataflow_free(flow);
  return bytes;
}

static void open_small(Case *c, const char *path) {
  case_open(c, path);
  while (accessed_bytes(c) > most_accessed_bytes && c->scale > 0.15) {
    double scale = c->scale * 0.75;
    case_close(c);
    case_open_scaled(c, path, scale);
  }
}

static double now(int threads) {
  struct timespec t;
  clock_gettime(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

// A thread's own clock is read by a system call, which takes as long as the shortest kernels.
static double clock_overhead(int threads) {
  double least = INFINITY;
  for (int run = 0; run < MOST_RUNS; run++) {
    double start = now(threads);
    least = fmin(least, now(threads) - start);
  }
  return least;
}

// The best of a few runs.
static double measure(Case *c, ft_schedule *s, int threads) {
  ft_program *program = ft_schedule_program(s);
  ft_kernel *kernel = ft_compile(program, &(ft_options){.threads = threads});
  bench_require(kernel, ft_error_message(c->ctx));
  double best = INFINITY, total = 0;
  for (int run = 0; run < MOST_RUNS && total < sample_seconds * (run < 3 ? 3 : 1); run++) {
    case_restore(c, false);
    double start = now(threads);
    bench_require(ft_kernel_call(kernel, c->args, NULL) == FT_OK, "a call failed");
    double seconds = now(threads) - start;
    best = fmin(best, seconds);
    total += seconds;
  }
  ft_kernel_free(kernel);
  ft_program_free(program);
  return fmax(best - clock_overhead(threads), 1e-9);
}

// From the file of times if it is there; otherwise it is added to it.
static double recall_or_measure(Case *c, ft_schedule *s, const Settings *settings,
                                unsigned long long key) {
  FILE *file = settings->times ? fopen(settings->times, "a+") : NULL;
  double seconds = 0;
  char line[64], *rest;
  while (file && !seconds && fgets(line, sizeof line, file))
    seconds = strtoull(line, &rest, 16) == key ? strtod(rest, NULL) : 0;
  if (!seconds) {
    seconds = measure(c, s, settings->threads);
    if (file)
      fprintf(file, "%llx %g\n", key, seconds);
  }
  if (file)
    fclose(file);
  return seconds;
}

// Returns how many different schedules it has found.
static int time_schedules(Case *c, const Settings *settings, Timed *out) {
  int count = 0;
  for (int number = 0; count < settings->each && number < TRIES_EACH * settings->each; number++) {
    ft_schedule *s = varied_schedule(c, number, settings->threads);
    Timed t = {.key = hash_text(hash_text(settings->threads, c->sizes), ft_schedule_text(s))};
    ft_estimate estimate;
    bench_require(ft_schedule_estimate(s, &(ft_auto_options){c->sizes, settings->threads},
                                       &estimate) == FT_OK,
                  ft_error_message(c->ctx));
    bool is_wanted = estimate.seconds < hopeless_seconds;
    for (int i = 0; i < count; i++)
      is_wanted &= out[i].key != t.key;
    if (is_wanted) {
      t.modelled = estimate.seconds;
      t.measured = recall_or_measure(c, s, settings, t.key);
      snprintf(t.name, sizeof t.name, "%s %d", c->name, number);
      out[count++] = t;
    }
    if (is_wanted && settings->log)
      fprintf(stderr, "== %s: modelled %.3g ms, measured %.3g ms, at %s\n%s", t.name,
              1e3 * t.modelled, 1e3 * t.measured, c->sizes, ft_schedule_log(s));
    ft_schedule_free(s);
  }
  return count;
}

// Equal times share their ranks.
static double rank_of(const Timed *all, int count, int i, bool measured) {
  double rank = 0, own = measured ? all[i].measured : all[i].modelled;
  for (int k = 0; k < count; k++) {
    double other = measured ? all[k].measured : all[k].modelled;
    rank += other < own ? 1 : other == own ? 0.5 : 0;
  }
  return rank - count / 2.0;
}

// Spearman's.
static double rank_correlation(const Timed *all, int count) {
  double xy = 0, xx = 0, yy = 0;
  for (int i = 0; i < count; i++) {
    double x = rank_of(all, count, i, false), y = rank_of(all, count, i, true);
    xy += x * y;
    xx += x * x;
    yy += y * y;
  }
  return xx * yy > 0 ? xy / sqrt(xx * yy) : 0;
}

static bool is_within_two(Timed t) {
  return t.modelled <= 2 * t.measured && t.measured <= 2 * t.modelled;
}

static int count_within_two(const Timed *all, int count) {
  int within = 0;
  for (int i = 0; i < count; i++)
    within += is_within_two(all[i]);
  return within;
}

static void plot(const Timed *all, int count, const char *path) {
  Svg svg = bench_picture(path);
  svg_begin(&svg, 780, 620, "Modelled against measured time");
  svg.x = (SvgAxis){.from = 85, .to = 600, .title = "measured, ms", .log_base = 10};
  for (int i = 0; i < count; i++) {
    svg_include(&svg.x, 1e3 * all[i].measured);
    svg_include(&svg.x, 1e3 * all[i].modelled);
  }
  svg.y = (SvgAxis){svg.x.low, svg.x.high, 565, 50, "modelled, ms", 10};
  svg_axes(&svg);
  SvgPen exact = {"#555555"}, bound = {"#555555", .is_dashed = true};
  SvgPen near = {.fill = "#3b6ea5"}, far = {.fill = "#c4572f"};
  double low = svg.x.low, high = svg.x.high;
  svg_line(&svg, svg.x.from, svg.y.from, svg.x.to, svg.y.to, exact);
  svg_line(&svg, svg_at(&svg.x, 2 * low), svg.y.from, svg.x.to, svg_at(&svg.y, high / 2), bound);
  svg_line(&svg, svg.x.from, svg_at(&svg.y, 2 * low), svg_at(&svg.x, high / 2), svg.y.to, bound);
  for (int i = 0; i < count; i++) {
    svg_begin_tip(&svg, all[i].name);
    svg_dot(&svg, svg_at(&svg.x, 1e3 * all[i].measured), svg_at(&svg.y, 1e3 * all[i].modelled), 2,
            is_within_two(all[i]) ? near : far);
    svg_end_tip(&svg);
  }
  svg.legend_x = 615;
  svg.legend_y = 60;
  svg_legend(&svg, SVG_DOT, near, "a schedule");
  svg_legend(&svg, SVG_DOT, far, "one that is far off");
  svg_legend(&svg, SVG_LINE, exact, "equal times");
  svg_legend(&svg, SVG_LINE, bound, "a factor of 2");
  bench_save_picture(&svg, path);
}

// Returns how many paths there are.
static int read_arguments(int argc, char **argv, Settings *settings, char paths[][512]) {
  const char *words[MAX_CASES], *files[MAX_CASES];
  int word_count = 0, file_count = 0;
  for (int i = 1; i < argc && i < MAX_CASES; i++) {
    bool has_value = i + 1 < argc;
    if (!strcmp(argv[i], "--threads") && has_value)
      settings->threads = (int)strtol(argv[++i], NULL, 10);
    else if (!strcmp(argv[i], "--each") && has_value)
      settings->each = (int)strtol(argv[++i], NULL, 10);
    else if (!strcmp(argv[i], "--svg") && has_value)
      settings->svg = argv[++i];
    else if (!strcmp(argv[i], "--times") && has_value)
      settings->times = argv[++i];
    else if (!strcmp(argv[i], "--log"))
      settings->log = true;
    else if (strstr(argv[i], ".c"))
      files[file_count++] = argv[i];
    else
      words[word_count++] = argv[i];
  }
  bench_require(settings->threads > 0 && settings->each > 1 && settings->each <= MOST_EACH,
                "--threads must be positive, and --each from 2 to 64");
  int count = word_count || !file_count ? case_paths(words, word_count, paths) : 0;
  for (int i = 0; i < file_count && count < MAX_CASES; i++)
    snprintf(paths[count++], sizeof *paths, "%s", files[i]);
  bench_require(count, "no kernel has such a name");
  return count;
}

int main(int argc, char **argv) {
  static char paths[MAX_CASES][512];
  static Timed all[MOST_SCHEDULES];
  char svg[512];
  snprintf(svg, sizeof svg, "%s/model.svg", bench_build_dir);
  Settings settings = {.threads = 1, .each = 13, .svg = svg};
  int kernels = read_arguments(argc, argv, &settings, paths), total = 0;
  double correlations[MAX_CASES];
  printf("%-18s %9s %9s %17s %12s\n", "kernel", "schedules", "within 2x", "modelled/measured",
         "correlation");
  for (int k = 0; k < kernels; k++) {
    Case c;
    open_small(&c, paths[k]);
    Timed *own = all + total;
    int count = time_schedules(&c, &settings, own);
    double ratios[MOST_EACH] = {0};
    for (int i = 0; i < count; i++)
      ratios[i] = own[i].modelled / own[i].measured;
    correlations[k] = rank_correlation(own, count);
    printf("%-18s %9d %9d %17.2f %12.2f\n", c.name, count, count_within_two(own, count),
           bench_median(ratios, count ? count : 1), correlations[k]);
    fflush(stdout);
    total += count;
    case_close(&c);
  }
  double within = (double)count_within_two(all, total) / total;
  double correlation = bench_median(correlations, kernels);
  printf("%d schedules, %.0f%% within a factor of 2: %s\n", total, 100 * within,
         bench_verdict(within >= target_within));
  printf("median rank correlation %.2f: %s\n", correlation,
         bench_verdict(correlation >= target_correlation));
  plot(all, total, settings.svg);
  return 0;
}

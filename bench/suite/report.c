// The suite's results as a table, as JSON and as a chart.
#include "suite/suite.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
  const char *name, *colour;
} groups[] = {{"dense", "#3b6ea5"},
              {"network", "#c4572f"},
              {"stencil", "#3f8f5a"},
              {"irregular", "#8a5aa8"},
              {"unseen", "#7a7a7a"}};
enum { GROUPS = sizeof groups / sizeof *groups };

static double over_gcc(const Result *r) {
  return r->speedups[GCC];
}

static double on_one_thread(const Result *r) {
  return r->one_thread_speedup;
}

static double over_best(const Result *r) {
  double least = r->speedups[GCC];
  for (int b = 0; b < BASELINES; b++)
    least = r->speedups[b] ? fmin(least, r->speedups[b]) : least;
  return least;
}

void report_heading(void) {
  printf("%-14s %-9s %9s %8s %8s %8s", "kernel", "group", "ms", "GFLOP/s", "roofline", "compile");
  for (int b = 0; b < BASELINES; b++)
    printf(" %9s", baseline_names[b]);
  printf(" %12s\n", "gcc, 1 thread");
}

static void print_speedup(double speedup) {
  if (speedup)
    printf(" %8.2fx", speedup);
  else
    printf(" %9s", "-");
}

void report_row(const Result *r) {
  printf("%-14s %-9s %9.3f %8.1f %7.0f%% %7.2fs", r->name, r->group, r->seconds * 1e3,
         r->flops / r->seconds / 1e9, 100 * r->roofline_share, r->compile_seconds);
  for (int b = 0; b < BASELINES; b++)
    print_speedup(r->speedups[b]);
  print_speedup(r->one_thread_speedup);
  printf("\n");
  fflush(stdout);
}

// Of one group; with null, of all but the unseen kernels.
static double geometric_mean(const Result *results, int count, const char *group,
                             double (*figure)(const Result *)) {
  double sum = 0;
  int members = 0;
  for (const Result *r = results; r < results + count; r++) {
    if ((group ? strcmp(r->group, group) == 0 : strcmp(r->group, "unseen") != 0) && figure(r)) {
      sum += log(figure(r));
      members++;
    }
  }
  return members ? exp(sum / members) : 0;
}

static void write_json(const Result *results, int count, const char *path) {
  json_t *kernels = json_array();
  for (const Result *r = results; r < results + count; r++) {
    json_t *speedups = json_object();
    for (int b = 0; b < BASELINES; b++)
      json_object_set_new(speedups, baseline_names[b],
                          r->speedups[b] ? json_real(r->speedups[b]) : json_null());
    json_array_append_new(kernels,
                          json_pack("{ss ss ss sf sf sf sf so sf}", "name", r->name, "group",
                                    r->group, "sizes", r->sizes, "seconds", r->seconds,
                                    "compile_seconds", r->compile_seconds, "float_ops", r->flops,
                                    "roofline_share", r->roofline_share, "speedups", speedups,
                                    "one_thread_speedup_over_gcc", r->one_thread_speedup));
  }
  bench_require(json_dump_file(kernels, path, JSON_INDENT(1) | JSON_REAL_PRECISION(4)) == 0, path);
  json_decref(kernels);
}

enum { LEFT = 110, OCTAVE = 54, OCTAVES = 11, ROW = 16, TOP = 50 };

// The axis starts at one half.
static double x_of(double speedup) {
  return LEFT + OCTAVE * fmin(fmax(log2(speedup) + 1, 0), OCTAVES);
}

static void draw_bar(FILE *svg, const Result *r, const char *colour, int y) {
  double from = x_of(1), to = x_of(over_gcc(r));
  fprintf(svg, "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", LEFT - 6, y + 11, r->name);
  fprintf(svg, "<rect x='%.1f' y='%d' width='%.1f' height='12' fill='%s'/>\n", fmin(from, to),
          y + 1, fabs(to - from), colour);
  fprintf(svg, "<path d='M%.1f %dv14' stroke='black' stroke-width='2'/>\n", x_of(over_best(r)), y);
  fprintf(svg, "<text x='%.1f' y='%d'>%.1fx</text>\n", fmax(from, to) + 5, y + 11, over_gcc(r));
  fprintf(svg, "<text x='%d' y='%d' text-anchor='end'>%.0f%%</text>\n",
          LEFT + OCTAVE * OCTAVES + 80, y + 11, 100 * r->roofline_share);
}

static void write_chart(const Result *results, int count, const char *path) {
  FILE *svg = fopen(path, "w");
  bench_require(svg, path);
  int height = TOP + ROW * count + 8 * GROUPS + 10, width = LEFT + OCTAVE * OCTAVES + 90, y = TOP;
  fprintf(svg,
          "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
          "font-size='11'>\n"
          "<rect width='100%%' height='100%%' fill='white'/>\n"
          "<text x='%d' y='18' font-size='13'>Speed-up of auto_schedule over gcc (bar) and over "
          "the best baseline (tick)</text>\n"
          "<text x='%d' y='%d' text-anchor='end'>of roofline</text>\n",
          width, height, LEFT, width - 10, TOP - 8);
  for (int octave = 1; octave < OCTAVES; octave++)
    fprintf(
        svg,
        "<path d='M%d %dV%d' stroke='#ddd'/><text x='%d' y='%d' text-anchor='middle'>%dx</text>\n",
        LEFT + OCTAVE * octave, TOP - 4, height - 10, LEFT + OCTAVE * octave, TOP - 8,
        1 << (octave - 1));
  for (int g = 0; g < GROUPS; g++, y += 8) {
    for (const Result *r = results; r < results + count; r++) {
      if (strcmp(r->group, groups[g].name) == 0 && over_gcc(r)) {
        draw_bar(svg, r, groups[g].colour, y);
        y += ROW;
      }
    }
  }
  fprintf(svg, "</svg>\n");
  bench_require(fclose(svg) == 0, path);
}

void report_summary(const Result *results, int count, const char *stem) {
  printf("\n%-14s %9s %9s %9s\n", "geometric mean", "gcc", "best", "1 thread");
  for (int g = 0; g <= GROUPS; g++) {
    const char *group = g < GROUPS ? groups[g].name : NULL;
    if (!geometric_mean(results, count, group, over_gcc))
      continue;
    printf("%-14s", group ? group : "all but unseen");
    print_speedup(geometric_mean(results, count, group, over_gcc));
    print_speedup(geometric_mean(results, count, group, over_best));
    print_speedup(geometric_mean(results, count, group, on_one_thread));
    printf("\n");
  }
  double compiles[MAX_CASES];
  for (int i = 0; i < count; i++)
    compiles[i] = results[i].compile_seconds;
  double median = bench_median(compiles, count);
  printf("schedule and compile: median %.2f s, slowest %.2f s\n", median, compiles[count - 1]);
  char path[1024];
  snprintf(path, sizeof path, "%s.json", stem);
  write_json(results, count, path);
  snprintf(path, sizeof path, "%s.svg", stem);
  write_chart(results, count, path);
  printf("wrote %s.json and %s.svg\n", stem, stem);
}

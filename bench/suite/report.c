// The suite's results as a table, as JSON and as a chart.
#include "suite/suite.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name, *colour;
  bool is_apart; // from the mean of the whole suite
} groups[] = {{"dense", "#3b6ea5"},       {"network", "#c4572f"},      {"stencil", "#3f8f5a"},
              {"irregular", "#8a5aa8"},   {"unseen", "#7a7a7a", true}, {"idioms", "#b8902a", true},
              {"narrow", "#2a9d9a", true}};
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
  printf("%-17s %-9s %9s %8s %8s %8s", "kernel", "group", "ms", "GFLOP/s", "roofline", "compile");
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
  printf("%-17s %-9s %9.3f %8.1f %7.0f%% %7.2fs", r->name, r->group, r->seconds * 1e3,
         r->flops / r->seconds / 1e9, 100 * r->roofline_share, r->compile_seconds);
  for (int b = 0; b < BASELINES; b++)
    print_speedup(r->speedups[b]);
  print_speedup(r->one_thread_speedup);
  printf("\n");
  fflush(stdout);
}

static bool belongs(const Result *r, const char *group) {
  for (int g = 0; g < GROUPS && !group; g++)
    if (strcmp(r->group, groups[g].name) == 0)
      return !groups[g].is_apart;
  return group && strcmp(r->group, group) == 0;
}

// Of one group; with null, of all that do not stand apart.
static double geometric_mean(const Result *results, int count, const char *group,
                             double (*figure)(const Result *)) {
  double sum = 0;
  int members = 0;
  for (const Result *r = results; r < results + count; r++) {
    if (belongs(r, group) && figure(r)) {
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

enum { LEFT = 140, RIGHT = 700, SHARES = 790, WIDTH = 960, ROW = 16, TOP = 54, GROUP_GAP = 8 };
static const SvgPen best_pen = {"black", .width = 2};

static bool has_other_baselines(const Result *r) {
  for (int b = 0; b < BASELINES; b++)
    if (b != GCC && r->speedups[b])
      return true;
  return false;
}

static void draw_bar(Svg *svg, const Result *r, SvgPen pen, int y) {
  int one = svg_at(&svg->x, 1), end = svg_at(&svg->x, over_gcc(r));
  int best = svg_at(&svg->x, over_best(r));
  char figure[32];
  svg_text(svg, LEFT - 6, y + 11, SVG_RIGHT, r->name);
  svg_bar(svg, end < one ? end : one, y + 1, abs(end - one), 12, pen);
  if (has_other_baselines(r))
    svg_line(svg, best, y, best, y + 14, best_pen);
  snprintf(figure, sizeof figure, "%.1fx", over_gcc(r));
  svg_text(svg, (end < one ? one : end) + 5, y + 11, 0, figure);
  snprintf(figure, sizeof figure, "%.0f%%", 100 * r->roofline_share);
  if (r->roofline_share)
    svg_text(svg, SHARES, y + 11, SVG_RIGHT, figure);
}

static void write_chart(const Result *results, int count, const char *path) {
  int y = TOP, bottom = TOP + ROW * count + GROUP_GAP * GROUPS;
  Svg svg = bench_picture(path);
  svg.x = (SvgAxis){0.5, 1024, LEFT, RIGHT, "speed-up", 2, .unit = "x"};
  bool has_shares = false, has_best = false;
  for (const Result *r = results; r < results + count; r++) {
    if (over_gcc(r))
      svg_include(&svg.x, over_best(r));
    has_shares |= r->roofline_share > 0;
    has_best |= has_other_baselines(r);
  }
  svg.y = (SvgAxis){.from = bottom, TOP - 4};
  svg.legend_x = SHARES + 24;
  svg.legend_y = TOP + 11;
  svg_begin(&svg, WIDTH, (int)fmax(bottom + 50, TOP + SVG_ROW * (GROUPS + 3)),
            "The speed-up of auto_schedule");
  svg_axes(&svg);
  if (has_shares)
    svg_text(&svg, SHARES, TOP - 8, SVG_RIGHT | SVG_GREY, "of roofline");
  svg_legend_text(&svg, SVG_BOLD, "Over gcc");
  for (int g = 0; g < GROUPS; g++, y += GROUP_GAP) {
    SvgPen pen = {.fill = groups[g].colour};
    svg_legend(&svg, SVG_BAR, pen, groups[g].name);
    for (const Result *r = results; r < results + count; r++) {
      if (strcmp(r->group, groups[g].name) == 0 && over_gcc(r)) {
        draw_bar(&svg, r, pen, y);
        y += ROW;
      }
    }
  }
  if (has_best) {
    svg_legend_text(&svg, SVG_BOLD, "Over the best");
    svg_line(&svg, svg.legend_x + 9, svg.legend_y - 11, svg.legend_x + 9, svg.legend_y + 3,
             best_pen);
    svg_legend(&svg, SVG_LINE, (SvgPen){0}, "of all baselines");
  }
  bench_save_picture(&svg, path);
}

void report_summary(const Result *results, int count, const char *stem) {
  printf("\n%-14s %9s %9s %9s\n", "geometric mean", "gcc", "best", "1 thread");
  for (int g = 0; g <= GROUPS; g++) {
    const char *group = g < GROUPS ? groups[g].name : NULL;
    if (!geometric_mean(results, count, group, over_gcc))
      continue;
    printf("%-14s", group ? group : "the first four");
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

// The course of a search as SVG: a dot for each trial, and a line for the best so far.
#include "support/markup.h"
#include "tuner/record.h"

#include <math.h>

enum { WIDTH = 820, HEIGHT = 400, LEFT = 80, RIGHT = 660, TOP = 44, BOTTOM = 345 };

static const SvgPen start_pen = {"#555555", .is_dashed = true}, best_pen = {"#1166aa", .width = 2},
                    trial_pen = {.fill = "#999999"}, failed_pen = {.fill = "#cc3333"};

const char *plot_trials(Arena *a, const char *function, TuneTrialList trials,
                        double start_seconds) {
  static const char *const units[] = {" s", " ms", " us", " ns"};
  int unit = 0;
  double start = start_seconds, least = 1;
  for (; unit < 3 && start < 1; unit++)
    start *= 1000;
  EACH (trial, trials)
    least = fmin(least, trial.cost);
  Text text = {a};
  Svg svg = markup_picture(&text);
  svg.x = (SvgAxis){0.5, trials.count + 0.5, LEFT, RIGHT, "trial", .is_whole = true};
  svg.y = (SvgAxis){0.9 * least * start, 1.5 * start,        BOTTOM, TOP,
                    "time for one call", .unit = units[unit]};
  svg_begin(&svg, WIDTH, HEIGHT, format(a, "Tuning %s", function));
  svg_axes(&svg);
  int best_x = LEFT, best_y = svg_at(&svg.y, start);
  svg_line(&svg, LEFT, best_y, RIGHT, best_y, start_pen);
  for (int i = 0; i < trials.count; i++) {
    int x = svg_at(&svg.x, i + 1), y = svg_at(&svg.y, trials.at[i].cost * start);
    if (y > best_y) {
      svg_line(&svg, best_x, best_y, x, best_y, best_pen);
      svg_line(&svg, x, best_y, x, y, best_pen);
      best_x = x;
      best_y = y;
    }
    svg_dot(&svg, x, y, 3, trials.at[i].result ? failed_pen : trial_pen);
  }
  svg_line(&svg, best_x, best_y, RIGHT, best_y, best_pen);
  svg.legend_x = RIGHT + 16;
  svg.legend_y = TOP + 10;
  svg_legend(&svg, SVG_LINE, start_pen, "the start");
  svg_legend(&svg, SVG_LINE, best_pen, "the best so far");
  svg_legend(&svg, SVG_DOT, trial_pen, "a trial");
  svg_legend(&svg, SVG_DOT, failed_pen, "a failed trial");
  svg_legend_text(&svg, SVG_GREY, "Times off the scale");
  svg_legend_text(&svg, SVG_GREY, "are at the top.");
  svg_end(&svg);
  return text_string(&text);
}

// The course of a search as SVG: a dot for each trial, and a line for the best so far.
#include "tuner/record.h"

#include <math.h>

enum { WIDTH = 720, HEIGHT = 400, LEFT = 80, RIGHT = 700, TOP = 50, BOTTOM = 340, TICKS = 5 };

typedef struct {
  Text text;
  int trials;
  double low, high; // the costs at the bottom and the top
} Plot;

static int x_of(const Plot *p, int trial) {
  return LEFT + (int)lround((RIGHT - LEFT) * (trial + 0.5) / fmax(p->trials, 1));
}

// What is off the scale is drawn at its top.
static int y_of(const Plot *p, double cost) {
  return BOTTOM - (int)lround((BOTTOM - TOP) * fmin((cost - p->low) / (p->high - p->low), 1));
}

static void draw_label(Plot *p, int x, int y, const char *anchor, const char *label) {
  text_printf(&p->text, "<text x='%d' y='%d' text-anchor='%s'>%s</text>\n", x, y, anchor, label);
}

static void draw_axes(Plot *p, double start_seconds) {
  static const char *const units[] = {"s", "ms", "us", "ns"};
  Arena *a = p->text.arena;
  int unit = 0;
  for (; unit < 3 && start_seconds < 1; unit++)
    start_seconds *= 1000;
  for (int i = 0; i <= TICKS; i++) {
    double cost = p->low + (p->high - p->low) * i / TICKS;
    int y = y_of(p, cost);
    text_printf(&p->text, "<path d='M%d %dH%d' stroke='#ddd'/>\n", LEFT, y, RIGHT);
    draw_label(p, LEFT - 8, y + 4, "end", format(a, "%.3g %s", cost * start_seconds, units[unit]));
  }
  for (int trial = 0; trial < p->trials; trial += p->trials / 10 + 1)
    draw_label(p, x_of(p, trial), BOTTOM + 18, "middle", format(a, "%d", trial + 1));
  draw_label(p, (LEFT + RIGHT) / 2, BOTTOM + 44, "middle",
             "trials: the line is the best time so far, the dashes the start, and red ones failed");
}

const char *plot_trials(Arena *a, const char *function, TuneTrialList trials,
                        double start_seconds) {
  Plot p = {{a}, trials.count, 1, 1.5};
  EACH (trial, trials)
    p.low = fmin(p.low, trial.cost);
  p.low *= 0.9;
  text_printf(&p.text,
              "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-size='12' "
              "font-family='sans-serif'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
              WIDTH, HEIGHT);
  draw_label(&p, LEFT, TOP - 22, "start", format(a, "Tuning %s: time for one call", function));
  draw_axes(&p, start_seconds);
  text_printf(&p.text, "<path d='M%d %dH%d' stroke='#555' stroke-dasharray='5'/>\n", LEFT,
              y_of(&p, 1), RIGHT);
  Text best_line = {a};
  double best = 1;
  for (int i = 0; i < trials.count; i++) {
    best = fmin(best, trials.at[i].cost);
    text_printf(&best_line, "H%dV%d", x_of(&p, i), y_of(&p, best));
    text_printf(&p.text, "<circle cx='%d' cy='%d' r='2.5' fill='%s'/>\n", x_of(&p, i),
                y_of(&p, trials.at[i].cost), trials.at[i].result ? "#c33" : "#999");
  }
  text_printf(&p.text,
              "<path d='M%d %d%sH%d' fill='none' stroke='#16a' stroke-width='2'/>\n</svg>\n", LEFT,
              y_of(&p, 1), text_string(&best_line), RIGHT);
  return text_string(&p.text);
}

// The roofline plot. A nest has a mark for each level that it draws on, at its operations per byte
// of that traffic and in the colour of that level's roof. The mark nearest its roof is the limit.
#include "explain/explain.h"
#include "support/markup.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 760, HEIGHT = 420, LEFT = 78, RIGHT = 570, TOP = 40, BOTTOM = 370, LEGEND = 590 };

static const char *const colours[LEVELS] = {"#009e73", "#0072b2", "#e69f00", "#cc3311"};

static const char peak_colour[] = "#303030";

typedef struct {
  int x, y;
} Point;

typedef struct {
  Arena *arena;
  Svg svg; // its rates are in billions
  const ft_explanation *e;
  LIST(Point) numbers; // where those of nests have been put
} Plot;

static int x_of(const Plot *p, double ops_per_byte) {
  return svg_at(&p->svg.x, ops_per_byte);
}

static int y_of(const Plot *p, double rate) {
  return svg_at(&p->svg.y, rate / 1e9);
}

static int mark_count(const ft_explanation *e) {
  return e->home ? (int)e->home : 1;
}

// As measured; or else the best that its limit allows.
static double rate_of(const ft_loop_report *nest) {
  return nest->ops / (nest->seconds > 0 ? nest->seconds : least_seconds(nest));
}

static bool is_plotted(const ft_explanation *e, const ft_loop_report *loop) {
  return loop->traffic->depth == 1 && isnormal(rate_of(loop)) &&
         isnormal(loop->moved_bytes[FT_LEVEL_L1]) && isnormal(loop->moved_bytes[mark_count(e) - 1]);
}

static void draw_roof(Plot *p, const ft_roof *roof, SvgPen pen) {
  int top = y_of(p, roof->ops_per_second), first_ridge = RIGHT;
  for (int level = 0; level < LEVELS; level++) {
    double bandwidth = roof->bytes_per_second[level];
    double start = fmax(p->svg.x.low, p->svg.y.low * 1e9 / bandwidth);
    int ridge = x_of(p, roof->ops_per_second / bandwidth);
    pen.stroke = colours[level];
    svg_line(&p->svg, x_of(p, start), y_of(p, start * bandwidth), ridge, top, pen);
    first_ridge = ridge < first_ridge ? ridge : first_ridge;
  }
  pen.stroke = peak_colour;
  svg_line(&p->svg, first_ridge, top, RIGHT, top, pen);
}

static SvgPen mark_pen(const char *colour, bool is_measured) {
  return (SvgPen){colour, is_measured ? colour : "white", 2};
}

// A number moves right until it is clear of the others.
static void draw_number(Plot *p, Point at, int number) {
  enum { ROOM = 16 };
  for (int n = 0; n < p->numbers.count; n++) {
    if (abs(at.x - p->numbers.at[n].x) < ROOM && abs(at.y - p->numbers.at[n].y) < ROOM) {
      at.x = p->numbers.at[n].x + ROOM;
      n = -1;
    }
  }
  PUSH(p->arena, p->numbers, at);
  svg_text(&p->svg, at.x, at.y, SVG_BOLD, format(p->arena, "%d", number));
}

static void draw_nest(Plot *p, const ft_loop_report *nest, int number) {
  Arena *a = p->arena;
  int y = y_of(p, rate_of(nest)), last = mark_count(p->e) - 1, right = LEFT;
  svg_begin_tip(&p->svg, format(a, "%s: %s", nest->name, quantity(a, rate_of(nest), "op/s")));
  svg_line(&p->svg, x_of(p, nest->ops / nest->moved_bytes[0]), y,
           x_of(p, nest->ops / nest->moved_bytes[last]), y, (SvgPen){"#909090"});
  for (int cache = 0; cache <= last; cache++) {
    int x = x_of(p, nest->ops / nest->moved_bytes[cache]);
    svg_dot(&p->svg, x, y, 5, mark_pen(colours[level_behind(p->e, cache)], nest->seconds > 0));
    right = x > right ? x : right;
  }
  draw_number(p, (Point){right + 9, y + 14}, number);
  svg_end_tip(&p->svg);
}

static void draw_legend(Plot *p, const ft_roof *roof, bool has_serial, bool has_doubles) {
  Arena *a = p->arena;
  Svg *svg = &p->svg;
  svg->legend_x = LEGEND;
  svg->legend_y = TOP + 10;
  svg_legend_text(svg, SVG_BOLD,
                  format(a, "Roofs for %d thread%s", roof->threads, roof->threads == 1 ? "" : "s"));
  svg_legend(svg, SVG_LINE, (SvgPen){peak_colour, .width = 2},
             quantity(a, roof->ops_per_second, "op/s"));
  for (int level = 0; level < LEVELS; level++)
    svg_legend(
        svg, SVG_LINE, (SvgPen){colours[level], .width = 2},
        format(a, "%s, %s", level_names[level], quantity(a, roof->bytes_per_second[level], "B/s")));
  if (has_doubles)
    svg_legend(svg, SVG_LINE, (SvgPen){peak_colour}, "on doubles");
  if (has_serial)
    svg_legend(svg, SVG_LINE, (SvgPen){peak_colour, .is_dashed = true}, "one thread");
  bool is_measured = !isnan(p->e->loops.at[0].seconds);
  svg->legend_y += SVG_ROW;
  svg_legend_text(svg, SVG_BOLD, "Nests, by number");
  svg_legend(svg, SVG_DOT, mark_pen("#707070", is_measured),
             is_measured ? "as measured" : "at their limits");
  svg_legend_text(svg, SVG_GREY, "A mark for the traffic");
  svg_legend_text(svg, SVG_GREY, "with each level.");
}

const char *explain_plot(Arena *a, const ft_explanation *e) {
  const ft_roof *roof = roof_over(e, e->loops.at), *serial = &e->roofline.serial;
  Text text = {a};
  Plot p = {a, markup_picture(&text), e};
  Svg *svg = &p.svg;
  svg->x = (SvgAxis){.from = LEFT, RIGHT, "operations per byte", 10};
  svg->y = (SvgAxis){.from = BOTTOM, TOP, "billions of operations per second", 10};
  bool has_serial = false, has_doubles = e->loops.at[0].traffic->double_ops > 0;
  svg_include(&svg->y, roof->ops_per_second / 1e9);
  svg_include(&svg->y, serial->ops_per_second / 8e9);
  for (int level = 0; level < LEVELS; level++) {
    svg_include(&svg->x, roof->ops_per_second / roof->bytes_per_second[level]);
    svg_include(&svg->x, serial->ops_per_second / serial->bytes_per_second[level]);
  }
  EACH (loop, e->loops) {
    for (int cache = 0; cache < mark_count(e) && is_plotted(e, &loop); cache++) {
      svg_include(&svg->x, loop.ops / loop.moved_bytes[cache]);
      svg_include(&svg->y, rate_of(&loop) / 1e9);
      has_serial |= roof_over(e, &loop)->threads < roof->threads;
    }
  }
  svg_begin(svg, WIDTH, HEIGHT, "Roofline plot");
  svg_axes(svg);
  if (has_serial)
    draw_roof(&p, serial, (SvgPen){.is_dashed = true});
  if (has_doubles) {
    double peak = roof->ops_per_second / 2;
    svg_line(svg, x_of(&p, peak / roof->bytes_per_second[0]), y_of(&p, peak), RIGHT, y_of(&p, peak),
             (SvgPen){peak_colour});
  }
  draw_roof(&p, roof, (SvgPen){.width = 2});
  for (int position = 1, number = 1; position < e->loops.count; number++) {
    if (is_plotted(e, &e->loops.at[position]))
      draw_nest(&p, &e->loops.at[position], number);
    position += nest_at(e, position).count;
  }
  draw_legend(&p, roof, has_serial, has_doubles);
  svg_end(svg);
  return text_string(&text);
}

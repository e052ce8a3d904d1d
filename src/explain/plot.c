// The roofline plot. A nest has a mark for each level that it draws on, at its operations per byte
// of that traffic and in the colour of that level's roof. The mark nearest its roof is the limit.
#include "explain/explain.h"
#include "support/markup.h"

#include <math.h>
#include <stdlib.h>

// In pixels, which are whole so that the text does not depend on the locale's decimal point.
enum { WIDTH = 760, HEIGHT = 400, LEFT = 78, RIGHT = 570, TOP = 16, BOTTOM = 350, LEGEND = 590 };

static const char *const colours[LEVELS] = {"#009e73", "#0072b2", "#e69f00", "#cc3311"};

typedef struct {
  double low, high; // powers of ten
} Axis;

typedef struct {
  int x, y;
} Point;

typedef struct {
  Text text;
  const ft_explanation *e;
  Axis x, y;
  LIST(Point) numbers; // where those of nests have been put
} Plot;

static void include(Axis *axis, double value) {
  axis->low = fmin(axis->low, floor(log10(value) - 0.05));
  axis->high = fmax(axis->high, ceil(log10(value) + 0.05));
}

static int x_of(const Plot *p, double ops_per_byte) {
  return LEFT + (int)((RIGHT - LEFT) * (log10(ops_per_byte) - p->x.low) / (p->x.high - p->x.low));
}

static int y_of(const Plot *p, double rate) {
  return BOTTOM - (int)((BOTTOM - TOP) * (log10(rate) - p->y.low) / (p->y.high - p->y.low));
}

static int mark_count(const ft_explanation *e) {
  return e->home ? (int)e->home : 1;
}

// As measured; or else the best that its limit allows.
static double rate_of(const ft_loop_report *nest) {
  return nest->ops / (nest->seconds > 0 ? nest->seconds : least_seconds(nest));
}

static bool is_plotted(const ft_loop_report *loop) {
  return loop->traffic->depth == 1 && isnormal(rate_of(loop)) &&
         isnormal(loop->moved_bytes[FT_LEVEL_L1]) && isnormal(loop->moved_bytes[FT_LEVEL_L3]);
}

static void label(Plot *p, int x, int y, const char *attributes, const char *text) {
  text_printf(&p->text, "<text x=\"%d\" y=\"%d\" %s>", x, y, attributes);
  markup_add(&p->text, text);
  text_add(&p->text, "</text>\n");
}

static void line(Plot *p, int x0, int y0, int x1, int y1, const char *colour, const char *style) {
  text_printf(&p->text, "<path d=\"M%d %dL%d %d\" stroke=\"%s\" %s/>\n", x0, y0, x1, y1, colour,
              style);
}

static void draw_axes(Plot *p) {
  Arena *a = p->text.arena;
  for (int power = (int)p->x.low; power <= p->x.high; power++) {
    int x = x_of(p, pow(10, power));
    line(p, x, TOP, x, BOTTOM, "#e0e0e0", "");
    label(p, x, BOTTOM + 17, "text-anchor=\"middle\"", format(a, "%g", pow(10, power)));
  }
  for (int power = (int)p->y.low; power <= p->y.high; power++) {
    int y = y_of(p, pow(10, power));
    line(p, LEFT, y, RIGHT, y, "#e0e0e0", "");
    label(p, LEFT - 8, y + 4, "text-anchor=\"end\"", format(a, "%g", pow(10, power - 9)));
  }
  label(p, (LEFT + RIGHT) / 2, BOTTOM + 40, "text-anchor=\"middle\"", "operations per byte");
  label(p, -(TOP + BOTTOM) / 2, 20, "text-anchor=\"middle\" transform=\"rotate(-90)\"",
        "billions of operations per second");
}

static void draw_roof(Plot *p, const ft_roof *roof, const char *style) {
  int top = y_of(p, roof->ops_per_second), first_ridge = RIGHT;
  for (int level = 0; level < LEVELS; level++) {
    double bandwidth = roof->bytes_per_second[level];
    double start = fmax(pow(10, p->x.low), pow(10, p->y.low) / bandwidth);
    int ridge = x_of(p, roof->ops_per_second / bandwidth);
    line(p, x_of(p, start), y_of(p, start * bandwidth), ridge, top, colours[level], style);
    first_ridge = ridge < first_ridge ? ridge : first_ridge;
  }
  line(p, first_ridge, top, RIGHT, top, "#303030", style);
}

static void draw_mark(Plot *p, int x, int y, const char *colour, bool is_measured) {
  text_printf(
      &p->text,
      "<circle cx=\"%d\" cy=\"%d\" r=\"5\" stroke=\"%s\" stroke-width=\"2\" fill=\"%s\"/>\n", x, y,
      colour, is_measured ? colour : "white");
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
  PUSH(p->text.arena, p->numbers, at);
  label(p, at.x, at.y, "font-weight=\"bold\"", format(p->text.arena, "%d", number));
}

static void draw_nest(Plot *p, const ft_loop_report *nest, int number) {
  Arena *a = p->text.arena;
  int y = y_of(p, rate_of(nest)), last = mark_count(p->e) - 1, right = LEFT;
  text_add(&p->text, "<g><title>");
  markup_add(&p->text, format(a, "%s: %s", nest->name, quantity(a, rate_of(nest), "op/s")));
  text_add(&p->text, "</title>\n");
  line(p, x_of(p, nest->ops / nest->moved_bytes[0]), y,
       x_of(p, nest->ops / nest->moved_bytes[last]), y, "#909090", "");
  for (int cache = 0; cache <= last; cache++) {
    int x = x_of(p, nest->ops / nest->moved_bytes[cache]);
    draw_mark(p, x, y, colours[level_behind(p->e, cache)], nest->seconds > 0);
    right = x > right ? x : right;
  }
  draw_number(p, (Point){right + 9, y + 14}, number);
  text_add(&p->text, "</g>\n");
}

static void draw_legend(Plot *p, const ft_roof *roof, bool has_serial, bool has_doubles) {
  Arena *a = p->text.arena;
  int y = TOP + 10;
  label(p, LEGEND, y, "font-weight=\"bold\"",
        format(a, "Roofs for %d thread%s", roof->threads, roof->threads == 1 ? "" : "s"));
  for (int level = -1; level < LEVELS; level++) {
    y += 22;
    line(p, LEGEND, y - 4, LEGEND + 18, y - 4, level < 0 ? "#303030" : colours[level],
         "stroke-width=\"2\"");
    label(p, LEGEND + 26, y, "",
          level < 0 ? quantity(a, roof->ops_per_second, "op/s")
                    : format(a, "%s, %s", level_names[level],
                             quantity(a, roof->bytes_per_second[level], "B/s")));
  }
  if (has_doubles) {
    y += 22;
    line(p, LEGEND, y - 4, LEGEND + 18, y - 4, "#303030", "");
    label(p, LEGEND + 26, y, "", "on doubles");
  }
  if (has_serial) {
    y += 22;
    line(p, LEGEND, y - 4, LEGEND + 18, y - 4, "#303030", "stroke-dasharray=\"4\"");
    label(p, LEGEND + 26, y, "", "one thread");
  }
  bool is_measured = !isnan(p->e->loops.at[0].seconds);
  label(p, LEGEND, y += 40, "font-weight=\"bold\"", "Nests, by number");
  draw_mark(p, LEGEND + 9, (y += 22) - 4, "#707070", is_measured);
  label(p, LEGEND + 26, y, "", is_measured ? "as measured" : "at their limits");
  label(p, LEGEND, y + 22, "fill=\"#606060\"", "A mark for the traffic");
  label(p, LEGEND, y + 38, "fill=\"#606060\"", "with each level.");
}

const char *explain_plot(Arena *a, const ft_explanation *e) {
  const ft_roof *roof = roof_over(e, e->loops.at);
  Plot p = {{a}, e, {INFINITY, -INFINITY}, {INFINITY, -INFINITY}};
  bool has_serial = false, has_doubles = e->loops.at[0].traffic->double_ops > 0;
  include(&p.y, roof->ops_per_second);
  include(&p.y, e->roofline.serial.ops_per_second / 8);
  for (int level = 0; level < LEVELS; level++) {
    include(&p.x, roof->ops_per_second / roof->bytes_per_second[level]);
    include(&p.x, e->roofline.serial.ops_per_second / e->roofline.serial.bytes_per_second[level]);
  }
  EACH (loop, e->loops) {
    for (int cache = 0; cache < mark_count(e) && is_plotted(&loop); cache++) {
      include(&p.x, loop.ops / loop.moved_bytes[cache]);
      include(&p.y, rate_of(&loop));
      has_serial |= roof_over(e, &loop)->threads < roof->threads;
    }
  }
  text_printf(&p.text,
              "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" width=\"%d\" "
              "role=\"img\" aria-label=\"Roofline plot\" font-family=\"sans-serif\" "
              "font-size=\"13\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
              WIDTH, HEIGHT, WIDTH);
  draw_axes(&p);
  if (has_serial)
    draw_roof(&p, &e->roofline.serial, "stroke-dasharray=\"4\"");
  if (has_doubles) {
    double peak = roof->ops_per_second / 2;
    line(&p, (int)fmax(x_of(&p, peak / roof->bytes_per_second[0]), LEFT), y_of(&p, peak), RIGHT,
         y_of(&p, peak), "#303030", "");
  }
  draw_roof(&p, roof, "stroke-width=\"2\"");
  for (int position = 1, number = 1; position < e->loops.count; number++) {
    if (is_plotted(&e->loops.at[position]))
      draw_nest(&p, &e->loops.at[position], number);
    position += nest_at(e, position).count;
  }
  draw_legend(&p, roof, has_serial, has_doubles);
  text_add(&p.text, "</svg>\n");
  return text_string(&p.text);
}

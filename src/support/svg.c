#include "svg.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// For markup, which is short. Text of any length goes through svg_put_escaped.
__attribute__((format(printf, 2, 3))) static void put(Svg *svg, const char *format, ...) {
  char markup[256];
  va_list args;
  va_start(args, format);
  vsnprintf(markup, sizeof markup, format, args);
  va_end(args);
  svg->put(svg->out, markup);
}

void svg_put_escaped(Svg *svg, const char *text) {
  for (; *text; text++) {
    if (strchr("<>&\"", *text))
      put(svg, "&#%d;", *text);
    else
      svg->put(svg->out, (unsigned char)*text < ' ' && *text != '\t' ? " " : (char[]){*text, 0});
  }
}

void svg_begin(Svg *svg, int width, int height, const char *title) {
  put(svg,
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" width=\"%d\" role=\"img\" "
      "font-family=\"sans-serif\" font-size=\"12\" aria-label=\"",
      width, height, width);
  svg_put_escaped(svg, title);
  put(svg, "\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n");
  svg_text(svg, 12, 22, SVG_BOLD, title);
}

void svg_end(Svg *svg) {
  put(svg, "</svg>\n");
}

void svg_begin_tip(Svg *svg, const char *text) {
  put(svg, "<g><title>");
  svg_put_escaped(svg, text);
  put(svg, "</title>\n");
}

void svg_end_tip(Svg *svg) {
  put(svg, "</g>\n");
}

void svg_text(Svg *svg, int x, int y, unsigned style, const char *text) {
  static const char *const attributes[] = {"text-anchor=\"middle\"",
                                           "text-anchor=\"end\"",
                                           "font-weight=\"bold\"",
                                           "fill=\"#585858\"",
                                           "font-family=\"monospace\" font-size=\"11\"",
                                           "transform=\"rotate(-90)\""};
  put(svg, "<text x=\"%d\" y=\"%d\"", style & SVG_UP ? -y : x, style & SVG_UP ? x : y);
  for (int flag = 0; 1U << flag <= SVG_UP; flag++)
    if (style & 1U << flag)
      put(svg, " %s", attributes[flag]);
  put(svg, ">");
  svg_put_escaped(svg, text);
  put(svg, "</text>\n");
}

static void end_shape(Svg *svg, SvgPen pen) {
  put(svg, " fill=\"%s\"", pen.fill ? pen.fill : "none");
  if (pen.stroke)
    put(svg, " stroke=\"%s\" stroke-width=\"%d\"", pen.stroke, pen.width ? pen.width : 1);
  put(svg, "%s/>\n", pen.is_dashed ? " stroke-dasharray=\"4\"" : "");
}

void svg_line(Svg *svg, int x0, int y0, int x1, int y1, SvgPen pen) {
  put(svg, "<path d=\"M%d %dL%d %d\"", x0, y0, x1, y1);
  end_shape(svg, pen);
}

void svg_dot(Svg *svg, int x, int y, int radius, SvgPen pen) {
  put(svg, "<circle cx=\"%d\" cy=\"%d\" r=\"%d\"", x, y, radius);
  end_shape(svg, pen);
}

void svg_bar(Svg *svg, int x, int y, int width, int height, SvgPen pen) {
  put(svg, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"", x, y, width, height);
  end_shape(svg, pen);
}

// The value as the axis spaces it.
static double scaled(const SvgAxis *axis, double value) {
  return axis->log_base == 10 ? log10(value) : axis->log_base ? log2(value) : value;
}

int svg_at(const SvgAxis *axis, double value) {
  double low = scaled(axis, axis->low);
  double share = (scaled(axis, value) - low) / (scaled(axis, axis->high) - low);
  return axis->from + (int)lround((axis->to - axis->from) * fmin(fmax(share, 0), 1));
}

void svg_include(SvgAxis *axis, double value) {
  double low = pow(axis->log_base, floor(scaled(axis, value) - 0.05));
  axis->low = axis->low > 0 ? fmin(axis->low, low) : low;
  axis->high = fmax(axis->high, pow(axis->log_base, ceil(scaled(axis, value) + 0.05)));
}

// Numbers are put at the powers of the base, or else at multiples of 1, 2 or 5 times a power of 10.
static void draw_grid(Svg *svg, const SvgAxis *axis) {
  enum { MOST_NUMBERS = 12 };
  double low = scaled(axis, axis->low), high = scaled(axis, axis->high);
  double step = pow(10, floor(log10((high - low) / MOST_NUMBERS)));
  step = axis->log_base || axis->is_whole ? fmax(step, 1) : step;
  for (int i = 0; step * MOST_NUMBERS < high - low; i++)
    step *= i % 3 == 1 ? 2.5 : 2;
  double first = ceil(low / step - 1e-9);
  for (int i = 0; i <= MOST_NUMBERS && first + i <= high / step + 1e-9; i++) {
    double value = axis->log_base ? pow(axis->log_base, (first + i) * step) : (first + i) * step;
    char number[64];
    snprintf(number, sizeof number, "%.*g%s", axis->is_whole ? 12 : 6, value,
             axis->unit ? axis->unit : "");
    int at = svg_at(axis, value);
    if (axis == &svg->x) {
      svg_line(svg, at, svg->y.from, at, svg->y.to, (SvgPen){"#dcdcdc"});
      svg_text(svg, at, svg->y.from + 17, SVG_CENTRED, number);
    } else {
      svg_line(svg, svg->x.from, at, svg->x.to, at, (SvgPen){"#dcdcdc"});
      svg_text(svg, svg->x.from - 8, at + 4, SVG_RIGHT, number);
    }
  }
}

void svg_axes(Svg *svg) {
  const SvgAxis *x = &svg->x, *y = &svg->y;
  if (x->title) {
    draw_grid(svg, x);
    svg_text(svg, (x->from + x->to) / 2, y->from + 38, SVG_CENTRED, x->title);
  }
  if (y->title) {
    draw_grid(svg, y);
    svg_text(svg, x->from - 60, (y->from + y->to) / 2, SVG_CENTRED | SVG_UP, y->title);
  }
}

void svg_legend(Svg *svg, SvgShape shape, SvgPen pen, const char *meaning) {
  int x = svg->legend_x, y = svg->legend_y - 4;
  if (shape == SVG_LINE)
    svg_line(svg, x, y, x + 18, y, pen);
  else if (shape == SVG_DOT)
    svg_dot(svg, x + 9, y, 4, pen);
  else
    svg_bar(svg, x, y - 6, 18, 12, pen);
  svg_text(svg, x + 26, svg->legend_y, 0, meaning);
  svg->legend_y += SVG_ROW;
}

void svg_legend_text(Svg *svg, unsigned style, const char *text) {
  svg_text(svg, svg->legend_x, svg->legend_y, style, text);
  svg->legend_y += SVG_ROW;
}

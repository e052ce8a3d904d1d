// Pictures as SVG: shapes, text, axes and a legend. Positions are whole pixels, so that they do not
// depend on the locale's decimal point. This needs nothing else of the library, since the
// benchmarks draw with it too.
#pragma once

#include <stdbool.h>

// Values from `low` to `high` lie from pixel `from` to pixel `to`.
typedef struct {
  double low, high;
  int from, to;
  const char *title; // an axis without one has no grid and no numbers
  int log_base;      // 2 or 10 for a logarithmic axis; else 0
  bool is_whole;     // numbers are put only at integers
  const char *unit;  // follows each number; may be null
} SvgAxis;

typedef struct {
  void (*put)(void *out, const char *text); // takes the picture, piece by piece
  void *out;
  SvgAxis x, y;
  int legend_x, legend_y; // of the legend's next row
} Svg;

// A null colour draws nothing, and a width of 0 is 1.
typedef struct {
  const char *stroke, *fill;
  int width;
  bool is_dashed;
} SvgPen;

enum { SVG_CENTRED = 1, SVG_RIGHT = 2, SVG_BOLD = 4, SVG_GREY = 8, SVG_FIXED = 16, SVG_UP = 32 };
// In pixels: a row of the legend, and a letter of SVG_FIXED, rounded up.
enum { SVG_ROW = 20, SVG_LETTER = 7 };
typedef enum { SVG_LINE, SVG_DOT, SVG_BAR } SvgShape;

// The title takes the first 30 pixels of the height.
void svg_begin(Svg *svg, int width, int height, const char *title);
void svg_end(Svg *svg);
// What is drawn between these shows the text when the pointer rests on it.
void svg_begin_tip(Svg *svg, const char *text);
void svg_end_tip(Svg *svg);

// `style` is a set of the flags above, and `y` is the baseline.
void svg_text(Svg *svg, int x, int y, unsigned style, const char *text);
void svg_line(Svg *svg, int x0, int y0, int x1, int y1, SvgPen pen);
void svg_dot(Svg *svg, int x, int y, int radius, SvgPen pen);
void svg_bar(Svg *svg, int x, int y, int width, int height, SvgPen pen);

// The pixel of a value. One that is off the scale is put at its end.
int svg_at(const SvgAxis *axis, double value);
// Widens a logarithmic axis to the powers of its base around a positive value. It starts from 0.
void svg_include(SvgAxis *axis, double value);
// The grid, numbers and titles. They take 45 pixels below the plot, and 75 to its left.
void svg_axes(Svg *svg);

// Each adds a row to the legend.
void svg_legend(Svg *svg, SvgShape shape, SvgPen pen, const char *meaning);
void svg_legend_text(Svg *svg, unsigned style, const char *text);

// One line that stays text, in an element or a quoted attribute.
void svg_put_escaped(Svg *svg, const char *text);

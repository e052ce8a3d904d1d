#include "opsched/chart.h"
#include "support/json.h"
#include "support/markup.h"
#include "support/number.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// In pixels.
enum { WIDTH = 960, MARGIN = 12, TOP = 40, ROW = 22, LANE_GAP = 8, BOTTOM = 70, LEGEND = 140 };

typedef struct {
  const ChartBar *bar;
  int row; // within its lane
} Stacked;

typedef struct {
  Stacked *bars;
  int *tops; // of each lane, and then the bottom of the last
  int left;
  int64_t span;
} Layout;

static int by_begin(const void *left, const void *right) {
  const ChartBar *x = ((const Stacked *)left)->bar, *y = ((const Stacked *)right)->bar;
  return x->begin != y->begin ? (x->begin < y->begin ? -1 : 1) : (int)(x - y);
}

static Layout lay_out(Arena *a, const Chart *chart) {
  Layout l = {NEW_ARRAY(a, Stacked, chart->bars.count), NEW_ARRAY(a, int, chart->lanes.count + 1),
              .span = 1};
  LIST(int64_t) *row_ends = arena_alloc(a, chart->lanes.count, sizeof *row_ends);
  for (int i = 0; i < chart->bars.count; i++)
    l.bars[i].bar = &chart->bars.at[i];
  qsort(l.bars, chart->bars.count, sizeof *l.bars, by_begin);
  for (Stacked *s = l.bars; s < l.bars + chart->bars.count; s++) {
    int lane = s->bar->lane;
    while (s->row < row_ends[lane].count && row_ends[lane].at[s->row] > s->bar->begin)
      s->row++;
    if (s->row == row_ends[lane].count)
      PUSH(a, row_ends[lane], 0);
    row_ends[lane].at[s->row] = s->bar->end;
    l.span = max64(l.span, s->bar->end);
  }
  l.tops[0] = TOP;
  for (int i = 0; i < chart->lanes.count; i++) {
    l.tops[i + 1] = l.tops[i] + ROW * (int)max64(1, row_ends[i].count) + LANE_GAP;
    l.left = (int)max64(l.left, 2 * MARGIN + (SVG_LETTER + 1) * strnlen(chart->lanes.at[i], 32));
  }
  return l;
}

static SvgPen pen_of(int colour, bool marked) {
  static const char *const colours[] = {"#9ecae1", "#fdd0a2", "#a1d99b", "#dadaeb",
                                        "#fcbba1", "#fff3a8", "#b2e2e2", "#d9d9d9"};
  return (SvgPen){marked ? "#c00000" : "#707070",
                  colour < 0 ? NULL : colours[colour % COUNT_OF(colours)], 1 + marked};
}

static void draw_bar(Arena *a, Svg *svg, const ChartBar *bar, int y) {
  int x = svg_at(&svg->x, (double)bar->begin);
  int width = (int)max64(1, svg_at(&svg->x, (double)bar->end) - x);
  svg_begin_tip(svg, format(a, "%s, %" PRId64 " to %" PRId64 "%s%s", bar->label, bar->begin,
                            bar->end, bar->detail ? ": " : "", bar->detail ? bar->detail : ""));
  svg_bar(svg, x, y, width, ROW - 3, pen_of(bar->colour, bar->marked));
  size_t room = (width - 1) / SVG_LETTER;
  while (room && room < strlen(bar->label) && (bar->label[room] & 0xc0) == 0x80)
    room--;
  if (room >= 3 || room >= strlen(bar->label))
    svg_text(svg, x + 3, y + 14, SVG_FIXED, format(a, "%.*s", (int)room, bar->label));
  svg_end_tip(svg);
}

const char *chart_svg(Arena *result, const Chart *chart) {
  SCRATCH(a, arena_context(result));
  Layout l = lay_out(a, chart);
  int bottom = l.tops[chart->lanes.count], right = WIDTH - 2 * MARGIN;
  EACH (meaning, chart->legend)
    right =
        (int)min64(right, WIDTH - max64(LEGEND, 4 * MARGIN + SVG_LETTER * strnlen(meaning, 32)));
  int height = (int)max64(bottom + BOTTOM, TOP + SVG_ROW * (chart->legend.count + 3));
  Text t = {a};
  Svg svg = markup_picture(&t);
  svg.x = (SvgAxis){0, (double)l.span, l.left, right, chart->unit, .is_whole = true};
  svg.y = (SvgAxis){.from = bottom, TOP - 4};
  svg_begin(&svg, WIDTH, height, chart->title);
  svg_axes(&svg);
  for (int i = 0; i < chart->lanes.count; i++)
    svg_text(&svg, MARGIN, l.tops[i] + 14, SVG_FIXED | SVG_BOLD, chart->lanes.at[i]);
  bool has_marked = false;
  for (int marked = 0; marked < 2; marked++) {
    for (Stacked *s = l.bars; s < l.bars + chart->bars.count; s++) {
      has_marked |= s->bar->marked;
      if (s->bar->marked == marked)
        draw_bar(a, &svg, s->bar, l.tops[s->bar->lane] + ROW * s->row);
    }
  }
  svg.legend_x = right + MARGIN;
  svg.legend_y = TOP + 14;
  for (int i = 0; i < chart->legend.count; i++)
    svg_legend(&svg, SVG_BAR, pen_of(i, false), chart->legend.at[i]);
  if (has_marked)
    svg_legend(&svg, SVG_BAR, pen_of(-1, true), "critical path");
  svg_text(&svg, MARGIN, height - 10, SVG_GREY, chart->caption);
  svg_end(&svg);
  return arena_string(result, text_string(&t));
}

const char *chart_trace(Arena *result, const Chart *chart) {
  SCRATCH(a, arena_context(result));
  Text t = {a};
  text_printf(&t,
              "{\"otherData\": {\"note\": %s},\n\"traceEvents\": [\n"
              "{\"ph\": \"M\", \"name\": \"process_name\", \"pid\": 1, \"args\": {\"name\": %s}}",
              json_quote(a, chart->caption), json_quote(a, chart->title));
  for (int i = 0; i < chart->lanes.count; i++)
    text_printf(&t,
                ",\n{\"ph\": \"M\", \"name\": \"thread_name\", \"pid\": 1, \"tid\": %d, "
                "\"args\": {\"name\": %s}}",
                i + 1, json_quote(a, chart->lanes.at[i]));
  EACH (bar, chart->bars)
    text_printf(&t,
                ",\n{\"ph\": \"X\", \"name\": %s, \"pid\": 1, \"tid\": %d, \"ts\": %" PRId64
                ", \"dur\": %" PRId64 ", \"args\": {\"critical\": %s, \"detail\": %s}}",
                json_quote(a, bar.label), bar.lane + 1, bar.begin, bar.end - bar.begin,
                bar.marked ? "true" : "false", json_quote(a, bar.detail ? bar.detail : ""));
  text_add(&t, "\n]}\n");
  return arena_string(result, text_string(&t));
}

#include "opsched/chart.h"
#include "support/json.h"
#include "support/markup.h"
#include "support/number.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// In pixels.
enum { WIDTH = 960, MARGIN = 12, TOP = 40, ROW = 22, LANE_GAP = 8, BOTTOM = 46, LETTER = 7 };

static void add_label(Text *t, int64_t x, int64_t y, const char *attributes, const char *text) {
  text_printf(t, "<text x=\"%" PRId64 "\" y=\"%" PRId64 "\"%s>", x, y, attributes);
  markup_add(t, text);
  text_add(t, "</text>\n");
}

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
    l.left = (int)max64(l.left, 2 * MARGIN + (LETTER + 1) * strnlen(chart->lanes.at[i], 32));
  }
  return l;
}

// Whole pixels, so that the text does not depend on the locale's decimal point.
static int64_t x_of(const Layout *l, int64_t time) {
  return l->left + (int64_t)((double)time * (WIDTH - 2 * MARGIN - l->left) / (double)l->span);
}

static void draw_axis(Text *t, const Layout *l, int bottom) {
  int64_t step = 1;
  for (int i = 0; step * 12 < l->span; i++)
    step = i % 3 == 1 ? step * 5 / 2 : step * 2;
  for (int64_t time = 0; time <= l->span; time += step) {
    text_printf(t, "<path d=\"M%" PRId64 " %dV%d\" stroke=\"#d0d0d0\"/>\n", x_of(l, time), TOP - 4,
                bottom);
    add_label(t, x_of(l, time), bottom + 14, " text-anchor=\"middle\"",
              format(t->arena, "%" PRId64, time));
  }
}

static void draw_bar(Text *t, const Layout *l, Stacked s) {
  static const char *const colours[] = {"9ecae1", "fdd0a2", "a1d99b", "dadaeb",
                                        "fcbba1", "fff3a8", "b2e2e2", "d9d9d9"};
  const ChartBar *bar = s.bar;
  int64_t x = x_of(l, bar->begin), width = max64(1, x_of(l, bar->end) - x);
  int y = l->tops[bar->lane] + ROW * s.row;
  text_printf(t,
              "<rect x=\"%" PRId64 "\" y=\"%d\" width=\"%" PRId64
              "\" height=\"%d\" fill=\"#%s\" stroke=\"%s\"><title>",
              x, y, width, ROW - 3, colours[bar->colour % COUNT_OF(colours)],
              bar->marked ? "#c00000\" stroke-width=\"2" : "#707070");
  markup_add(t, format(t->arena, "%s, %" PRId64 " to %" PRId64 "%s%s", bar->label, bar->begin,
                       bar->end, bar->detail ? ": " : "", bar->detail ? bar->detail : ""));
  text_add(t, "</title></rect>\n");
  size_t room = (width - 1) / LETTER;
  while (room && room < strlen(bar->label) && (bar->label[room] & 0xc0) == 0x80)
    room--;
  if (room >= 3 || room >= strlen(bar->label))
    add_label(t, x + 3, y + 14, "", format(t->arena, "%.*s", (int)room, bar->label));
}

const char *chart_svg(Arena *result, const Chart *chart) {
  SCRATCH(a, arena_context(result));
  Layout l = lay_out(a, chart);
  int bottom = l.tops[chart->lanes.count];
  Text t = {a};
  text_printf(&t,
              "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
              "font-family=\"monospace\" font-size=\"11\">\n"
              "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
              WIDTH, bottom + BOTTOM);
  add_label(&t, MARGIN, 22, " font-size=\"14\" font-weight=\"bold\"", chart->title);
  draw_axis(&t, &l, bottom);
  for (int i = 0; i < chart->lanes.count; i++)
    add_label(&t, MARGIN, l.tops[i] + 14, " font-weight=\"bold\"", chart->lanes.at[i]);
  for (int marked = 0; marked < 2; marked++)
    for (int i = 0; i < chart->bars.count; i++)
      if (l.bars[i].bar->marked == marked)
        draw_bar(&t, &l, l.bars[i]);
  add_label(&t, MARGIN, bottom + BOTTOM - 10, " fill=\"#505050\"", chart->caption);
  text_add(&t, "</svg>\n");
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

// Timelines as pictures: bars in named lanes, written as SVG or as a trace that Perfetto opens.
#pragma once

#include "support/text.h"

typedef struct {
  int lane;
  int64_t begin, end;
  const char *label, *detail; // `detail` may be null
  int colour;                 // bars with the same number look alike
  bool marked;                // outlined, for it is on the critical path
} ChartBar;

typedef struct {
  const char *title, *caption, *unit; // of time
  StringList lanes;
  LIST(ChartBar) bars; // those that overlap in one lane are stacked
  StringList legend;   // what the first colours mean
} Chart;

const char *chart_svg(Arena *result, const Chart *chart);
// In Chrome's trace event format, with one microsecond for a cycle.
const char *chart_trace(Arena *result, const Chart *chart);

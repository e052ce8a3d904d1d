// The inside of an explanation. explain.c gathers it, describe.c puts it into words and tables, and
// each format has a file that lays those out.
#pragma once

#include "ast/func.h"
#include "support/text.h"
#include "target/target.h"

#include <ft/explain.h>

enum { LEVELS = FT_LEVEL_MEMORY + 1 };

typedef LIST(ft_loop_report) Reports;

// Steps of the schedule, with the comment before them.
typedef struct {
  const char *reason; // null if there is none
  StringList steps;
} StepGroup;
typedef LIST(StepGroup) StepGroups;

typedef struct {
  const char *name;
  int64_t value;
  bool is_guess;
} SizeValue;
typedef LIST(SizeValue) Sizes;

struct ft_explanation {
  Arena *arena;
  const ft_program *program; // scheduled
  Target *target;
  ft_roofline roofline;
  Sizes sizes;
  Reports loops; // after the whole kernel
  ft_level home; // the first level that holds all the data from one call to the next
  bool used_fallback;
  StepGroups steps;
  const char *source, *source_file; // null to show the unscheduled program
};

// roofline.c

bool threads_help(ft_roof serial, ft_roof parallel);

// sizes.c: each fills in `sizes`, and returns a value for each parameter.

const Value *sizes_of_call(ft_explanation *e, const ft_call *call);
const Value *sizes_guessed(ft_explanation *e, const char *hints);

// explain.c

int64_t cache_bytes(const ft_explanation *e, ft_level level);
const ft_roof *roof_over(const ft_explanation *e, const ft_loop_report *loop);
// The level that supplies what moves into that cache, once calls have warmed it.
ft_level level_behind(const ft_explanation *e, ft_level cache);
double least_seconds(const ft_loop_report *loop);
// The loop at that position, and those inside it.
Reports nest_at(const ft_explanation *e, int position);

// describe.c

// The first row holds the headings, and the first column the rows' names.
typedef LIST(StringList) Table;

typedef struct {
  const char *heading;
  const ft_loop_report *loop;
  Table facts; // a name and a value in each row, without headings
  Table loops; // empty unless there are inner ones
} Section;

typedef struct {
  const char *title;
  StringList notes;
  LIST(Section) sections; // the whole kernel, unless it is one nest; then each nest
  Table machine;
} Description;

extern const char *const level_names[LEVELS];
Description describe(Arena *a, const ft_explanation *e);
// Three digits and a prefix: "1.25 ms", "48.0 GFLOP/s".
const char *quantity(Arena *a, double value, const char *unit);

// The formats.

const char *explain_report(Arena *a, const ft_explanation *e);
const char *explain_json(Arena *a, const ft_explanation *e);
const char *explain_html(Arena *a, const ft_explanation *e);
const char *explain_plot(Arena *a, const ft_explanation *e);

// An explanation for a terminal.
#include "explain/explain.h"
#include "support/number.h"

#include <string.h>

enum { MOST_COLUMNS = 16, FACT_INDENT = 15, LINE_WIDTH = 100 };

static void add_table(Text *t, Table table) {
  int widths[MOST_COLUMNS] = {0};
  EACH (row, table)
    for (int n = 0; n < row.count; n++)
      widths[n] = (int)max64(widths[n], (int64_t)strlen(row.at[n]));
  EACH (row, table) {
    int count = row.count - !*LAST(row);
    for (int n = 0; n < count; n++)
      text_printf(t, "  %*s", n ? widths[n] : -widths[n], row.at[n]);
    text_add(t, "\n");
  }
}

// A long list of memlets is broken between them.
static void add_fact(Text *t, const char *name, const char *value) {
  static const char gap[] = "], ";
  text_printf(t, "  %-*s", FACT_INDENT - 2, name);
  for (size_t column = FACT_INDENT, length; *value; value += length, column += length) {
    const char *end = strstr(value, gap);
    length = end ? (size_t)(end - value) + strlen("],") : strlen(value);
    if (column > FACT_INDENT && column + length > LINE_WIDTH)
      text_printf(t, "\n%*s", (int)(column = FACT_INDENT - 1), "");
    text_add_bytes(t, value, length);
  }
  text_add(t, "\n");
}

const char *explain_report(Arena *a, const ft_explanation *e) {
  Description d = describe(a, e);
  Text t = {a};
  text_printf(&t, "%s\n", d.title);
  EACH (note, d.notes)
    text_printf(&t, "%s\n", note);
  EACH (section, d.sections) {
    text_printf(&t, "\n%s\n", section.heading);
    EACH (fact, section.facts)
      add_fact(&t, fact.at[0], fact.at[1]);
    text_add(&t, section.loops.count ? "\n" : "");
    add_table(&t, section.loops);
  }
  text_add(&t, "\nThis machine, at best\n");
  add_table(&t, d.machine);
  text_add(&t, e->steps.count ? "\nThe schedule\n" : "");
  EACH (group, e->steps) {
    if (group.reason)
      text_printf(&t, "  // %s\n", group.reason);
    EACH (step, group.steps)
      text_printf(&t, "  %s\n", step);
  }
  return text_string(&t);
}

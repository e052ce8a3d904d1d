// Writes schedule files in Wave's layout, less its blanks at the ends of lines.
#include "opsched/modulo.h"
#include "support/number.h"

#include <stdlib.h>
#include <string.h>

// A row with no cells is drawn as dashes.
typedef struct {
  Arena *arena;
  LIST(StringList) rows;
} Grid;

static void add_row(Grid *g, StringList cells) {
  PUSH(g->arena, g->rows, LIST_COPY(g->arena, cells));
}

static void write_grid(Text *t, const Grid *g, bool right_aligned, int least_width, int padding) {
  int columns = g->rows.at[0].count, *widths = NEW_ARRAY(g->arena, int, columns);
  EACH (row, g->rows)
    for (int i = 0; i < row.count; i++)
      widths[i] = (int)max64(widths[i], max64(least_width, (int)strlen(row.at[i]) + padding));
  EACH (row, g->rows) {
    for (int i = 0; i < columns; i++) {
      text_add(t, i ? " | " : "");
      if (row.count)
        text_printf(t, "%*s", right_aligned ? widths[i] : -widths[i], row.at[i]);
      for (int dash = 0; !row.count && dash < widths[i]; dash++)
        text_add(t, "-");
    }
    while (t->at[t->length - 1] == ' ')
      t->length--;
    text_add(t, "\n");
  }
}

static void write_reservations(Text *t, Arena *a, const Modulo *m) {
  text_add(t, "# Resource Reservation Table (RRT):\n"
              "# Each row represents a cycle in the initiation interval\n"
              "# Each column represents a resource type\n"
              "# Format: cycle | resource_usage\n\n");
  const int *taken = modulo_reservations(a, m);
  Grid g = {a};
  for (int slot = -1; slot < m->ii; slot++) {
    StringList cells = {0};
    PUSH(a, cells, slot < 0 ? "Cycle" : format(a, "%d", slot));
    EACH (unit, m->machine->units)
      PUSH(a, cells, slot < 0 ? unit.name : format(a, "%d", *taken++));
    // Wave knows the table by "Cycle |", so a machine without units gets a column of zeros.
    if (!m->machine->units.count)
      PUSH(a, cells, slot < 0 ? NO_UNITS : "0");
    add_row(&g, cells);
    if (slot < 0)
      add_row(&g, (StringList){0});
  }
  write_grid(t, &g, true, 3, 0);
  text_add(t, "\n");
}

typedef struct {
  int cycle, operation;
} Row;

static int by_cycle(const void *left, const void *right) {
  const Row *x = left, *y = right;
  return x->cycle != y->cycle ? x->cycle - y->cycle : x->operation - y->operation;
}

static void write_operations(Text *t, Arena *a, const Modulo *m) {
  int count = m->operations.count, stage = -1;
  StringList *users = NEW_ARRAY(a, StringList, count);
  EACH (edge, m->edges)
    if (edge.is_use)
      PUSH(a, users[edge.from], m->operations.at[edge.to].key);
  Row *rows = NEW_ARRAY(a, Row, count);
  for (int i = 0; i < count; i++)
    rows[i] = (Row){m->operations.at[i].cycle, i};
  qsort(rows, count, sizeof *rows, by_cycle);

  Grid g = {a};
  const char *titles[] = {"Node Name",      "Node Type", "Node Sort Key", "Cycle",
                          "Relative Cycle", "Stage",     "User Sort Keys"};
  add_row(&g, (StringList){titles, COUNT_OF(titles)});
  for (int i = 0; i < count; i++) {
    ModuloOperation o = m->operations.at[rows[i].operation];
    if (o.cycle / m->ii != stage)
      add_row(&g, (StringList){0});
    stage = o.cycle / m->ii;
    const char *cells[] = {o.name,
                           o.type,
                           o.key,
                           format(a, "%d", o.cycle),
                           format(a, "%d", o.cycle % m->ii),
                           format(a, "%d", stage),
                           join(a, users[rows[i].operation], ", ")};
    add_row(&g, (StringList){cells, COUNT_OF(cells)});
  }
  write_grid(t, &g, false, 0, 2);
}

const char *modulo_text(Arena *result, const Modulo *m, bool with_table) {
  SCRATCH(a, arena_context(result));
  Text t = {a}, notes = {a};
  text_printf(&t, "Initiation Interval: %d\nNumber of Stages: %d\n\n", m->ii, modulo_stages(m));
  if (with_table)
    write_reservations(&t, a, m);
  write_operations(&t, a, m);
  if (m->machine->is_shipped && strcmp(m->machine->name, "wave") != 0)
    text_printf(&notes, "# Machine: %s\n", m->machine->name);
  EACH (edge, m->edges)
    if (!edge.is_use)
      text_printf(&notes, "# Dependence: %s -> %s, delay %d, distance %d\n",
                  m->operations.at[edge.from].key, m->operations.at[edge.to].key, edge.delay,
                  edge.distance);
  return format(result, "%s%s%s", text_string(&t), notes.length ? "\n" : "", text_string(&notes));
}

const char *ft_modulo_text(ft_modulo *modulo, bool with_table) {
  if (!modulo)
    return NULL;
  GUARD(arena_context(modulo->arena), NULL);
  modulo_require_schedule(modulo);
  return modulo_text(modulo->arena, modulo, with_table);
}

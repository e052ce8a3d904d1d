// Lists the regions of a file: each loop, and each run of loops with only expressions between them.
#include "frontend/regions/outline.h"

#include <string.h>

static Phrase *without_labels(Phrase *p) {
  while (p->kind == CXCursor_LabelStmt && p->parts.count)
    p = LAST(p->parts);
  return p;
}

static int add_region(ft_unit *u, Definition *d, PhraseList statements, int parent) {
  Arena *a = u->arena;
  Phrase *first = statements.at[0];
  Stretch at = {statement_lead(u, first).begin, statement_end(u, LAST(statements))};
  Place start = listing_place(a, &u->listing, at.begin);
  const char *marker =
      format(a, "\n# %s\n%*s", listing_line(a, &u->listing, at.begin), start.column - 1, "");
  FileRegion *r = MAKE(
      a, FileRegion,
      {d->name, listing_place(a, &u->listing, first->at.begin), at.begin, at.end, marker, parent},
      d, statements, at);
  EACH (statement, statements)
    r->public.nests += is_loop(without_labels(statement));
  read_own_pragmas(u, r);
  PUSH(a, u->regions, r);
  return u->regions.count - 1;
}

static void find_inside(ft_unit *u, Definition *d, Phrase *p, int parent);

// Code inside an OpenMP construct shares its variables with other threads, so it is left whole.
static void find_in_statement(ft_unit *u, Definition *d, PhraseList one, int parent) {
  Phrase *statement = one.at[0], *inner = without_labels(statement);
  if (is_loop(inner))
    parent = add_region(u, d, one, parent);
  bool is_off = is_loop(inner) && LAST(u->regions)->public.is_off;
  if (!is_off && !statement_lead(u, statement).openmp && !statement_lead(u, inner).openmp)
    find_inside(u, d, inner, parent);
}

static bool may_join(ft_unit *u, PhraseList one, bool is_first) {
  Phrase *statement = one.at[0];
  if (!is_loop(without_labels(statement)) && (is_first || !clang_isExpression(statement->kind)))
    return false;
  if (statement_lead(u, statement).has_own) {
    FileRegion own = {.statements = one};
    read_own_pragmas(u, &own);
    if (!is_first || own.public.is_off || own.public.steps || own.public.script_file)
      return false;
  }
  return !inspect_statements(u, one).obstacle;
}

// Where the run of nests that starts at `first` ends. A declaration ends it, since the block that
// takes a region's place would hide that.
static int end_of_run(ft_unit *u, PhraseList list, int first) {
  int end = first + 1;
  for (int i = first; i < list.count && may_join(u, SLICE(list, i, i + 1), i == first); i++)
    if (is_loop(without_labels(list.at[i])))
      end = i + 1;
  return end;
}

static void find_inside(ft_unit *u, Definition *d, Phrase *p, int parent) {
  if (!clang_isStatement(p->kind))
    return;
  for (int first = 0, end; first < p->parts.count; first = end) {
    end = p->kind == CXCursor_CompoundStmt ? end_of_run(u, p->parts, first) : first + 1;
    int around = end - first > 1 ? add_region(u, d, SLICE(p->parts, first, end), parent) : parent;
    for (int i = first; i < end; i++)
      find_in_statement(u, d, SLICE(p->parts, i, i + 1), around);
  }
}

// Headers are full of static functions that the file does not use.
static bool may_run(ft_unit *u, Definition *d) {
  if (clang_Location_isInSystemHeader(clang_getCursorLocation(d->cursor)))
    return false;
  return clang_getCursorLinkage(d->cursor) == CXLinkage_External ||
         strstr(u->text + d->at.end, d->name) ||
         memmem(u->text, d->at.begin, d->name, strlen(d->name));
}

void find_regions(ft_unit *u) {
  EACH (d, u->definitions) {
    if ((!definition_mentions(u, d, "for") && !definition_mentions(u, d, "while")) ||
        !may_run(u, d))
      continue;
    definition_tree(u, d);
    find_inside(u, d, d->body, -1);
  }
}

// Words a dependence for a refusal:
//
//   illegal: the order of two accesses to `a` would change
//     first  k.c:3:5: `a[i]` is written by `a[i] = a[i - 1] + 1;` when i = 1
//     then   k.c:3:5: `a[i - 1]` is read by `a[i] = a[i - 1] + 1;` when i = 2
//     both are a[1], with n = 3
#include "analysis/dependence.h"

#include "program/print.h"
#include "support/text.h"

#include <inttypes.h>

static void add_values(Text *t, const char *lead, VarList vars, const int64_t *values) {
  for (int i = 0; values && i < vars.count; i++)
    text_printf(t, "%s%s = %" PRId64, i ? ", " : lead, vars.at[i]->name, values[i]);
}

static void add_end(Text *t, const char *lead, const DependenceEnd *end) {
  Place place = end->stmt->tag->place;
  text_printf(t, "\n  %-6s ", lead);
  if (place.file && place.line)
    text_printf(t, "%s:%d:", place.file, place.line);
  if (place.file && place.line)
    text_add(t, place.column ? format(t->arena, "%d: ", place.column) : " ");
  if (end->var) {
    const char *verb = !end->writes ? "read" : end->reads ? "updated" : "written";
    text_printf(t, "`%s` is %s by ", print_access(t->arena, end->var, end->index), verb);
  }
  text_printf(t, "`%s`", print_stmt_head(t->arena, end->stmt));
  add_values(t, " when ", end->iterators, end->iteration);
}

const char *dependence_describe(Arena *a, const Dependence *d) {
  Text t = {a};
  bool is_certain = d->status == FT_ILLEGAL;
  const char *things = d->var ? format(a, "two accesses to `%s`", d->var->name)
                              : "a call, an assertion or a jump and another statement";
  text_printf(&t, "%s: the order of %s %s change", is_certain ? "illegal" : "unproved", things,
              is_certain ? "would" : "might");
  add_end(&t, "first", &d->source);
  add_end(&t, "then", &d->sink);
  if (d->doubt)
    text_printf(&t, "\n  they cannot be shown to be independent: %s", d->doubt);
  if (is_certain && d->var) {
    text_printf(&t, "\n  both are %s", d->var->name);
    for (int i = 0; i < d->source.index.count; i++)
      text_printf(&t, "[%" PRId64 "]", d->cell[i]);
  }
  if (is_certain)
    add_values(&t, d->var ? ", with " : "\n  with ", d->params, d->param_values);
  return text_string(&t);
}

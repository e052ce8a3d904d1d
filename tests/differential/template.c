// Expands the directives of a template. constructs.def says what each means.
#include "draw.h"

#include <ctype.h>
#include <string.h>

bool is_wanted(const Draw *d, const char *name) {
  return !strstr(format(",%s,", d->taste->without), format(",%s,", name));
}

int draw_row(Draw *d, const void *table, size_t row_size, int count) {
  int drawn = 0, total = 0;
  for (int i = 0; i < count; i++) {
    const Choice *row = (const Choice *)((const char *)table + i * row_size);
    if (*d->taste->without && !is_wanted(d, row->name))
      continue;
    total += row->weight;
    if (row->weight && between(&d->random, 1, total) <= row->weight)
      drawn = i;
  }
  return drawn;
}

static const char *any(Draw *d, const Use *use) {
  return expand(d, use->args[between(&d->random, 0, use->count - 1)]);
}

static const char *element_type(Draw *d, const Use *use) {
  if (use->count)
    d->scope.type = any(d, use);
  return d->scope.type;
}

static const char *choose_type(Draw *d, const Use *use) {
  element_type(d, use);
  return "";
}

static const char *sum_type(Draw *d, const Use *use) {
  (void)use;
  if (chance(&d->random, 50))
    return d->scope.type;
  return is_floating(d->scope.type) ? "double" : PICK(&d->random, "int", "long", "unsigned");
}

static const char *iterator_type(Draw *d, const Use *use) {
  (void)use;
  return d->scope.iterator_type;
}

static const char *constant(Draw *d, const Use *use) {
  (void)use;
  return format("%d", d->scope.constant);
}

static const char *unique(Draw *d, const Use *use) {
  return format("%s_%s_%d", use->args[0], d->name, d->scope.id);
}

static const char *own(Draw *d, const Use *use) {
  return format("%s%d", use->args[0], d->scope.id);
}

static const char *result(Draw *d, const Use *use) {
  const char *value = expand(d, use->args[0]);
  if (strcmp(d->result_type, "void") != 0 && chance(&d->random, 60))
    return format("answer += %s", value);
  return format("%s = %s", expand(d, format("$r[%d]", d->names++ % 8)), value);
}

static const char *leave(Draw *d, const Use *use) {
  if (strcmp(d->result_type, "void") == 0)
    return "return";
  return format("return %s", expand(d, use->args[0]));
}

static const char *parameter(Draw *d, const Use *use) {
  const char *declaration = expand(d, use->args[0]);
  add_parameter(d, declaration, expand(d, use->args[1]));
  return "";
}

static const char *elsewhere(Draw *d, const Use *use) {
  const char *text = expand(d, use->body);
  const char **part = strcmp(use->name, "top") == 0       ? &d->top
                      : strcmp(use->name, "outside") == 0 ? &d->outside
                      : strcmp(use->name, "before") == 0  ? &d->before
                                                          : &d->after;
  *part = format("%s %s", *part, text);
  return "";
}

static const struct {
  const char *name;
  Directive *expand;
  bool has_body;
} directives[] = {{"any", any},
                  {"T", element_type},
                  {"type", choose_type},
                  {"A", sum_type},
                  {"I", iterator_type},
                  {"k", constant},
                  {"n", size_directive},
                  {"m", size_directive},
                  {"p", size_directive},
                  {"s", scalar_directive},
                  {"index", index_directive},
                  {"for", for_directive, true},
                  {"each", each_directive, true},
                  {"local", local_directive, true},
                  {"value", value_directive},
                  {"test", test_directive},
                  {"Z", integer_directive},
                  {"mix", mix_directive},
                  {"cell", cell_directive},
                  {"statement", statement_directive},
                  {"result", result},
                  {"return", leave},
                  {"global", unique},
                  {"own", own},
                  {"parameter", parameter},
                  {"top", elsewhere, true},
                  {"outside", elsewhere, true},
                  {"before", elsewhere, true},
                  {"after", elsewhere, true}};

// Reads from after a bracket or comma to the next of `ends` that is not nested, and moves past it.
static const char *read_until(const char **at, const char *ends) {
  const char *start = *at + strspn(*at, " "), *p = start;
  for (int depth = 0; depth || !strchr(ends, *p); p++) {
    if (!*p)
      break;
    depth += (strchr("([{", *p) != NULL) - (strchr(")]}", *p) != NULL);
  }
  if (!*p)
    give_up(format("a bracket is not closed in: %s", start));
  *at = p + 1;
  return format("%.*s", (int)(p - start), start);
}

static const char *expand_directive(Draw *d, const char **at) {
  const char *start = *at;
  while (isalpha((unsigned char)**at))
    ++*at;
  Use use = {format("%.*s", (int)(*at - start), start)};
  if (**at == '(')
    for (++*at; (*at)[-1] != ')' && use.count < MAX_ARGS;)
      use.args[use.count++] = read_until(at, ",)");
  else
    while (**at == '[' && use.count < 2) {
      ++*at;
      use.args[use.count++] = read_until(at, "]");
    }
  for (int i = 0; i < COUNT_OF(directives); i++)
    if (strcmp(directives[i].name, use.name) == 0) {
      if (directives[i].has_body) {
        *at = strchr(*at, '{') + 1;
        use.body = read_until(at, "}");
      }
      return directives[i].expand(d, &use);
    }
  if (strlen(use.name) != 1 || !islower((unsigned char)*use.name))
    give_up(format("there is no directive $%s", use.name));
  return array_directive(d, &use);
}

const char *expand(Draw *d, const char *text) {
  const char *dollar = strchr(text, '$');
  if (!dollar)
    return text;
  const char *rest = dollar + 1, *middle = expand_directive(d, &rest);
  return format("%.*s%s%s", (int)(dollar - text), text, middle, expand(d, rest));
}

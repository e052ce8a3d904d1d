// An explanation as one page, with no script and nothing to fetch.
#include "explain/explain.h"
#include "program/print.h"
#include "support/markup.h"

#include <string.h>

static const char style[] =
    "body { font: 15px/1.45 system-ui, sans-serif; color: #202020; background: white;\n"
    "  max-width: 1100px; margin: 2em auto; padding: 0 1em }\n"
    "h1 { font: bold 22px monospace; overflow-wrap: anywhere }\n"
    "h2 { font-size: 17px; margin: 1.6em 0 .5em; border-bottom: 1px solid #d0d0d0 }\n"
    "h2 a { color: inherit } p { margin: .2em 0 } svg { max-width: 100%; margin-top: 1em }\n"
    "table { border-collapse: collapse; margin: .6em 0; display: block; overflow-x: auto }\n"
    "th, td { padding: 1px 1.4em 1px 0; text-align: left; vertical-align: top }\n"
    "th { font-weight: normal; color: #606060; white-space: nowrap }\n"
    ".grid td, .grid th { text-align: right; white-space: pre }\n"
    ".grid tr > :first-child { text-align: left; font-family: monospace }\n"
    ".steps { display: table; table-layout: fixed; width: 100% }\n"
    ".steps div { padding-left: 2em; text-indent: -2em }\n"
    ".steps td { overflow-wrap: anywhere; border-top: 1px solid #e8e8e8 }\n"
    ".steps td:first-child { font: 13px/1.6 monospace }\n"
    "pre { font: 13px/1.4 monospace; background: #f6f6f6; padding: .6em 0; overflow: auto;\n"
    "  tab-size: 4; counter-reset: line }\n"
    "pre span::before { counter-increment: line; content: counter(line); color: #808080;\n"
    "  display: inline-block; width: 3em; margin-right: 1em; text-align: right }\n"
    "pre .nest { background: #fff3bf } pre :target { outline: 2px solid #e69f00 }\n"
    "pre i { color: #0072b2; font-style: normal }\n";

static void add_element(Text *t, const char *tag, const char *text) {
  text_printf(t, "<%s>", tag);
  markup_add(t, text);
  text_printf(t, "</%s>", tag);
}

// A grid has headings along its top; any other table has them down its side.
static void add_table(Text *t, Table table, bool is_grid) {
  if (!table.count)
    return;
  text_add(t, is_grid ? "<table class=\"grid\">\n" : "<table>\n");
  for (int row = 0; row < table.count; row++) {
    text_add(t, "<tr>");
    for (int column = 0; column < table.at[row].count; column++)
      add_element(t, (is_grid ? row : column) ? "td" : "th", table.at[row].at[column]);
    text_add(t, "</tr>\n");
  }
  text_add(t, "</table>\n");
}

// Its line in the source that is shown, or 0.
static int source_line(const ft_explanation *e, const ft_loop_report *loop) {
  const char *file = loop->place.file;
  return e->source && file && !strcmp(file, e->source_file) ? loop->place.line : 0;
}

static void add_section(Text *t, const ft_explanation *e, Section section) {
  int line = section.loop->traffic->depth ? source_line(e, section.loop) : 0;
  text_add(t, line ? format(t->arena, "<h2><a href=\"#line%d\">", line) : "<h2>");
  markup_add(t, section.heading);
  text_add(t, line ? "</a></h2>\n" : "</h2>\n");
  add_table(t, section.facts, false);
  add_table(t, section.loops, true);
}

static bool starts_nest(const ft_explanation *e, int line) {
  EACH (loop, e->loops)
    if (loop.traffic->depth == 1 && source_line(e, &loop) == line)
      return true;
  return false;
}

// In the user's source, the lines of nests stand out. In a printed program, its marks do.
static void add_code(Text *t, const ft_explanation *e, const char *code, bool is_source) {
  text_add(t, "<pre>");
  for (int number = 1; *code; number++) {
    size_t length = strcspn(code, "\r\n");
    char *line = arena_substring(t->arena, code, length);
    const char *marks = is_source ? NULL : strstr(line, " // ");
    if (is_source && starts_nest(e, number))
      text_printf(t, "<span class=\"nest\" id=\"line%d\">", number);
    else
      text_add(t, "<span>");
    markup_add(t, marks ? arena_substring(t->arena, line, marks - line) : line);
    if (marks)
      add_element(t, "i", marks);
    text_add(t, "</span>\n");
    code += length;
    code += *code == '\r';
    code += *code == '\n';
  }
  text_add(t, "</pre>\n");
}

// Without the lines that include headers.
static const char *program_text(Arena *a, Func *f) {
  const char *text = print_func(a, f), *gap = strstr(text, "\n\n");
  return gap ? gap + 2 : text;
}

static void add_steps(Text *t, StepGroups groups) {
  text_add(t, "<h2>The schedule</h2>\n<table class=\"steps\">\n"
              "<tr><th>steps</th><th>why</th></tr>\n");
  EACH (group, groups) {
    text_add(t, "<tr><td>");
    EACH (step, group.steps)
      add_element(t, "div", step);
    text_add(t, "</td>");
    add_element(t, "td", group.reason ? group.reason : "");
    text_add(t, "</tr>\n");
  }
  text_add(t, "</table>\n");
}

const char *explain_html(Arena *a, const ft_explanation *e) {
  Description d = describe(a, e);
  Text t = {a};
  text_add(&t, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
               "<meta name=\"viewport\" content=\"width=device-width\">\n");
  add_element(&t, "title", d.title);
  text_printf(&t, "\n<style>\n%s</style>\n</head>\n<body>\n", style);
  add_element(&t, "h1", d.title);
  EACH (note, d.notes)
    add_element(&t, "p", note);
  text_add(&t, explain_plot(a, e));
  EACH (section, d.sections)
    add_section(&t, e, section);
  add_element(&t, "h2", "This machine, at best");
  add_table(&t, d.machine, true);
  if (e->steps.count)
    add_steps(&t, e->steps);
  add_element(&t, "h2", e->source ? format(a, "The source: %s", e->source_file) : "The source");
  add_code(&t, e, e->source ? e->source : program_text(a, e->program->original), e->source);
  add_element(&t, "h2", "The scheduled loops");
  add_code(&t, e, program_text(a, e->program->func), false);
  text_add(&t, "</body>\n</html>\n");
  return text_string(&t);
}

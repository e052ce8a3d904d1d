// permute: runs a nest in the order of coordinates that the caller gives as text. See remap.c.
#include "ast/rewrite.h"
#include "schedule/expression.h"
#include "schedule/rewrite/remap.h"
#include "schedule/rewrite/reshape.h"

#include <ctype.h>
#include <string.h>

// The text without the blanks and the one pair of these brackets that may surround it.
static const char *unwrapped(Arena *a, const char *text, size_t length, char open, char close) {
  for (; length && isspace((unsigned char)*text); length--)
    text++;
  while (length && isspace((unsigned char)text[length - 1]))
    length--;
  bool is_wrapped = length >= 2 && text[0] == open && text[length - 1] == close;
  return is_wrapped ? arena_substring(a, text + 1, length - 2) : arena_substring(a, text, length);
}

// The names before the arrow, one for each loop.
static VarList declared_names(Step *step, const char *text, StmtList loops) {
  VarList names = {0};
  for (const char *at = text; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
    const char *name = unwrapped(step->scratch, at, strcspn(at, ","), 0, 0);
    if (!is_identifier(name))
      refuse(step, FT_INVALID, loops.at[0], "`%.80s` in the map is not a name", name);
    PUSH(step->scratch, names, var_iterator(step->arena, name));
  }
  if (names.count != loops.count)
    refuse(step, FT_INVALID, loops.at[0], "the map takes %d iterators, and there are %d loops",
           names.count, loops.count);
  return names;
}

// `loops` are in the order in which they were listed.
static ExprList read_map(Step *step, const char *text, StmtList loops, Stmt *innermost) {
  Arena *a = step->arena, *scratch = step->scratch;
  text = unwrapped(scratch, text, strlen(text), '{', '}');
  VarList symbols = symbols_in_scope(scratch, step->func, step_path(step, innermost)), names = {0};
  PUSH(scratch, symbols, innermost->var);
  const char *arrow = strstr(text, "->");
  if (arrow) {
    names = declared_names(step, unwrapped(scratch, text, arrow - text, '[', ']'), loops);
    APPEND(scratch, symbols, names);
    text = arrow + 2;
  }
  ExprList iterators = {0}, map = {0};
  EACH (loop, SLICE(loops, 0, names.count))
    PUSH(scratch, iterators, expr_symbol(a, loop->var));
  EACH (e, parse_expressions(a, unwrapped(scratch, text, strlen(text), '[', ']'), symbols))
    PUSH(a, map, expr_cast(a, FT_I64, expr_substitute_all(a, e, names, iterators)));
  return map;
}

static void permute(Step *step) {
  StmtList listed = step->args[0].stmts, chain = nest_chain(step, listed);
  StmtList loops = make_bare_nest(step, chain.at[0], LAST(chain));
  if (loops.count != listed.count)
    refuse(step, FT_INVALID, loops.at[0], "every loop from `%s` down to `%s` must be listed",
           step_name(step, loops.at[0]), step_name(step, LAST(loops)));
  MappedNest nest = {loops, read_map(step, step->args[1].text, listed, LAST(loops))};
  Remapping r = {step->func, SLICE(loops, 0, 1), {nest}, 1};
  require_regular_bounds(step, &r);
  apply_remapping(step, &r, "permute");
}

Primitive permute_step = {
    .name = "permute",
    .help = "Runs the iterations of nested loops in the lexicographic order of new coordinates, "
            "which `map` gives as in [i + j, j].",
    .params = {{"loops", ARG_LOOP, .repeated = true}, {"map", ARG_TEXT}},
    .results = {"loops"},
    .more_results = true,
    .run = permute,
};

ft_nest ft_permute(ft_schedule *s, const char *const *loops, int count, const char *map) {
  return nest_of_results(s, APPLY(s, permute, {.texts = loops, .count = count}, {map}));
}

// set_context(S, name): notes which execution context of a machine model runs a statement. Only the
// model reads the note, so the code stays the same.
#include "schedule/step.h"

#include <ft/variables.h>

static void run(Step *step) {
  struct ft_stmt s = *step->args[0].stmt;
  if (s.kind == FT_STMT_FUNC)
    refuse(step, FT_INVALID, NULL, "name a statement inside the function");
  if (!is_identifier(step->args[1].text))
    refuse(step, FT_INVALID, NULL, "the name of a context is an identifier");
  s.context = arena_string(step->arena, step->args[1].text);
  Stmt *noted = stmt_new(step->arena, s);
  step_replace(step, noted, STMTS(noted));
}

Primitive set_context_step = {
    .name = "set_context",
    .help = "Names the execution context, in a machine model, that runs a statement.",
    .params = {{"stmt", ARG_STMT}, {"context", ARG_TEXT}},
    .run = run,
};

void ft_set_context(ft_schedule *s, const char *stmt, const char *context) {
  APPLY(s, set_context, {stmt}, {context});
}

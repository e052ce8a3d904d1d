// label: gives a statement a label, and takes it from any other.
#include "ast/walk.h"
#include "schedule/state.h"

#include <string.h>

static void relabel(Step *step, Stmt *s, const char *label, bool has_it) {
  struct Tag *tag = arena_copy(step->arena, s->tag, 1, sizeof *tag);
  tag->labels = (StringList){0};
  EACH (other, s->tag->labels)
    if (strcmp(other, label) != 0)
      PUSH(step->arena, tag->labels, other);
  if (has_it)
    PUSH(step->arena, tag->labels, arena_string(step->arena, label));
  step_replace(step, s, STMTS(stmt_with_tag(step->arena, step_current(step, s), tag)));
}

void step_label(Step *step, int id, const char *label) {
  EACH (s, stmts_flatten(step->scratch, STMTS(step->func->root)))
    if ((s->tag->id == id) != tag_has_label(s->tag, label))
      relabel(step, s, label, s->tag->id == id);
}

static void label(Step *step) {
  const char *name = step->args[1].text;
  if (!is_identifier(name))
    refuse(step, FT_INVALID, NULL, "a label must be a C identifier");
  step_label(step, step->args[0].stmt->tag->id, name);
  step_result(step, step->args[0].stmt);
  step->keeps_order = true;
}

Primitive label_step = {
    .name = "label",
    .help = "Gives a statement a label, taking it from any other that has it.",
    .params = {{"stmt", ARG_STMT}, {"label", ARG_TEXT}},
    .results = {"stmt"},
    .verbatim = true,
    .run = label,
};

const char *ft_label(ft_schedule *s, const char *stmt, const char *name) {
  return APPLY(s, label, {stmt}, {name}).at[0];
}

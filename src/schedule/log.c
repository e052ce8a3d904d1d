// A step as a line of a script. The IDs of generated statements may change from one release to the
// next, so every result gets a label, and an argument that was given by ID is named afresh. If a
// step made that argument in passing, it gets a label first, on a line of its own.
#include "ast/walk.h"
#include "schedule/arguments.h"
#include "schedule/state.h"
#include "selector/selector.h"
#include "support/map.h"

#include <inttypes.h>
#include <string.h>

static const char *on_one_line(Arena *a, const char *text) {
  char *line = arena_string(a, text);
  for (char *c = line; *c; c++)
    if ((unsigned char)*c < ' ')
      *c = ' ';
  return line;
}

static const char *spell_number(Arena *a, const StepParam *param, int64_t number) {
  if (param->kind == ARG_BOOL)
    return number ? "true" : "false";
  for (int i = 0; param->words && param->words[i]; i++)
    if (i == number)
      return param->words[i];
  return format(a, "%" PRId64, number);
}

static const char *spell_without_ids(Arena *a, Func *f, const char *selector) {
  StringList names = {0};
  EACH (s, select_all(a, f, selector))
    PUSH(a, names, selector_naming(a, f, s));
  return join(a, names, " | ");
}

static const char *spell_value(Arena *a, Func *f, const StepCall *call, const Operand *operands,
                               int i, int k) {
  const StepParam *param = &call->primitive->params[i];
  if (param_is_number(param))
    return spell_number(a, param, argument_number(param, &call->args[i], k));
  const char *text = argument_text(param, &call->args[i], k);
  if (!text)
    return "NULL";
  if (param->kind == ARG_TEXT)
    return is_identifier(text) ? text : format(a, "\"%s\"", on_one_line(a, text));
  if (!operands || !strchr(text, '#'))
    return on_one_line(a, text);
  if (param->kind == ARG_VAR)
    return selector_naming_var(a, f, first_statement(call->primitive, operands), operands[i].var);
  return spell_without_ids(a, f, text);
}

static bool goes_without_saying(const StepParam *param, const StepArg *arg) {
  if (!argument_is_given(param, arg))
    return true;
  bool is_choice = param->kind == ARG_BOOL || param->kind == ARG_WORD;
  return is_choice && (param->optional || param->keyword) && arg->number == param->fallback;
}

const char *spell_call(Arena *a, Func *f, const StepCall *call, const Operand *operands) {
  StringList args = {0};
  bool by_position = true;
  for (int i = 0; i < primitive_param_count(call->primitive); i++) {
    const StepParam *param = &call->primitive->params[i];
    if (goes_without_saying(param, &call->args[i])) {
      by_position &= param->keyword;
      continue;
    }
    StringList values = {0};
    for (int k = 0; k < argument_count(param, &call->args[i]); k++)
      PUSH(a, values, spell_value(a, f, call, operands, i, k));
    const char *text = join(a, values, ", ");
    if (param->keyword || !by_position)
      text = format(a, values.count > 1 ? "%s=[%s]" : "%s=%s", param->key, text);
    PUSH(a, args, text);
    // Whatever followed a list of integers would be read as a part of it.
    by_position &= param->keyword || !(param->repeated && param->kind == ARG_INT);
  }
  return format(a, "%s(%s)", call->primitive->name, join(a, args, ", "));
}

// The labels of a program, with those that only its derived labels still mention.
typedef struct {
  Arena *arena;
  Map labels, seen;
} Labels;

static void note_labels(Labels *known, StringList labels) {
  EACH (label, labels)
    map_put_string(known->arena, &known->labels, label, label);
}

static void note_tag(Labels *known, Tag *tag) {
  if (map_get(&known->seen, tag))
    return;
  map_put(known->arena, &known->seen, tag, tag);
  note_labels(known, tag->labels);
  for (CallSite *site = tag->call; site; site = site->caller)
    note_labels(known, site->labels);
  EACH (source, tag->sources)
    note_tag(known, source);
}

static const char *fresh_label(Labels *known, const char *base) {
  const char *label = base;
  for (int n = 2; map_get_string(&known->labels, label); n++)
    label = format(known->arena, "%s_%d", base, n);
  map_put_string(known->arena, &known->labels, label, label);
  return label;
}

static Stmt *result_at(Step *step, int k) {
  return step->results.at[k] < 0 ? NULL : stmt_find(step->func->root, step->results.at[k]);
}

static const char *natural_label(Stmt *s, const char *word) {
  if (s && (s->kind == FT_STMT_FOR || s->kind == FT_STMT_VAR_DEF) && is_identifier(s->var->name))
    return s->var->name;
  return word && is_identifier(word) ? word : "result";
}

static Labels labels_in_use(Step *step) {
  Labels known = {step->scratch};
  EACH (s, stmts_flatten(step->scratch, STMTS(step->func->root)))
    note_tag(&known, s->tag);
  return known;
}

StmtList unnamed_operands(Step *step, const StepCall *call) {
  StmtList unnamed = {0};
  for (int i = 0; i < primitive_param_count(call->primitive); i++) {
    const StepParam *param = &call->primitive->params[i];
    const Operand *operand = &step->args[i];
    if (!operand->stmt || !strchr(argument_text(param, &call->args[i], 0), '#'))
      continue;
    EACH (s, param->kind == ARG_VAR ? stmt_list(step->scratch, operand->stmt) : operand->stmts)
      if (s->tag->derivation && !s->tag->hidden && !s->tag->labels.count && !CONTAINS(unnamed, s))
        PUSH(step->scratch, unnamed, s);
  }
  return unnamed;
}

const char *label_operand(Step *step, const StepCall *call, Stmt *s) {
  Labels known = labels_in_use(step);
  note_labels(&known, call->names);
  const char *selector = selector_naming(step->scratch, step->func, s);
  const char *label = fresh_label(&known, natural_label(s, "stmt"));
  step_label(step, s->tag->id, label);
  return format(step->arena, "label(%s, %s)", selector, label);
}

static bool needs_labels(Step *step, const StepCall *call) {
  for (int k = 0; k < step->results.count; k++) {
    Stmt *s = result_at(step, k);
    if (s && s->tag->derivation && !s->tag->labels.count)
      return true;
  }
  return call->names.count;
}

const char *label_results(Step *step, const StepCall *call) {
  if (call->names.count > step->results.count)
    refuse(step, FT_INVALID, NULL, "there are %d names for %d results", call->names.count,
           step->results.count);
  if (!needs_labels(step, call))
    return "";
  Labels known = labels_in_use(step);
  note_labels(&known, call->names);
  StringList names = {0};
  for (int k = 0; k < step->results.count; k++) {
    bool is_named = k < call->names.count && strcmp(call->names.at[k], "_") != 0;
    const char *word = k < COUNT_OF(call->primitive->results) ? call->primitive->results[k] : NULL;
    PUSH(step->scratch, names,
         is_named ? call->names.at[k]
                  : fresh_label(&known, natural_label(result_at(step, k), word)));
    step_label(step, step->results.at[k], LAST(names));
  }
  return format(step->scratch, "%s = ", join(step->scratch, names, ", "));
}

// The table of primitives, and what every step uses to look at the program and edit it.
#include "schedule/step.h"

#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/structure.h"
#include "ast/walk.h"
#include "program/print.h"
#include "support/map.h"
#include "support/number.h"

#include <stdarg.h>
#include <stdio.h>

Primitive *const primitives[] = {
#define STEP(name) &name##_step,
#include "schedule/steps.def"
#undef STEP
    NULL};

int primitive_param_count(Primitive *primitive) {
  int count = 0;
  while (count < MAX_STEP_PARAMS && primitive->params[count].key)
    count++;
  return count;
}

StmtList step_path(Step *step, Stmt *s) {
  StmtList path = stmt_path(step->scratch, step->func->root, s->tag->id);
  if (!path.count)
    refuse(step, FT_INTERNAL, s, "`%s` is no longer in the program", step_name(step, s));
  return path;
}

Stmt *step_current(Step *step, Stmt *s) {
  StmtList path = step_path(step, s);
  return LAST(path);
}

Stmt *step_parent(Step *step, Stmt *s) {
  StmtList path = step_path(step, s);
  return path.count > 1 ? path.at[path.count - 2] : NULL;
}

Facts *step_facts(Step *step, Stmt *s) {
  return facts_at(step->arena, step_path(step, s));
}

const char *step_name(Step *step, Stmt *s) {
  return print_tag(step->scratch, s->tag);
}

static void set_root(Step *step, Stmt *root) {
  step->tags.next_id = (int)max64(step->tags.next_id, step->func->next_id);
  step->func = func_with_root(step->arena, step->func, root, step->tags.next_id);
}

void step_replace(Step *step, Stmt *s, StmtList replacement) {
  bool is_root = s->tag->id == step->func->root->tag->id;
  set_root(step, is_root ? replacement.at[0]
                         : stmt_replace(step->arena, step->func->root, s->tag->id, replacement));
}

void step_replace_run(Step *step, Stmt *first, int count, StmtList replacement) {
  set_root(step,
           stmt_replace_run(step->arena, step->func->root, first->tag->id, count, replacement));
}

static void replace_if_changed(Step *step, Stmt *s, Stmt *changed) {
  if (changed != s)
    step_replace(step, s, STMTS(changed));
}

// A jump may go to any ancestor, so jumps are structured in the whole top-level statement.
void step_structure_jumps(Step *step, Stmt *s) {
  StmtList path = step_path(step, s);
  Stmt *top = path.at[path.count > 1];
  replace_if_changed(step, top, structure_jumps(&step->tags, top));
}

void step_structure_extrema(Step *step, Stmt *s) {
  s = step_current(step, s);
  replace_if_changed(step, s, structure_extrema(step->arena, s));
}

void step_guard_bounds(Step *step, Stmt *s) {
  s = step_current(step, s);
  replace_if_changed(step, s, guard_bounds(step->arena, s));
}

void step_result(Step *step, Stmt *s) {
  if (step->results.count >= MAX_STEP_RESULTS)
    refuse(step, FT_LIMIT, NULL, "a step may have at most %d results", MAX_STEP_RESULTS);
  PUSH(step->scratch, step->results, s ? s->tag->id : -1);
}

const char *step_fresh_name(Step *step, const char *base) {
  // The keywords that adding a letter to a name can make.
  static const char *const keywords[] = {"auto", "do", "goto", "if"};
  Arena *a = step->scratch;
  Map taken = {0};
  for (int i = 0; i < COUNT_OF(keywords); i++)
    map_put_string(a, &taken, keywords[i], step);
  EACH (param, step->func->params)
    map_put_string(a, &taken, param.var->name, step);
  EACH (buffer, step->func->buffers)
    map_put_string(a, &taken, buffer.var->name, step);
  EACH (s, stmts_flatten(a, step->func->root->body))
    if (s->var)
      map_put_string(a, &taken, s->var->name, step);
  const char *name = base;
  for (int n = 2; map_get_string(&taken, name); n++)
    name = format(a, "%s%d", base, n);
  return arena_string(step->arena, name);
}

void refuse(Step *step, ft_status status, Stmt *at, const char *format, ...) {
  char reason[sizeof(Error){0}.reason];
  va_list args;
  va_start(args, format);
  vsnprintf(reason, sizeof reason, format, args);
  va_end(args);
  fail_at(step->ctx, status, at ? at->tag->place : (Place){0}, "%s", reason);
}

#include "autodiff/diff.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>

Diff *diff_new(ft_program *program, const ft_grad_options *options) {
  ft_context *ctx = ft_program_context(program);
  Arena *a = arena_new(ctx);
  arena_hold(a, program->arena);
  Diff *d = MAKE(a, Diff, a, ctx, {a, program->original->next_id});
  if (options)
    d->options = *options;
  EACH (buffer, program->original->buffers)
    if (buffer_is_indirect(&buffer))
      fail(ctx, FT_UNSUPPORTED,
           "a derivative cannot follow the pointers behind %s; use arrays and subscripts",
           buffer_noun(a, &buffer));
  check_rules(d);
  d->func = flatten_buffers(a, program->original, has_range_rules(&d->options));
  assert_extents(d, false);
  return d;
}

Note *note(Diff *d, Var *var) {
  Note *found = map_get(&d->notes, var);
  if (!found)
    map_put(d->arena, &d->notes, var, found = NEW(d->arena, Note));
  return found;
}

// By ID, since an edit makes new nodes of all the statements around it.
Remark *remark(Diff *d, Stmt *s) {
  const void *key = (const void *)(intptr_t)(s->tag->id + 1); // NOLINT(performance-no-int-to-ptr)
  Remark *found = map_get(&d->remarks, key);
  if (!found)
    map_put(d->arena, &d->remarks, key, found = NEW(d->arena, Remark));
  return found;
}

void cannot(Diff *d, Stmt *s, const char *format, ...) {
  char reason[1024];
  va_list args;
  va_start(args, format);
  vsnprintf(reason, sizeof reason, format, args);
  va_end(args);
  fail_at(d->ctx, FT_UNSUPPORTED, s->tag->place, "cannot differentiate: %s", reason);
}

Tag *derive(Diff *d, const char *derivation, Stmt *source) {
  return tag_derive(&d->tags, derivation, source->tag, NULL);
}

Var *local_like(Diff *d, Var *var, const char *suffix, int rank) {
  return var_new(d->arena, VAR_LOCAL, format(d->arena, "%s%s", var->name, suffix), var->type, rank);
}

Expr *declare(Diff *d, Stmt *near, const char *name, Expr *value, StmtList *out) {
  Arena *a = d->arena;
  Var *var = var_new(a, VAR_LOCAL, name, value->type, 0);
  PUSH(a, *out, stmt_var_def(a, tag_hidden(&d->tags, near->tag), var, NO_INDEX));
  PUSH(a, *out, stmt_store(a, tag_hidden(&d->tags, near->tag), var, NO_INDEX, value));
  return expr_load(a, var, NO_INDEX);
}

StmtList path_to(Diff *d, Stmt *s) {
  return stmt_path(d->arena, d->func->root, s->tag->id);
}

StmtList path_in_scope(Diff *d, Stmt *s, Var *var) {
  Stmt *def = declaration(d, var);
  StmtList path = path_to(d, s);
  int above = def ? path_to(d, def).count - 1 : 1;
  return SLICE(path, above, path.count);
}

static void forget(Diff *d, StmtList list) {
  EACH (var, vars_read(d->arena, list))
    note(d, var)->survey = NULL;
  EACH (var, vars_written(d->arena, list))
    note(d, var)->survey = NULL;
  d->func->next_id = d->tags.next_id;
}

static void surround(Diff *d, Stmt *s, StmtList before, StmtList after) {
  StmtList list = SLICE(before, 0, before.count);
  PUSH(d->arena, list, LAST(path_to(d, s)));
  APPEND(d->arena, list, after);
  d->func->root = stmt_replace(d->arena, d->func->root, s->tag->id, list);
  forget(d, before.count ? before : after);
}

void insert_before(Diff *d, Stmt *s, StmtList list) {
  surround(d, s, list, NO_STMTS);
}

void insert_after(Diff *d, Stmt *s, StmtList list) {
  surround(d, s, NO_STMTS, list);
}

void replace_with(Diff *d, Stmt *s, StmtList list) {
  forget(d, STMTS(s));
  d->func->root = stmt_replace(d->arena, d->func->root, s->tag->id, list);
  forget(d, list);
}

void set_body(Diff *d, StmtList body) {
  d->func->root = stmt_with_body(d->arena, d->func->root, body);
  forget(d, body);
}

bool is_impure(Stmt *s) {
  return s->value && s->value->kind == EXPR_CALL && !s->value->callee->pure;
}

// Emitting statements into nested lists, with their tags; and refusals.
#include "frontend/translator.h"
#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// A macro's text has no lines to point into, so there the whole statement is quoted.
static Place place_for_error(Translator *t, Node *node) {
  return cursor_place(t->unit,
                      (t->unit->macros.count && t->statement ? t->statement : node)->cursor);
}

void refuse_node(Translator *t, Node *node, const char *format, ...) {
  char reason[1024];
  va_list args;
  va_start(args, format);
  vsnprintf(reason, sizeof reason, format, args);
  va_end(args);

  Text notes = {t->scratch};
  for (CallSite *site = t->frame->site; site; site = site->caller)
    text_printf(&notes, "\n%s:%d: note: in this call of `%s`", site->place.file, site->place.line,
                site->callee);
  if (!t->unit->options.function && !strcmp(t->func->name, "main"))
    text_add(&notes, "\nnote: no kernel was named, so `main` was taken; `ftc -f NAME` names one");
  fail_at(t->unit->ctx, FT_UNSUPPORTED, place_for_error(t, node), "%s%s",
          node->kind == NODE_UNSUPPORTED ? node->name : reason, text_string(&notes));
}

void require_supported_type(Translator *t, Node *node, CType *type) {
  if (type->is_volatile)
    refuse_node(t, node,
                "`volatile` is not in the kernel language; leave it out, or make the "
                "access in an outside function");
  type = ctype_element(type);
  bool is_record = type->record && !type->record->is_complex;
  if (is_record ? !type->record->is_union : type->kind < C_STRUCT)
    return;
  const char *name = ctype_spelling(t->unit, type);
  if (is_record)
    refuse_node(t, node,
                "`%s`: unions and unnamed members are not in the kernel language; use a struct "
                "with named fields, or separate variables",
                name);
  refuse_node(t, node,
              "the type `%s` is not in the kernel language; use bool, an integer of up to 64 bits, "
              "float or double",
              name);
}

Type node_scalar(Translator *t, Node *node) {
  if (node->type->kind == C_SCALAR)
    return node->type->scalar;
  require_supported_type(t, node, node->type);
  refuse_node(t, node,
              "a kernel cannot use this as a number; use subscripts in place of addresses");
}

struct Tag *node_tag(Translator *t, Node *node) {
  return MAKE(t->arena, struct Tag, .labels = node->labels, .call = t->frame->site,
              .place = cursor_place(t->unit, node->cursor), .hidden = t->hiding);
}

struct Tag *helper_tag(Translator *t) {
  struct Tag *tag = node_tag(t, t->statement);
  tag->labels = (StringList){0};
  tag->hidden = true;
  return tag;
}

void emit_stmt(Translator *t, Stmt *s) {
  PUSH(t->scratch, *t->out, s);
}

void emit_fields(Translator *t, struct ft_stmt fields) {
  emit_stmt(t, stmt_new(t->arena, fields));
}

Expr *emit_snapshot(Translator *t, const char *name, Expr *e) {
  Var *var = var_new(t->arena, VAR_LOCAL, name, e->type, 0);
  emit_stmt(t, stmt_var_def(t->arena, helper_tag(t), var, (ExprList){0}));
  emit_stmt(t, stmt_store(t->arena, helper_tag(t), var, (ExprList){0}, e));
  map_put(t->scratch, &t->constants, var, var);
  return expr_load(t->arena, var, (ExprList){0});
}

void nested_open(Translator *t, Nested *nested, Expr *assumed) {
  *nested = (Nested){.outer = t->out, .assumed = t->assumed, .trail_count = t->trail.count};
  t->out = &nested->list;
  PUSH(t->scratch, t->open_lists, ++t->lists);
  if (assumed)
    assume_here(t, assumed);
}

StmtList nested_close(Translator *t, Nested *nested) {
  nested->changes = states_undo(t, nested->trail_count);
  t->out = nested->outer;
  t->open_lists.count--;
  t->assumed = nested->assumed;
  return nested->list;
}

// Emitting statements into nested lists, with their tags.
#include "frontend/translator.h"

CType *scalar_ctype(Translator *t, Type type) {
  int64_t size = (int64_t)ft_type_size(type);
  return MAKE(t->scratch, struct CType, C_SCALAR, type, .size = size, .alignment = size);
}

void require_supported_type(Translator *t, Node *node, CType *type) {
  type = ctype_element(type);
  if (type->kind == C_OTHER)
    refuse_node(
        t, node,
        "the type `%s` is not in the kernel language; use bool, an integer of up to 64 bits, "
        "float or double",
        ctype_spelling(t->unit, type));
}

Type node_scalar(Translator *t, Node *node) {
  if (node->type->kind == C_SCALAR)
    return node->type->scalar;
  require_supported_type(t, node, node->type);
  refuse_node(t, node, "a kernel cannot use this as a number");
}

struct Tag *node_tag(Translator *t, Node *node) {
  return MAKE(t->arena, struct Tag, .labels = node->labels, .call = t->frame->site,
              .place = cursor_place(t->unit, node->cursor), .hidden = t->hiding,
              .is_block_copy = t->is_copying);
}

struct Tag *helper_tag(Translator *t) {
  struct Tag *tag = node_tag(t, t->statement);
  tag->labels = (StringList){0};
  tag->hidden = true;
  return tag;
}

void emit_stmt(Translator *t, Stmt *s) {
  if (stmt_is_write(s) && s->var->kind == VAR_BUFFER)
    note_buffer_store(t, s->var);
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

// Calls of the functions that the text defines, which are inlined.
#include "frontend/translator.h"
#include "support/text.h"

#include <string.h>

OperandList translate_arguments(Translator *t, Node *node) {
  int with_effects = 0;
  EACH (argument, node->parts)
    with_effects += argument->has_effects;
  OperandList operands = {0};
  EACH (argument, node->parts) {
    Operand operand = translate_operand(t, argument);
    with_effects -= argument->has_effects;
    bool may_change = argument->has_effects && with_effects > 0;
    PUSH(t->scratch, operands, may_change ? operand_stabilize(t, operand) : operand);
  }
  return operands;
}

void translate_body(Translator *t) {
  EACH (part, t->frame->function->body->parts)
    translate_statement(t, part);
  if (t->frame->promised.count)
    refuse_node(t, t->frame->promise,
                "ft_no_deps has no loop to speak of; put it in a loop's body, or before the loop");
}

// The kernel is over, so nothing can be reached through what it returns.
static Expr *returned_address(Translator *t, Node *value) {
  Ref pointer = translate_operand(t, value).ref;
  Object *whole = object_whole(pointer.object);
  bool had_escaped = whole && whole->has_escaped;
  Expr *address = ref_address(t, value, pointer);
  if (whole)
    whole->has_escaped = had_escaped;
  return address;
}

void translate_return(Translator *t, Node *node) {
  Frame *frame = t->frame;
  Node *value = node->parts.count ? node->parts.at[0] : NULL;
  Expr *returned = NULL;
  if (value && frame->function->result->kind == C_VOID) {
    translate_effect(t, value);
  } else if (value && !frame->result && frame->function->result->kind == C_POINTER) {
    returned = expr_cast(t->arena, FT_POINTER, returned_address(t, value));
  } else if (value && !frame->result) {
    returned = translate_value(t, value);
  } else if (value) {
    Operand operand = translate_operand(t, value);
    Tag *tag = node == frame->tail ? node_tag(t, node) : helper_tag(t);
    operand_store(t, node, tag, ref_whole(t, frame->result), operand);
  }
  if (!frame->site) {
    check_lent(t);
    emit_fields(t, (struct ft_stmt){FT_STMT_RETURN, node_tag(t, node), .value = returned});
  } else if (node != frame->tail) {
    region_leave(t, region_named(t, "return"), node_tag(t, node));
  }
}

static bool returns_early(Frame *frame) {
  EACH (part, frame->function->body->parts)
    if (part->has_return && part != frame->tail)
      return true;
  return false;
}

static void declare_result(Translator *t, Node *call, Frame *frame) {
  Function *f = frame->function;
  if (f->result->kind == C_VOID)
    return;
  Node *last = f->body->parts.count ? LAST(f->body->parts) : NULL;
  frame->tail = last && last->kind == NODE_RETURN ? last : NULL;
  const char *name = format(t->arena, "%s_result", f->name);
  if (f->result->kind == C_POINTER) {
    f->result_variable.name = name;
    f->result_variable.type = f->result;
    frame->result = declare_pointer(t, call, &f->result_variable, !returns_early(frame));
    return;
  }
  frame->result = object_temporary(t, call, name, f->result);
  frame->result->is_tracked =
      f->result->kind == C_SCALAR && !type_is_float(f->result->scalar) && !returns_early(frame);
}

static Operand read_result(Translator *t, Node *call, Object *result) {
  if (!result)
    return (Operand){0};
  Ref ref = ref_whole(t, result);
  if (result->type->kind != C_SCALAR)
    return (Operand){.ref = result->type->kind == C_POINTER ? pointer_read(t, call, ref) : ref};
  map_put(t->scratch, &t->constants, result->var, result->var);
  return (Operand){scalar_read(t, result)};
}

static void inline_body(Translator *t, Frame *frame) {
  if (!returns_early(frame)) {
    translate_body(t);
    return;
  }
  Region region;
  Tag *tag = helper_tag(t);
  region_open(t, &region, "return", frame->site);
  translate_body(t);
  emit_fields(t, (struct ft_stmt){FT_STMT_BLOCK, tag, .body = region_close(t, &region),
                                  .exits = frame->site});
}

static Operand inline_call(Translator *t, Node *node) {
  Function *f = node->function;
  if (node->parts.count != f->params.count)
    refuse_node(t, node, "`%s` takes %d arguments; give it a prototype", f->name, f->params.count);
  for (CallSite *site = t->frame->site; site; site = site->caller)
    if (!strcmp(site->callee, f->name)) // through a pointer
      refuse_node(t, node, "this call of `%s` is recursion; write a loop", f->name);
  OperandList arguments = translate_arguments(t, node);
  Frame *caller = t->frame;
  StringList labels =
      node->labels.count || t->statement->kind == NODE_LOOP ? node->labels : t->statement->labels;
  Frame frame = {f, MAKE(t->arena, struct CallSite, caller->site, f->name, labels,
                         cursor_place(t->unit, node->cursor))};
  declare_result(t, node, &frame);

  bool was_hiding = t->hiding;
  t->hiding = false;
  t->frame = &frame;
  for (int i = 0; i < arguments.count; i++)
    bind_parameter(t, node, f->params.at[i], arguments.at[i]);
  inline_body(t, &frame);
  t->frame = caller;
  t->hiding = was_hiding;
  return read_result(t, node, frame.result);
}

Operand translate_call(Translator *t, Node *node, bool is_used) {
  if (node->function->builtin)
    return translate_builtin(t, node, is_used);
  if (node->function->is_defined)
    return inline_call(t, node);
  return call_by_name(t, node, translate_arguments(t, node), is_used);
}

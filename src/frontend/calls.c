// Calls. A function that the text defines is inlined; any other is called by its address.
#include "frontend/translator.h"
#include "support/text.h"

#include <string.h>

typedef LIST(Operand) OperandList;

static OperandList translate_arguments(Translator *t, Node *node) {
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

void translate_return(Translator *t, Node *node) {
  Frame *frame = t->frame;
  Node *value = node->parts.count ? node->parts.at[0] : NULL;
  Expr *returned = NULL;
  if (value && frame->function->result->kind == C_VOID) {
    translate_effect(t, value);
  } else if (value && !frame->site) {
    returned = translate_value(t, value);
  } else if (value) {
    Operand operand = translate_operand(t, value);
    Tag *tag = node == frame->tail ? node_tag(t, node) : helper_tag(t);
    operand_store(t, node, tag, ref_whole(t, frame->result), operand);
  }
  if (node != frame->tail)
    emit_fields(t, (struct ft_stmt){FT_STMT_RETURN, node_tag(t, node), .value = returned,
                                    .exits = frame->site});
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
  Object *result = object_temporary(t, call, format(t->arena, "%s_result", f->name), f->result);
  if (f->result->kind == C_POINTER) {
    if (returns_early(frame))
      refuse_node(t, call, "`%s` returns a pointer from several places; return a subscript instead",
                  f->name);
    result->target_shape = target_shape(t, call, f->result, (NodeList){0});
  }
  result->is_tracked =
      f->result->kind == C_SCALAR && !type_is_float(f->result->scalar) && !returns_early(frame);
  frame->result = result;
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
  Nested block;
  Tag *tag = helper_tag(t);
  nested_open(t, &block, NULL);
  translate_body(t);
  nested_close(t, &block); // only the callee's own variables can have changed
  emit_fields(t, (struct ft_stmt){FT_STMT_BLOCK, tag, .body = block.list, .exits = frame->site});
}

static Operand inline_call(Translator *t, Node *node) {
  Function *f = node->function;
  if (node->parts.count != f->params.count)
    refuse_node(t, node, "`%s` takes %d arguments; give it a prototype", f->name, f->params.count);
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

static const char *parameter_text(Translator *t, Node *call, CType *type) {
  if (type->kind == C_SCALAR || type->kind == C_VOID)
    return ft_type_name(type->scalar);
  CType *element = ctype_is_pointer(type) ? ctype_element(type->target) : type;
  if (element == type || (element->kind != C_SCALAR && element->kind != C_VOID))
    refuse_node(
        t, call,
        "the outside function `%s` takes or returns `%s`; it may take numbers and arrays of "
        "numbers, and return a number",
        call->function->name, ctype_spelling(t->unit, type));
  return format(t->scratch, "%s%s *", type->target->is_const ? "const " : "",
                ft_type_name(element->scalar));
}

// These have no operator, and are known to depend on their arguments alone.
static bool is_pure_libm(const char *name) {
  static const char *const names[] = {"ldexp", "scalbn", "ilogb", "exp10", "j0", "j1", "y0", "y1"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    size_t length = strlen(names[i]);
    if (!strncmp(name, names[i], length) && (!name[length] || !strcmp(name + length, "f")))
      return true;
  }
  return false;
}

void require_c_convention(Translator *t, Node *where, Function *f) {
  if (clang_getFunctionTypeCallingConv(clang_getCursorType(f->cursor)) != CXCallingConv_C)
    refuse_node(t, where,
                "`%s` has a calling convention other than C's; wrap it in a function that has C's",
                f->name);
}

static Outside *describe_outside(Translator *t, Node *call) {
  Function *f = call->function;
  Outside *known = map_get(&t->objects, f);
  if (known)
    return known;
  require_c_convention(t, call, f);
  CXType signature = clang_getCursorType(f->cursor);
  if (clang_getNumArgTypes(signature) != call->parts.count ||
      (clang_isFunctionTypeVariadic(signature) && call->parts.count))
    refuse_node(t, call,
                "`%s` has no fixed list of parameters; call it from an outside function that has%s",
                f->name, strstr(f->name, "printf") ? ", or report an error with ft_assert" : "");
  if (ctype_is_pointer(f->result))
    refuse_node(t, call, "the outside function `%s` returns a pointer; pass the array in instead",
                f->name);
  StringList params = {0};
  for (int i = 0; i < call->parts.count; i++)
    PUSH(t->scratch, params,
         parameter_text(t, call, ctype_of(t->unit, clang_getArgType(signature, i))));
  const char *prototype = format(t->arena, "%s %s(%s)", parameter_text(t, call, f->result),
                                 f->symbol, params.count ? join(t->scratch, params, ", ") : "void");
  OutsideSymbol symbol = outside_symbol(t->unit->ctx, f->symbol);
  known = MAKE(t->arena, Outside, f->symbol, prototype, f->result->scalar,
               symbol.registered ? symbol.pure : is_pure_libm(f->symbol));
  map_put(t->scratch, &t->objects, f, known);
  return known;
}

Expr *address_of_ref(Translator *t, Node *where, Ref pointer) {
  Object *object = pointer.object;
  if (!object)
    return expr_const(t->arena, FT_POINTER, (Value){0});
  if (object->kind == OBJECT_UNION)
    refuse_node(t, where, "this pointer switches between arrays; make a call for each of them");
  if (object->type->kind != C_SCALAR)
    refuse_node(t, where, "only the address of a number can leave a kernel; pass an array of them");
  return expr_new(t->arena,
                  (struct ft_expr){EXPR_ADDRESS, FT_POINTER, .var = object_var(t, where, object),
                                   .args = pointer.index});
}

static Expr *outside_argument(Translator *t, Node *argument, Operand operand) {
  if (operand.value)
    return operand.value;
  Ref pointer = operand.ref;
  if (pointer.object && pointer.object->type->kind == C_VOID)
    ref_dereference(t, argument, pointer, argument->type->target);
  Expr *address = address_of_ref(t, argument, pointer),
       *valid = pointer.object ? pointer.valid : NULL;
  if (valid && !expr_is(valid, 1) &&
      !(expr_is_op(valid, FT_OP_NE) && valid->args.at[0]->type == FT_POINTER))
    refuse_node(t, argument,
                "this pointer may have been set to null; test it, and make a call for each case");
  return address;
}

static Operand call_outside(Translator *t, Node *node, bool is_used) {
  Outside *callee = describe_outside(t, node);
  OperandList operands = translate_arguments(t, node);
  ExprList args = {0};
  for (int i = 0; i < operands.count; i++)
    PUSH(t->scratch, args, outside_argument(t, node->parts.at[i], operands.at[i]));
  Expr *call = expr_new(
      t->arena, (struct ft_expr){EXPR_CALL, callee->result, .callee = callee, .args = args});
  if (is_used)
    return (Operand){callee->pure
                         ? call
                         : emit_snapshot(t, format(t->scratch, "%s_result", callee->name), call)};
  emit_fields(t, (struct ft_stmt){FT_STMT_EVAL, node_tag(t, node), .value = call});
  return (Operand){0};
}

Operand translate_call(Translator *t, Node *node, bool is_used) {
  if (node->function->builtin)
    return translate_builtin(t, node);
  return node->function->is_defined ? inline_call(t, node) : call_outside(t, node, is_used);
}

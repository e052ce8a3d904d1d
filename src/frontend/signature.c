// The kernel's own parameters and result.
//
// A struct that is passed or returned by value is a pointer here. Only the typed entry has the C
// function's signature.
#include "ast/walk.h"
#include "frontend/translator.h"

#include <string.h>

// For `a[restrict n]`, libclang shows the qualifier only in the spelling of the function's type.
static bool is_restrict(Translator *t, Function *kernel, int position) {
  Decl *param = kernel->params.at[position];
  if (param->type->kind == C_POINTER)
    return clang_isRestrictQualifiedType(param->type->clang);
  const char *at =
      strchr(unit_string(t->unit, clang_getTypeSpelling(clang_getCursorType(kernel->cursor))), '(');
  for (int depth = 0; at && *at && position >= 0; at++) {
    depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    position -= *at == ',' && depth == 1;
    if (!position && *at == '*') {
      const char *word = at + 1;
      while (!strncmp(word, "const ", strlen("const ")) || !strncmp(word, "__", 2))
        word += *word == '_' ? 2 : strlen("const ");
      if (!strncmp(word, "restrict", strlen("restrict")))
        return true;
    }
  }
  return false;
}

static Operand add_pointer(Translator *t, Node *where, Function *kernel, Decl *decl) {
  Arena *a = t->arena;
  ExprList shape = {0};
  if (decl->type->kind == C_POINTER)
    PUSH(a, shape, NULL);
  CType *array = decl->type->kind == C_POINTER ? decl->type->target : decl->type;
  APPEND(a, shape, type_shape(t, where, array, decl->extents));

  Var *symbol = var_new(a, VAR_PARAM, decl->name, FT_POINTER, 0);
  Object *memory = object_new(t, OBJECT_BUFFER, decl->name, array, shape, &decl->is_flat);
  CType *element = memory->type;
  memory->buffer.base = expr_symbol(a, symbol);
  memory->buffer.is_restrict = is_restrict(t, kernel, t->func->params.count);
  Param param = {symbol,
                 element->scalar,
                 shape,
                 .is_const = array->is_const,
                 .is_restrict = memory->buffer.is_restrict,
                 .type_name = ctype_exact_name(t->unit, element)};
  if (element->kind == C_STRUCT) {
    param.struct_size = element->size > 0 ? element->size : 0;
    param.struct_name = element->record->name;
  } else if (element->kind == C_SCALAR || element->kind == C_POINTER) {
    object_var(t, memory);
  }
  PUSH(a, t->func->params, param);

  Ref pointer = ref_decay(ref_whole(t, memory));
  pointer.valid =
      expr_binary(a, FT_OP_NE, memory->buffer.base, expr_const(a, FT_POINTER, (Value){0}));
  return (Operand){.ref = pointer};
}

// A definition in the old style takes a `float` as a `double`, and a narrow integer as an `int`.
static CType *passed_type(Translator *t, Function *kernel, Decl *decl) {
  CXType passed = clang_getArgType(clang_getCursorType(kernel->cursor), t->func->params.count);
  return passed.kind == CXType_Invalid ? decl->type : ctype_of(t->unit, passed);
}

static Operand add_scalar(Translator *t, Node *where, Function *kernel, Decl *decl) {
  Arena *a = t->arena;
  require_supported_type(t, where, decl->type);
  CType *type = passed_type(t, kernel, decl);
  Expr *value = expr_symbol(a, func_add_scalar(a, t->func, decl->name, type->scalar));
  LAST(t->func->params).type_name = ctype_exact_name(t->unit, type);
  if (value->type == FT_U32) // which shows that `i + 1` does not wrap where `i < n`
    assume_here(t, expr_compare(a, FT_OP_LE, expr_index(a, value), expr_int(a, UINT32_MAX)));
  return (Operand){value};
}

static Object *add_struct(Translator *t, Node *where, const char *name, CType *type,
                          bool is_result) {
  Arena *a = t->arena;
  ExprList shape = LIST_COPY(a, EXPRS(expr_int(a, 1)));
  Var *symbol = var_new(a, VAR_PARAM, name, FT_POINTER, 0);
  Object *memory = object_new(t, OBJECT_BUFFER, name, type, shape, NULL);
  memory->buffer = (Buffer){.base = expr_symbol(a, symbol), .is_restrict = true};
  memory->is_read_only = !is_result;
  PUSH(a, t->func->params,
       (Param){symbol, .extents = shape, .struct_size = type->size,
               .struct_name = type->record->name, .is_const = !is_result,
               .by_value = describe_aggregate(t, where, type), .is_result = is_result});
  return memory;
}

static void add_parameter(Translator *t, Node *where, Function *kernel, Decl *decl) {
  if (!*decl->name)
    refuse_node(t, where, "this parameter has no name; give it one");
  PUSH(t->scratch, t->named_types, decl->type);
  Operand argument;
  if (decl->type->kind == C_STRUCT)
    argument = (Operand){
        .ref = ref_decay(ref_whole(t, add_struct(t, where, decl->name, decl->type, false)))};
  else
    argument = (ctype_is_pointer(decl->type) ? add_pointer : add_scalar)(t, where, kernel, decl);
  EACH (extent, decl->extents)
    if (extent->has_effects)
      refuse_node(t, extent, "this extent has a call or a side effect; pass it as a parameter");
  bind_parameter(t, where, decl, argument);
}

static void add_result(Translator *t, Node *where, Function *kernel) {
  CType *type = kernel->result;
  require_c_convention(t, where, clang_getCursorType(kernel->cursor));
  require_supported_type(t, where, type);
  PUSH(t->scratch, t->named_types, type);
  t->func->result = type->scalar;
  t->func->result_name = ctype_exact_name(t->unit, type);
  if (type->kind != C_STRUCT)
    return;
  Ref place = ref_decay(ref_whole(t, add_struct(t, where, "ft_result", type, true)));
  t->frame->result =
      MAKE(t->scratch, Object, .place = arena_copy(t->scratch, &place, 1, sizeof place));
}

// Makes a declaration the statement in hand. Null if it has been refused.
static Node *enter_declaration(Translator *t, const void *key, CXCursor cursor, CType *type) {
  Node *node = map_get(&t->lessons->calls, key);
  if (!node)
    map_put(t->scratch, &t->lessons->calls, key,
            node = MAKE(t->scratch, Node, NODE_DECLARE, type, cursor));
  t->statement = node;
  return has_learned(t, LESSON_REFUSED, node) ? NULL : node;
}

void translate_signature(Translator *t, Function *kernel) {
  EACH (decl, kernel->params)
    if (enter_declaration(t, decl, decl->cursor, decl->type))
      add_parameter(t, t->statement, kernel, decl);
  if (enter_declaration(t, kernel, kernel->cursor, kernel->result))
    add_result(t, t->statement, kernel);
}

// C works out a parameter's extents once, and the body may read them again.
void require_fixed_extents(Translator *t, Function *kernel, StmtList body) {
  EACH (param, t->func->params)
    EACH (extent, SLICE(param.extents, param.extents.count > 0, param.extents.count))
      if (extent && !t->guessed_wrong && stmts_change(body, extent))
        fail_at(t->unit->ctx, FT_UNSUPPORTED, cursor_place(t->unit, kernel->cursor),
                "the kernel changes what gives `%s` its extents; pass those as parameters",
                param.var->name);
}

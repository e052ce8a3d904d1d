// Translates the kernel itself: its signature, and its body until no guess has proved wrong.
#include "ast/walk.h"
#include "frontend/translator.h"
#include "program/verify.h"
#include "recover/recover.h"
#include "support/context.h"
#include "support/text.h"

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
  require_supported_type(t, where, array);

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
  } else if (element->kind == C_SCALAR) {
    object_var(t, where, memory);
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

static void translate_signature(Translator *t, Function *kernel) {
  Node *where = MAKE(t->scratch, Node, NODE_DECLARE, kernel->result, kernel->cursor);
  t->statement = where;
  require_c_convention(t, where, kernel);
  require_supported_type(t, where, kernel->result);
  if (kernel->result->kind != C_SCALAR && kernel->result->kind != C_VOID)
    refuse_node(t, where,
                "a kernel can only return a number; write other results through a parameter");
  t->func->result = kernel->result->scalar;
  t->func->result_name = ctype_exact_name(t->unit, kernel->result);

  CTypeList types = {0};
  PUSH(t->scratch, types, kernel->result);
  EACH (decl, kernel->params) {
    where->cursor = decl->cursor;
    if (!*decl->name)
      refuse_node(t, where, "this parameter has no name; give it one");
    if (decl->type->kind == C_STRUCT)
      refuse_node(t, where, "a kernel cannot take a struct by value; pass a pointer to `%s`",
                  decl->name);
    PUSH(t->scratch, types, decl->type);
    Operand argument;
    if (ctype_is_pointer(decl->type)) {
      argument = add_pointer(t, where, kernel, decl);
    } else {
      argument = add_scalar(t, where, kernel, decl);
    }
    EACH (extent, decl->extents)
      if (extent->has_effects)
        refuse_node(t, extent, "this extent has a call or a side effect; pass it as a parameter");
    bind_parameter(t, where, decl, argument);
  }
  t->func->definitions = ctype_definitions(t->unit, types);
}

// C lets a store change only objects of its own type, signed or not, unless it stores bytes.
static bool may_change_fields(Translator *t, StmtList body) {
  EACH (s, stmts_flatten(t->scratch, body))
    if (s->value && s->value->kind == EXPR_CALL && !s->value->callee->pure)
      return true;
  EACH (var, vars_written(t->scratch, body)) {
    const Buffer *buffer = func_buffer(t->func, var);
    if (!buffer || (buffer->is_restrict && !buffer->is_field))
      continue;
    if (t->unit->dialect.types_may_overlap)
      return true;
    if (!type_is_integer(var->type))
      continue;
    for (Type type = FT_VOID; ft_type_name(type); type++)
      if (type_is_integer(type) && t->trusted_types & 1U << type &&
          (ft_type_size(type) == ft_type_size(var->type) || ft_type_size(var->type) == 1 ||
           ft_type_size(type) == 1))
        return true;
  }
  return false;
}

static StmtList walk_once(Translator *t, Function *kernel) {
  Frame frame = {0};
  StmtList body = {0};
  t->frame = &frame;
  t->out = &body;
  PUSH(t->scratch, t->open_lists, 0);
  t->func = MAKE(t->arena, struct Func, kernel->symbol);
  translate_signature(t, kernel);
  frame.function = kernel;
  translate_body(t);
  body = resolve_unions(t, body);
  if (t->trusted_types && may_change_fields(t, body))
    t->distrusts_fields = t->guessed_wrong = true;
  t->frame = NULL;
  t->out = NULL;
  return body;
}

// The premise is asserted too, so that whatever is made from the Func alone is never wrong.
static Func *with_exact(Translator *t, Func *f, Func *exact) {
  Arena *a = t->arena;
  struct Func *completed = func_copy(a, exact);
  Expr *premise = whole_premise(t, completed);
  Tags tags = {a, f->next_id};
  StmtList body = {0};
  if (premise)
    PUSH(a, body,
         stmt_new(a, (struct ft_stmt){FT_STMT_ASSERT, tag_hidden(&tags, f->root->tag),
                                      .cond = premise}));
  APPEND(a, body, f->root->body);
  struct Func *result =
      func_copy(a, func_with_root(a, f, stmt_with_body(a, f->root, body), tags.next_id));
  result->premise = premise;
  result->exact = completed;
  return result;
}

// `t` comes with the version's options, and is left as the last walk left it.
static Func *translate_version(Translator *t, Unit *u, Function *kernel) {
  StmtList body;
  do {
    *t = (Translator){u,
                      u->lasting,
                      u->arena,
                      .is_exact = t->is_exact,
                      .sees_failed_malloc = t->sees_failed_malloc,
                      .distrusts_fields = t->distrusts_fields};
    body = walk_once(t, kernel);
  } while (t->guessed_wrong);

  Arena *a = t->arena;
  body = drop_unneeded(t, body);
  if (t->has_closed_forms) // inside a loop, its number of trips is known not to be negative
    body = simplify_exprs_in(a, NULL, body);
  distrust_extents(t, body);
  Tag *tag = MAKE(a, struct Tag, .place = cursor_place(u, kernel->cursor));
  t->func->root = stmt_new(a, (struct ft_stmt){FT_STMT_FUNC, tag, .body = body});
  t->func->files = unit_files(u);
  if (!u->macros.count &&
      ((u->uses_plain_char && !u->dialect.is_char_named) || unit_names_target(u)))
    t->func->only_for = u->dialect.target->triple;
  Func *f = func_number(a, t->func);
  verify_func(u->ctx, f, FT_UNSUPPORTED);
  return recover_dimensions(a, f);
}

static Func *forget_failure(ft_context *ctx, const Error *before) {
  ctx->error = *before;
  return NULL;
}

// The version with the kernel's own branches for a failed malloc. Null if it has none, or if they
// are not in the kernel language; a failure is then reported as any other.
static Func *translate_with_failed_malloc(Unit *u, Function *kernel) {
  const Error *before = arena_copy(u->arena, &u->ctx->error, 1, sizeof *before);
  GUARD(u->ctx, forget_failure(u->ctx, before));
  Translator t = {.is_exact = true, .sees_failed_malloc = true};
  Func *f = translate_version(&t, u, kernel);
  return locals_tested_for_null(u->arena, f->root->body).count > t.own_null_tests ? f : NULL;
}

Func *translate_kernel(Unit *u, Function *kernel) {
  Translator t = {0};
  Func *f = translate_version(&t, u, kernel);
  Func *exact = t.allocates ? translate_with_failed_malloc(u, kernel) : NULL;
  if (!exact && t.premises.count)
    exact = translate_version(&(Translator){.is_exact = true}, u, kernel);
  return exact ? with_exact(&t, f, exact) : f;
}

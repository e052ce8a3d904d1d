// What a file shows of a variable: whether pointers may reach it, and its value.
#include "frontend/annotations.h"
#include "frontend/regions/tree.h"

#include <string.h>

enum { MAX_HINT_DEPTH = 12 };

static enum CXVisitorResult note_array(CXCursor field, CXClientData found) {
  CXType type = clang_getCanonicalType(clang_getCursorType(field));
  if (type.kind == CXType_Record)
    clang_Type_visitFields(type, note_array, found);
  *(bool *)found |= is_array_type(type);
  return CXVisit_Continue;
}

// An array in it becomes a pointer without any `&`.
static bool holds_array(CXType type) {
  bool found = false;
  if (type.kind == CXType_Record)
    clang_Type_visitFields(type, note_array, &found);
  return found;
}

static bool global_escapes(ft_unit *u, Variable *v) {
  if (clang_getCursorLinkage(v->cursor) != CXLinkage_Internal)
    return true;
  if (!u->file_mentions.count)
    u->file_mentions = count_mentions(u->arena, u->text, (Stretch){0, (int)strlen(u->text)});
  NameUses *mentions = map_get_string(&u->file_mentions, v->name);
  return !mentions || mentions->is_address_taken;
}

// This goes by the text. Clang silently drops a statement that needs a declaration which it could
// not read, and then the tree lacks a mention.
bool variable_escapes(ft_unit *u, Variable *v) {
  if (holds_array(v->type) || (is_array_type(v->type) && !v->is_parameter))
    return true;
  if (!v->owner)
    return clang_Cursor_hasAttrs(v->cursor) || global_escapes(u, v);
  NameUses *mentions = map_get_string(&v->owner->mentions, v->name);
  EACH (offset, mentions ? mentions->offsets : (IntList){0})
    if (!map_get(&v->owner->seen, u->text + offset))
      return true;
  return (mentions && mentions->is_address_taken) ||
         cursor_has_attribute(&u->clang, v->cursor, "cleanup");
}

static bool evaluate(CXCursor expression, int64_t *value) {
  CXEvalResult result = clang_Cursor_isNull(expression) ? NULL : clang_Cursor_Evaluate(expression);
  if (!result)
    return false;
  bool is_integer = clang_EvalResult_getKind(result) == CXEval_Int;
  *value = is_integer ? clang_EvalResult_getAsLongLong(result) : 0;
  clang_EvalResult_dispose(result);
  return is_integer;
}

bool phrase_is_constant(Phrase *p, int64_t *value) {
  return evaluate(p->cursor, value);
}

bool variable_is_constant(ft_unit *u, Variable *v, int64_t *value) {
  if (!is_integer_type(v->type) || v->is_parameter || clang_isVolatileQualifiedType(v->type))
    return false;
  bool is_fixed = clang_isConstQualifiedType(v->type) ||
                  (v->owner && !v->writes.count && !variable_escapes(u, v));
  CXCursor definition = clang_getCursorDefinition(v->cursor);
  return is_fixed && evaluate(clang_Cursor_getVarDeclInitializer(definition), value);
}

Phrase *sole_value(ft_unit *u, Variable *v) {
  if (!v->owner || v->is_parameter || variable_escapes(u, v))
    return NULL;
  Phrase *initial = initializer_of(v->declaration);
  if (initial || v->writes.count != 1)
    return v->writes.count ? NULL : initial;
  Phrase *write = v->writes.at[0];
  return binary_kind(write) == CXBinaryOperator_Assign ? write->parts.at[1] : NULL;
}

static bool hint_of_variable(ft_unit *u, Variable *v, int depth, double *value);

static bool hint_of(ft_unit *u, Phrase *e, int depth, double *value) {
  int64_t constant;
  if (phrase_is_constant(e, &constant)) {
    *value = (double)constant;
    return true;
  }
  e = bare(e);
  if (depth > MAX_HINT_DEPTH || !is_integer_type(e->type))
    return false;
  if (named_variable(e))
    return hint_of_variable(u, e->variable, depth + 1, value);
  if (e->kind == CXCursor_CStyleCastExpr)
    return hint_of(u, LAST(e->parts), depth + 1, value);
  double x, y;
  if (!binary_kind(e) || !hint_of(u, e->parts.at[0], depth + 1, &x) ||
      !hint_of(u, e->parts.at[1], depth + 1, &y))
    return false;
  switch (binary_kind(e)) {
  case CXBinaryOperator_Add: *value = x + y; return true;
  case CXBinaryOperator_Sub: *value = x - y; return true;
  case CXBinaryOperator_Mul: *value = x * y; return true;
  case CXBinaryOperator_Div: *value = y ? x / y : 0; return y;
  default: return false;
  }
}

// Those in this file are all the calls of a static function, and are likely to be all beside
// `main`.
static bool sees_all_calls(ft_unit *u, Definition *d) {
  EACH (other, u->definitions)
    if (!strcmp(other->name, "main"))
      return true;
  return clang_getCursorLinkage(d->cursor) == CXLinkage_Internal;
}

// The largest that is passed, as that call takes the most time.
static bool hint_of_parameter(ft_unit *u, Variable *v, int depth, double *value) {
  Definition *d = v->owner;
  int position = 0, calls = 0;
  while (position < clang_Cursor_getNumArguments(d->cursor) &&
         cursor_offset(clang_Cursor_getArgument(d->cursor, position)) != v->offset)
    position++;
  EACH (caller, sees_all_calls(u, d) ? u->definitions : (DefinitionList){0}) {
    if (!definition_mentions(u, caller, d->name))
      continue;
    definition_tree(u, caller);
    EACH (call, caller->calls) {
      double passed;
      if (callee_definition(u, call) != d)
        continue;
      if (position + 1 >= call->parts.count ||
          !hint_of(u, call->parts.at[position + 1], depth + 2, &passed))
        return false;
      *value = calls++ && *value > passed ? *value : passed;
    }
  }
  return calls;
}

static bool hint_of_variable(ft_unit *u, Variable *v, int depth, double *value) {
  if (v->is_parameter)
    return v->owner && !v->writes.count && hint_of_parameter(u, v, depth, value);
  Phrase *given = sole_value(u, v);
  return given && hint_of(u, given, depth, value);
}

bool typical_value(ft_unit *u, Variable *v, int64_t *value) {
  double hint;
  if (!hint_of_variable(u, v, 0, &hint) || hint < -0x1p62 || hint > 0x1p62)
    return false;
  *value = (int64_t)hint;
  return true;
}

// Prints types as C, and the definitions of structs and enums so that they stand alone. A struct
// gets the layout of the original, whatever attributes, pragmas or flags gave it that.
#include "frontend/ctype.h"
#include "support/number.h"
#include "support/text.h"

#include <inttypes.h>
#include <string.h>

// "enum mode", or the typedef of an unnamed one. Null for any other type, and for an enum that a
// plain list of its constants would give another size.
static const char *enum_name(Unit *u, CType *type) {
  CXCursor declaration = clang_getTypeDeclaration(type->clang);
  if (type->clang.kind != CXType_Enum || type->size != 4 || clang_Cursor_isAnonymous(declaration))
    return NULL;
  return unit_string(u, clang_getTypeSpelling(clang_getCursorType(declaration)));
}

// C tells these from the types of <stdint.h> that have their size and sign.
static const char *distinct_scalar_name(Unit *u, CType *type) {
  switch (type->clang.kind) {
  case CXType_Char_S:
  case CXType_Char_U: return "char";
  case CXType_LongLong: return "long long";
  case CXType_ULongLong: return "unsigned long long";
  default: return enum_name(u, type);
  }
}

typedef struct {
  Unit *unit;
  CTypeList wanted;
  int depth; // of the lists of members that are open
  Map defined, defined_enums;
  Text text;
} Definitions;

static const char *keyword(Record *record) {
  return record->is_union ? "union" : "struct";
}

static bool has_tag(Record *record) {
  return strchr(record->name, ' ');
}

static const char *members(Definitions *d, CType *type);

static void define(Definitions *d, CType *type) {
  Record *record = type->record;
  if (record->is_complex || map_get(&d->defined, record))
    return;
  map_put(d->unit->arena, &d->defined, record, record);
  const char *body = record->fields.count ? members(d, type) : "";
  if (has_tag(record))
    text_printf(&d->text, "%s%s;\n", record->name, body);
  else
    text_printf(&d->text, "typedef %s%s %s;\n", keyword(record), body, record->name);
}

static void define_enum(Definitions *d, CType *type, const char *name) {
  Arena *a = d->unit->arena;
  if (map_get_string(&d->defined_enums, name))
    return;
  map_put_string(a, &d->defined_enums, name, name);
  StringList constants = {0};
  EACH (member, cursor_children(d->unit, clang_getTypeDeclaration(type->clang))) {
    if (member.kind != CXCursor_EnumConstantDecl)
      continue;
    Value value = value_wrap(type->scalar, clang_getEnumConstantDeclUnsignedValue(member));
    PUSH(
        a, constants,
        format(a, "%s = %" PRId64, unit_string(d->unit, clang_getCursorSpelling(member)), value.i));
  }
  if (strncmp(name, "enum ", strlen("enum ")) != 0)
    text_printf(&d->text, "typedef enum { %s } %s;\n", join(a, constants, ", "), name);
  else
    text_printf(&d->text, "%s { %s };\n", name, join(a, constants, ", "));
}

static const char *scalar_name(Definitions *d, CType *type) {
  const char *name = distinct_scalar_name(d->unit, type);
  if (name && type->clang.kind == CXType_Enum)
    define_enum(d, type, name);
  return name ? name : ft_type_name(type->scalar);
}

static const char *declare(Definitions *d, CType *type, const char *declarator);

// A struct with a tag that a member points at is defined later, since it may hold the one that is
// being defined. What a kernel has no type for is pointed at as void.
static const char *declare_target(Definitions *d, CType *type, const char *declarator) {
  Arena *a = d->unit->arena;
  const char *qualifier = type->is_const ? "const " : "";
  if (type->kind == C_OTHER || (type->record && !type->record->name))
    return format(a, "%svoid %s", qualifier, declarator);
  if (!d->depth || !type->record || type->record->is_complex || !has_tag(type->record))
    return declare(d, type, declarator);
  PUSH(a, d->wanted, type);
  return format(a, "%s%s %s", qualifier, type->record->name, declarator);
}

static const char *declare(Definitions *d, CType *type, const char *declarator) {
  Arena *a = d->unit->arena;
  const char *qualifier = type->is_const ? "const " : "";
  switch (type->kind) {
  case C_SCALAR: return format(a, "%s%s %s", qualifier, scalar_name(d, type), declarator);
  case C_POINTER:
    return declare_target(d, type->target,
                          format(a, type->target->kind == C_ARRAY ? "(*%s%s)" : "*%s%s",
                                 *declarator ? qualifier : "", declarator));
  case C_ARRAY:
    return declare(d, type->target,
                   type->length < 0 ? format(a, "%s[]", declarator)
                                    : format(a, "%s[%" PRId64 "]", declarator, type->length));
  case C_STRUCT:
    if (!type->record->name)
      return format(a, "%s%s%s %s", qualifier, keyword(type->record), members(d, type), declarator);
    define(d, type);
    return format(a, "%s%s %s", qualifier, type->record->name, declarator);
  case C_OTHER: return format(a, "__typeof__(%s) %s", ctype_spelling(d->unit, type), declarator);
  default: return format(a, "%svoid %s", qualifier, declarator);
  }
}

static int64_t round_up(int64_t x, int64_t unit) {
  return ceil_div(x, unit) * unit;
}

// The attributes that put the field where it is, if those before it end at that bit.
static const char *placement(Arena *a, CType *whole, Field *field, int64_t end) {
  int64_t natural = ctype_element(field->type)->alignment, start = 8 * field->offset + field->bit;
  if (field->is_bit_field) {
    bool fits = field->width && end % (8 * natural) + field->width <= 8 * natural;
    bool is_natural = start == (fits ? end : round_up(end, 8 * natural));
    return is_natural && natural <= whole->alignment ? "" : " __attribute__((packed))";
  }
  if (natural <= whole->alignment && round_up(end, 8 * natural) == start)
    return "";
  int64_t alignment = 1;
  while (round_up(end, 8 * alignment) < start)
    alignment *= 2;
  return format(a, " __attribute__((packed, aligned(%" PRId64 ")))", alignment);
}

static const char *members(Definitions *d, CType *type) {
  Text text = {d->unit->arena};
  int64_t end = 0, alignment = 1;
  text_add(&text, " {");
  d->depth++;
  EACH (field, type->record->fields) {
    const char *attributes = placement(text.arena, type, field, type->record->is_union ? 0 : end);
    text_printf(&text, " %s%s%s;", declare(d, field->type, field->name),
                field->is_bit_field ? format(text.arena, " : %d", field->width) : "", attributes);
    end = 8 * field->offset + field->bit +
          (field->is_bit_field ? field->width : 8 * max64(field->type->size, 0));
    if (!*attributes)
      alignment = max64(alignment, ctype_element(field->type)->alignment);
  }
  d->depth--;
  text_add(&text, " }");
  if (alignment < type->alignment)
    text_printf(&text, " __attribute__((aligned(%" PRId64 ")))", type->alignment);
  return text_string(&text);
}

static const char *ctype_declaration(Unit *u, CType *type, const char *declarator) {
  return declare(&(Definitions){u, .text = {u->arena}}, type, declarator);
}

const char *ctype_exact_name(Unit *u, CType *type) {
  if (type->kind != C_POINTER)
    return distinct_scalar_name(u, type);
  const char *name = ctype_declaration(u, type, "");
  return name[strlen(name) - 1] == '*' ? arena_string(u->lasting, name) : NULL;
}

const char *ctype_definitions(Unit *u, CTypeList types) {
  Definitions d = {u, LIST_COPY(u->arena, types), .text = {u->lasting}};
  for (int i = 0; i < d.wanted.count; i++)
    declare(&d, d.wanted.at[i], "");
  return d.text.length ? text_string(&d.text) : NULL;
}

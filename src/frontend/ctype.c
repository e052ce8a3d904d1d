// Reads libclang's types, and prints struct definitions that stand alone.
#include "frontend/ctype.h"
#include "support/text.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_TYPE_DEPTH = 256 };

static CType *read_type(Unit *u, CXType type, int depth);

static Type scalar_of(CXType type) {
  long long size = clang_Type_getSizeOf(type);
  int rank = size == 1 ? 0 : size == 2 ? 1 : size == 4 ? 2 : 3;
  switch (type.kind) {
  case CXType_Bool: return FT_BOOL;
  case CXType_Char_S:
  case CXType_SChar:
  case CXType_Short:
  case CXType_Int:
  case CXType_Long:
  case CXType_LongLong: return FT_I8 + rank;
  case CXType_Char_U:
  case CXType_UChar:
  case CXType_UShort:
  case CXType_UInt:
  case CXType_ULong:
  case CXType_ULongLong: return FT_U8 + rank;
  case CXType_Float: return FT_F32;
  case CXType_Double: return FT_F64;
  case CXType_Enum:
    return scalar_of(
        clang_getCanonicalType(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type))));
  default: return FT_VOID;
  }
}

static Record *read_record(Unit *u, CXCursor declaration, int depth) {
  Record *record = map_get(&u->records, cursor_identity(declaration));
  if (record)
    return record;
  record = NEW(u->arena, Record);
  map_put(u->arena, &u->records, cursor_identity(declaration), record);
  if (!clang_Cursor_isAnonymous(declaration))
    record->name = unit_string(u, clang_getTypeSpelling(clang_getCursorType(declaration)));
  EACH (member, cursor_children(u, declaration)) {
    if (member.kind != CXCursor_FieldDecl)
      continue;
    const char *name = unit_string(u, clang_getCursorSpelling(member));
    CType *type = read_type(u, clang_getCursorType(member), depth + 1);
    PUSH(u->arena, record->fields,
         MAKE(u->arena, Field, name, type, clang_Cursor_getOffsetOfField(member) / 8,
              clang_Cursor_isBitField(member)));
  }
  return record;
}

static bool has_unnamed_member(Unit *u, CXCursor declaration) {
  EACH (member, cursor_children(u, declaration))
    if (clang_Cursor_isAnonymousRecordDecl(member))
      return true;
  return false;
}

static void read_parts(Unit *u, struct CType *t, int depth) {
  CXType type = t->clang;
  CXCursor declaration = clang_getTypeDeclaration(type);
  switch (type.kind) {
  case CXType_Void: t->kind = C_VOID; break;
  case CXType_Pointer:
    t->kind = C_POINTER;
    t->scalar = FT_POINTER;
    t->target = read_type(u, clang_getPointeeType(type), depth + 1);
    break;
  case CXType_ConstantArray:
  case CXType_IncompleteArray:
  case CXType_VariableArray:
    t->kind = C_ARRAY;
    t->length = type.kind == CXType_VariableArray ? LENGTH_VARIABLE : clang_getArraySize(type);
    t->target = read_type(u, clang_getArrayElementType(type), depth + 1);
    t->is_const |= t->target->is_const;
    t->is_volatile |= t->target->is_volatile;
    break;
  case CXType_Record:
    if (declaration.kind != CXCursor_StructDecl || has_unnamed_member(u, declaration))
      break;
    t->kind = C_STRUCT;
    t->record = read_record(u, declaration, depth);
    break;
  default: t->scalar = scalar_of(type); t->kind = t->scalar ? C_SCALAR : C_OTHER;
  }
}

static CType *read_type(Unit *u, CXType type, int depth) {
  static CType none = {C_VOID};
  if (type.kind == CXType_Invalid)
    return &none;
  type = clang_getCanonicalType(type); // of which there is one, at one address
  struct CType *t = map_get(&u->types, type.data[0]);
  if (t)
    return t;
  if (depth > MAX_TYPE_DEPTH)
    fail(u->ctx, FT_LIMIT, "a type is nested more than %d deep", MAX_TYPE_DEPTH);
  t = MAKE(u->arena, struct CType, .kind = C_OTHER, .clang = type,
           .is_const = clang_isConstQualifiedType(type),
           .is_volatile = clang_isVolatileQualifiedType(type));
  map_put(u->arena, &u->types, type.data[0], t);
  read_parts(u, t, depth);
  // The types that clang uses for its own purposes have no size to ask for.
  if (t->kind != C_OTHER || type.kind == CXType_Record || type.kind == CXType_LongDouble) {
    t->size = clang_Type_getSizeOf(type);
    t->alignment = clang_Type_getAlignOf(type);
  }
  return t;
}

CType *ctype_of(Unit *u, CXType type) {
  return read_type(u, type, 0);
}

bool ctype_is_pointer(CType *type) {
  return type->kind == C_POINTER || type->kind == C_ARRAY;
}

CType *ctype_element(CType *type) {
  while (type->kind == C_ARRAY)
    type = type->target;
  return type;
}

bool ctype_same(CType *x, CType *y) {
  return x->kind == y->kind && x->scalar == y->scalar && x->record == y->record;
}

const char *ctype_spelling(Unit *u, CType *type) {
  return unit_string(u, clang_getTypeSpelling(type->clang));
}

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
  Map defined, defined_enums;
  Text text;
} Definitions;

static const char *members(Definitions *d, CType *type);

static void define(Definitions *d, CType *type) {
  Record *record = type->record;
  if (map_get(&d->defined, record))
    return;
  map_put(d->unit->arena, &d->defined, record, record);
  const char *body = record->fields.count ? members(d, type) : "";
  if (strncmp(record->name, "struct ", strlen("struct ")) != 0)
    text_printf(&d->text, "typedef struct%s %s;\n", body, record->name);
  else
    text_printf(&d->text, "%s%s;\n", record->name, body);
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

static const char *declare(Definitions *d, CType *type, const char *declarator) {
  Arena *a = d->unit->arena;
  const char *qualifier = type->is_const ? "const " : "";
  switch (type->kind) {
  case C_SCALAR: return format(a, "%s%s %s", qualifier, scalar_name(d, type), declarator);
  case C_POINTER:
    return declare(d, type->target,
                   format(a, type->target->kind == C_ARRAY ? "(*%s%s)" : "*%s%s",
                          *declarator ? qualifier : "", declarator));
  case C_ARRAY:
    return declare(d, type->target,
                   type->length < 0 ? format(a, "%s[]", declarator)
                                    : format(a, "%s[%" PRId64 "]", declarator, type->length));
  case C_STRUCT:
    if (!type->record->name)
      return format(a, "%sstruct%s %s", qualifier, members(d, type), declarator);
    define(d, type);
    return format(a, "%s%s %s", qualifier, type->record->name, declarator);
  default: return format(a, "%svoid %s", qualifier, declarator);
  }
}

static bool is_spelled_out(Field *field) {
  CType *element = ctype_element(field->type);
  return !field->is_bit_field && element->kind != C_OTHER &&
         field->offset % element->alignment == 0;
}

// Bytes stand for the members that no kernel can use, so the layout is the original's.
static const char *members(Definitions *d, CType *type) {
  Text text = {d->unit->arena};
  int64_t end = 0, alignment = 1;
  text_add(&text, " {");
  EACH (field, type->record->fields) {
    if (!is_spelled_out(field))
      continue;
    int64_t own_alignment = ctype_element(field->type)->alignment;
    if (field->offset - end >= own_alignment)
      text_printf(&text, " char unused_%" PRId64 "[%" PRId64 "];", end, field->offset - end);
    text_printf(&text, " %s;", declare(d, field->type, field->name));
    end = field->offset + (field->type->size > 0 ? field->type->size : 0);
    alignment = own_alignment > alignment ? own_alignment : alignment;
  }
  if (type->size - end >= alignment)
    text_printf(&text, " char unused_%" PRId64 "[%" PRId64 "];", end, type->size - end);
  text_add(&text, " }");
  return text_string(&text);
}

const char *ctype_exact_name(Unit *u, CType *type) {
  if (type->kind != C_POINTER)
    return distinct_scalar_name(u, type);
  const char *name = declare(&(Definitions){u, .text = {u->arena}}, type, "");
  return name[strlen(name) - 1] == '*' ? arena_string(u->lasting, name) : NULL;
}

const char *ctype_definitions(Unit *u, CTypeList types) {
  Definitions d = {u, .text = {u->lasting}};
  EACH (type, types)
    declare(&d, type, "");
  return d.text.length ? text_string(&d.text) : NULL;
}

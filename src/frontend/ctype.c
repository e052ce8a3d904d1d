// Reads libclang's types.
#include "frontend/ctype.h"
#include "frontend/annotations.h"
#include "support/text.h"

#include <string.h>

enum { MAX_TYPE_DEPTH = 256 };

static CType *read_type(Unit *u, CXType type, int depth);

// libclang 19 has a kind for it, but does not give it.
static bool is_bf16(CXType type) {
  CXString spelling = clang_getTypeSpelling(clang_getUnqualifiedType(type));
  bool is_it = !strcmp(clang_getCString(spelling), "__bf16");
  clang_disposeString(spelling);
  return is_it;
}

static Type scalar_of(CXType type) {
  long long size = clang_Type_getSizeOf(type);
  switch (type.kind) {
  case CXType_Bool: return FT_BOOL;
  case CXType_Char_S:
  case CXType_SChar:
  case CXType_Short:
  case CXType_Int:
  case CXType_Long:
  case CXType_LongLong: return type_of_size(FT_KIND_SIGNED, size);
  case CXType_Char_U:
  case CXType_UChar:
  case CXType_UShort:
  case CXType_UInt:
  case CXType_ULong:
  case CXType_ULongLong: return type_of_size(FT_KIND_UNSIGNED, size);
  case CXType_Float16: return FT_F16;
  case CXType_BFloat16:
  case CXType_Unexposed: return is_bf16(type) ? FT_BF16 : FT_VOID;
  case CXType_Float: return FT_F32;
  case CXType_Double: return FT_F64;
  case CXType_Enum:
    return scalar_of(
        clang_getCanonicalType(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type))));
  default: return FT_VOID;
  }
}

// A visitor may not allocate, so it fills what room it is given and counts the rest.
static enum CXVisitorResult note_field(CXCursor field, void *data) {
  CursorList *list = data;
  if (list->count < list->capacity)
    list->at[list->count] = field;
  list->count++;
  return CXVisit_Continue;
}

// Unlike the children of the declaration, these include the members that have no name.
static CursorList fields_of(Unit *u, CXType type) {
  CursorList list = {0};
  clang_Type_visitFields(type, note_field, &list);
  list = (CursorList){NEW_ARRAY(u->arena, CXCursor, list.count), 0, list.count};
  clang_Type_visitFields(type, note_field, &list);
  return list;
}

static Field *read_field(Unit *u, CXCursor member, int depth) {
  const char *name = unit_string(u, clang_getCursorSpelling(member));
  long long bits = clang_Cursor_getOffsetOfField(member);
  return MAKE(u->arena, Field, is_identifier(name) ? name : "",
              read_type(u, clang_getCursorType(member), depth + 1), bits / 8,
              clang_Cursor_isBitField(member), (int)(bits % 8), clang_getFieldDeclBitWidth(member),
              .identity = cursor_identity(member));
}

static Record *read_record(Unit *u, CXType type, int depth) {
  CXCursor declaration = clang_getTypeDeclaration(type);
  Record *record = map_get(&u->records, cursor_identity(declaration));
  if (record)
    return record;
  record = MAKE(u->arena, Record, .is_union = declaration.kind == CXCursor_UnionDecl);
  map_put(u->arena, &u->records, cursor_identity(declaration), record);
  if (!clang_Cursor_isAnonymous(declaration))
    record->name = unit_string(u, clang_getTypeSpelling(clang_getCursorType(declaration)));
  EACH (member, fields_of(u, type))
    PUSH(u->arena, record->fields, read_field(u, member, depth));
  return record;
}

static Record *complex_record(Unit *u, CType *part) {
  Record *record = map_get(&u->records, part);
  if (record)
    return record;
  record = MAKE(u->arena, Record, format(u->lasting, "%s _Complex", ft_type_name(part->scalar)),
                .is_complex = true);
  PUSH(u->arena, record->fields, MAKE(u->arena, Field, "real", part));
  PUSH(u->arena, record->fields, MAKE(u->arena, Field, "imag", part, part->size));
  map_put(u->arena, &u->records, part, record);
  return record;
}

static void read_parts(Unit *u, struct CType *t, int depth) {
  CXType type = t->clang;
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
    t->kind = C_STRUCT;
    t->record = read_record(u, type, depth);
    break;
  case CXType_Complex: {
    CType *part = read_type(u, clang_getElementType(type), depth + 1);
    t->record = type_is_float(part->scalar) ? complex_record(u, part) : NULL;
    t->kind = t->record ? C_STRUCT : C_OTHER;
    break;
  }
  case CXType_FunctionProto:
  case CXType_FunctionNoProto: t->kind = C_FUNCTION; break;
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
  if (t->scalar || (type.kind != CXType_Unexposed && type.kind != CXType_Overload &&
                    type.kind != CXType_Dependent)) {
    t->size = clang_Type_getSizeOf(type);
    t->alignment = clang_Type_getAlignOf(type);
  }
  return t;
}

CType *ctype_of(Unit *u, CXType type) {
  return read_type(u, type, 0);
}

// The type that a name stands for, or that a pointer or an array is made of; else an invalid one.
static CXType underlying(CXType type) {
  switch (type.kind) {
  case CXType_Typedef: return clang_getTypedefDeclUnderlyingType(clang_getTypeDeclaration(type));
  case CXType_Elaborated: return clang_Type_getNamedType(type);
  case CXType_Pointer: return clang_getPointeeType(type);
  default: return clang_getArrayElementType(type);
  }
}

bool type_may_alias(Unit *u, CXType type) {
  enum { UNASKED, NO, YES };
  if (type.kind == CXType_Invalid)
    return false;
  if (map_get_int(&u->aliasing_types, type.data[0]) == UNASKED) {
    bool may = cursor_has_attribute(u, clang_getTypeDeclaration(type), "may_alias") ||
               type_may_alias(u, underlying(type));
    map_put_int(u->arena, &u->aliasing_types, type.data[0], may ? YES : NO);
  }
  return map_get_int(&u->aliasing_types, type.data[0]) == YES;
}

bool ctype_is_pointer(CType *type) {
  return type->kind == C_POINTER || type->kind == C_ARRAY;
}

CType *ctype_decayed(Arena *a, CType *type) {
  if (type->kind != C_ARRAY)
    return type;
  return MAKE(a, struct CType, C_POINTER, FT_POINTER, type->target, .size = sizeof(void *),
              .alignment = sizeof(void *), .clang = type->clang);
}

CType *ctype_element(CType *type) {
  while (type->kind == C_ARRAY)
    type = type->target;
  return type;
}

bool ctype_has_bits(CType *type) {
  return type->kind == C_SCALAR && type->scalar != FT_BOOL;
}

bool ctype_is_complex(CType *type) {
  return type->record && type->record->is_complex;
}

bool ctype_is_file(CType *type) {
  return type->record && type->record->name && !strcmp(type->record->name, "struct _IO_FILE");
}

bool record_is_uniform(Record *record) {
  EACH (field, record->fields) {
    CType *first = record->fields.at[0]->type, *own = field->type;
    if (first->kind == C_ARRAY && own->kind == C_ARRAY && first->length == own->length) {
      first = first->target;
      own = own->target;
    }
    if (field->is_bit_field || !ctype_has_bits(own) || own->size != first->size)
      return false;
  }
  return true;
}

bool ctype_holds_pointers(CType *type) {
  type = ctype_element(type);
  if (type->kind == C_STRUCT)
    EACH (field, type->record->fields)
      if (ctype_holds_pointers(field->type))
        return true;
  return type->kind == C_POINTER;
}

bool ctype_same(CType *x, CType *y) {
  return x->kind == y->kind && x->scalar == y->scalar && x->record == y->record;
}

const char *ctype_spelling(Unit *u, CType *type) {
  return unit_string(u, clang_getTypeSpelling(type->clang));
}

// C's types, less their typedefs.
#pragma once

#include "ast/type.h"
#include "frontend/unit.h"

typedef enum { C_SCALAR, C_VOID, C_POINTER, C_ARRAY, C_STRUCT, C_FUNCTION, C_OTHER } CKind;
enum { LENGTH_UNKNOWN = -1, LENGTH_VARIABLE = -2 };

typedef const struct CType CType;

typedef struct {
  const char *name; // empty for a struct or a union whose members count as its holder's
  CType *type;
  int64_t offset; // in bytes
  bool is_bit_field;
  int bit, width; // where a bit-field starts in that byte, and its length
  bool is_flat;   // see Decl
  const void *identity;
} Field;

// A struct, a union, or the two parts of a complex number.
typedef struct {
  const char *name; // "struct point", or the typedef of an unnamed struct; else null
  LIST(Field *) fields;
  bool is_union, is_complex;
} Record;

// libclang shows a pointer that decayed from an array parameter as that array. So for the type of
// an expression, C_POINTER and C_ARRAY mean the same.
struct CType {
  CKind kind;
  Type scalar;
  CType *target;  // of a pointer or an array
  int64_t length; // of an array
  int64_t size, alignment;
  Record *record;
  bool is_const, is_volatile;
  CXType clang;
};

CType *ctype_of(Unit *u, CXType type);
bool type_may_alias(Unit *u, CXType type);   // it is made of one with that attribute
CType *ctype_decayed(Arena *a, CType *type); // an array as a pointer to its first element
bool ctype_is_pointer(CType *type);          // or an array
// What remains when the dimensions of an array are taken off.
CType *ctype_element(CType *type);
// Whether it is a number that an operator can turn into its bits and back.
bool ctype_has_bits(CType *type);
bool ctype_is_complex(CType *type);
bool ctype_is_file(CType *type); // C's FILE
// Whether the members of a union have one size and shape, so that the first can stand for all.
bool record_is_uniform(Record *record);
bool ctype_holds_pointers(CType *type);
bool ctype_same(CType *x, CType *y); // qualifiers aside
const char *ctype_spelling(Unit *u, CType *type);

// definitions.c

// A scalar or pointer type as a declaration must have it to match the source's, less its own
// `const`. Null if that is what ft_type_name gives.
const char *ctype_exact_name(Unit *u, CType *type);
// Definitions in C of the structs and enums that these types need.
typedef LIST(CType *) CTypeList;
const char *ctype_definitions(Unit *u, CTypeList types);

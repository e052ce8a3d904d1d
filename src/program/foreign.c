// The interpreter's calls of outside functions, through libffi.
#include "program/foreign.h"
#include "support/number.h"

#include <ffi.h>
#include <string.h>

static ffi_type *scalar_type(Type type) {
  ffi_type *const types[] = {
      [FT_VOID] = &ffi_type_void,      [FT_BOOL] = &ffi_type_uint8, [FT_I8] = &ffi_type_sint8,
      [FT_I16] = &ffi_type_sint16,     [FT_I32] = &ffi_type_sint32, [FT_I64] = &ffi_type_sint64,
      [FT_U8] = &ffi_type_uint8,       [FT_U16] = &ffi_type_uint16, [FT_U32] = &ffi_type_uint32,
      [FT_U64] = &ffi_type_uint64,     [FT_F32] = &ffi_type_float,  [FT_F64] = &ffi_type_double,
      [FT_POINTER] = &ffi_type_pointer};
  return (int)type < COUNT_OF(types) ? types[type] : NULL;
}

// Null for a small struct that libffi cannot describe, such as a union or a packed one.
static ffi_type *struct_type(Arena *a, const Aggregate *whole) {
  LIST(ffi_type *) members = {0};
  int64_t end = 0;
  EACH (scalar, whole->scalars) {
    int64_t size = (int64_t)ft_type_size(scalar.type);
    if (scalar.offset != ceil_div(end, size) * size || !scalar_type(scalar.type))
      return NULL;
    PUSH(a, members, scalar_type(scalar.type));
    end = scalar.offset + size;
  }
  if (!members.count)
    PUSH(a, members, &ffi_type_uint8);
  PUSH(a, members, NULL);
  return MAKE(a, ffi_type, whole->size, whole->alignment, FFI_TYPE_STRUCT, members.at);
}

bool call_foreign(ft_context *ctx, void *address, Expr *call, const Value *args, Value *result) {
  SCRATCH(a, ctx);
  Outside *callee = call->callee;
  int first = outside_first_argument(callee), count = call->args.count - first;
  ffi_type **types = NEW_ARRAY(a, ffi_type *, count + 1);
  void **pointers = NEW_ARRAY(a, void *, count + 1);
  for (int i = 0; i < count; i++) {
    const Aggregate *whole = outside_by_value(callee, first + i);
    Type type = call->args.at[first + i]->type;
    types[i] = whole ? struct_type(a, whole) : scalar_type(type);
    // Libffi reads a small struct in whole words.
    pointers[i] = arena_alloc(a, (whole ? whole->size : 0) + LARGEST_IN_REGISTERS, 1);
    if (whole)
      memcpy(pointers[i], args[first + i].p, whole->size);
    else
      value_store(type, pointers[i], args[first + i]);
    if (!types[i])
      return false;
  }
  const Aggregate *whole = callee->returned;
  ffi_type *result_type = whole ? struct_type(a, whole) : scalar_type(call->type);
  ffi_cif signature;
  if (!result_type ||
      (strstr(callee->prototype, "...")
           ? ffi_prep_cif_var(&signature, FFI_DEFAULT_ABI, callee->fixed_count, count, result_type,
                              types)
           : ffi_prep_cif(&signature, FFI_DEFAULT_ABI, count, result_type, types)) != FFI_OK)
    return false;
  void *returned = arena_alloc(a, (whole ? whole->size : 0) + LARGEST_IN_REGISTERS, 1);
  ffi_call(&signature, FFI_FN(address), returned, pointers);
  if (whole)
    memcpy(args[first - 1].p, returned, whole->size);
  *result = value_load(call->type, returned);
  return true;
}

// Scalar types, and values of them.
#include "ast/type.h"

#include <math.h>
#include <string.h>

static const struct {
  const char *name;
  size_t size;
} types[] = {
    [FT_VOID] = {"void", 0},      [FT_BOOL] = {"bool", 1},    [FT_I8] = {"int8_t", 1},
    [FT_I16] = {"int16_t", 2},    [FT_I32] = {"int32_t", 4},  [FT_I64] = {"int64_t", 8},
    [FT_U8] = {"uint8_t", 1},     [FT_U16] = {"uint16_t", 2}, [FT_U32] = {"uint32_t", 4},
    [FT_U64] = {"uint64_t", 8},   [FT_F32] = {"float", 4},    [FT_F64] = {"double", 8},
    [FT_POINTER] = {"void *", 8},
};

const char *ft_type_name(ft_type type) {
  return (unsigned)type <= FT_POINTER ? types[type].name : NULL;
}

size_t ft_type_size(ft_type type) {
  return (unsigned)type <= FT_POINTER ? types[type].size : 0;
}

static int bits(Type t) {
  return 8 * (int)types[t].size;
}

bool type_holds(Type wide, Type narrow) {
  if (!type_is_integer(wide) || !(type_is_integer(narrow) || narrow == FT_BOOL))
    return false;
  if (narrow == FT_BOOL || wide == narrow)
    return true;
  return bits(wide) > bits(narrow) && (type_is_signed(wide) || type_is_unsigned(narrow));
}

Type type_promote(Type t) {
  return type_holds(FT_I32, t) ? FT_I32 : t;
}

Type type_common(Type x, Type y) {
  if (type_is_float(x) || type_is_float(y))
    return x == FT_F64 || y == FT_F64 ? FT_F64 : FT_F32;
  x = type_promote(x);
  y = type_promote(y);
  if (bits(x) != bits(y))
    return bits(x) > bits(y) ? x : y;
  return type_is_unsigned(x) ? x : y;
}

Value type_lowest(Type t) {
  if (type_is_float(t))
    return (Value){.f = -INFINITY};
  return (Value){.u = type_is_signed(t) ? UINT64_MAX << (bits(t) - 1) : 0};
}

Value type_highest(Type t) {
  if (type_is_float(t))
    return (Value){.f = INFINITY};
  return (Value){.u = t == FT_BOOL ? 1 : UINT64_MAX >> (64 - bits(t) + type_is_signed(t))};
}

Value value_wrap(Type t, uint64_t u) {
  switch (t) {
  case FT_BOOL: return (Value){.u = u != 0};
  case FT_I8: return (Value){.i = (int8_t)u};
  case FT_I16: return (Value){.i = (int16_t)u};
  case FT_I32: return (Value){.i = (int32_t)u};
  case FT_U8: return (Value){.u = (uint8_t)u};
  case FT_U16: return (Value){.u = (uint16_t)u};
  case FT_U32: return (Value){.u = (uint32_t)u};
  default: return (Value){.u = u};
  }
}

// Both of these take the machine to be little-endian, as every target is.
Value value_load(Type t, const void *address) {
  if (t == FT_F32) {
    float f;
    memcpy(&f, address, sizeof f);
    return (Value){.f = f};
  }
  uint64_t u = 0;
  memcpy(&u, address, types[t].size);
  return value_wrap(t, u);
}

void value_store(Type t, void *address, Value v) {
  if (t == FT_F32)
    memcpy(address, &(float){(float)v.f}, sizeof(float));
  else
    memcpy(address, &v, types[t].size);
}

static bool float_to_integer(Type to, double f, Value *result) {
  double whole = trunc(f), limit = ldexp(1, bits(to) - type_is_signed(to));
  if (!(whole < limit && whole >= (type_is_signed(to) ? -limit : 0)))
    return false;
  *result = type_is_signed(to) ? (Value){.i = (int64_t)whole} : (Value){.u = (uint64_t)whole};
  return true;
}

bool value_convert(Type to, Type from, Value v, Value *result) {
  if (to == FT_F32)
    result->f = type_is_float(from) ? (float)v.f : from == FT_U64 ? (float)v.u : (float)v.i;
  else if (to == FT_F64)
    result->f = type_is_float(from) ? v.f : from == FT_U64 ? (double)v.u : (double)v.i;
  else if (!type_is_float(from))
    *result = value_wrap(to, v.u);
  else if (to == FT_BOOL)
    result->i = v.f != 0;
  else
    return float_to_integer(to, v.f, result);
  return true;
}

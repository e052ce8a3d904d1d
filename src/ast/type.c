// Scalar types, and values of them.
#include "ast/type.h"

#include <math.h>
#include <string.h>

const TypeInfo type_table[] = {
#define FT_TYPE(NAME, name, size, kind, digits, array_name, ...)                                   \
  {name, size, FT_KIND_##kind, digits, array_name},
#include <ft/types.def>
#undef FT_TYPE
};

static bool exists(Type t) {
  return (unsigned)t < sizeof type_table / sizeof *type_table;
}

const char *ft_type_name(ft_type type) {
  return exists(type) ? type_table[type].name : NULL;
}

size_t ft_type_size(ft_type type) {
  return exists(type) ? type_table[type].size : 0;
}

ft_kind ft_type_kind(ft_type type) {
  return exists(type) ? type_table[type].kind : FT_KIND_VOID;
}

bool type_is_number(Type t) {
  return ft_type_kind(t) != FT_KIND_VOID && ft_type_kind(t) != FT_KIND_POINTER;
}

Type type_of_size(ft_kind kind, size_t size) {
  for (Type t = FT_VOID; exists(t); t++)
    if (type_table[t].kind == kind && ft_type_size(t) == size)
      return t;
  return FT_VOID;
}

static int bits(Type t) {
  return 8 * type_table[t].size;
}

const char *type_suffix(Type t) {
  return type_is_float(t) && bits(t) < 64 ? "f" : "";
}

// The greatest exponent of a float type, which is also its bias.
static int top_exponent(Type t) {
  return (1 << (bits(t) - type_table[t].digits - 1)) - 1;
}

double type_epsilon(Type t) {
  return ldexp(1, 1 - type_table[t].digits);
}

double type_least_normal(Type t) {
  return ldexp(1, 1 - top_exponent(t));
}

int type_decimal_digits(Type t) {
  return 1 + (int)ceil(type_table[t].digits * log10(2));
}

// The power of two that the values of a float type are multiples of, around a finite `x`.
static int grain(Type t, double x) {
  return ilogb(fmax(fabs(x), type_least_normal(t))) + 1 - type_table[t].digits;
}

double type_round(Type t, double x) {
  if (!type_is_half(t) || !isfinite(x))
    return bits(t) == 32 ? (float)x : x;
  double rounded = ldexp(nearbyint(ldexp(x, -grain(t, x))), grain(t, x));
  return fabs(rounded) < ldexp(2, top_exponent(t)) ? rounded : copysign(INFINITY, x);
}

bool float_holds(Type wide, Type narrow) {
  return type_is_float(wide) && type_is_float(narrow) &&
         (wide == narrow || bits(wide) > bits(narrow));
}

bool type_holds(Type wide, Type narrow) {
  if (!type_is_integer(wide) || !(type_is_integer(narrow) || narrow == FT_BOOL))
    return false;
  if (narrow == FT_BOOL || wide == narrow)
    return true;
  return bits(wide) > bits(narrow) && (type_is_signed(wide) || type_is_unsigned(narrow));
}

Type type_promote(Type t) {
  return type_holds(FT_I32, t) ? FT_I32 : type_is_half(t) ? FT_F32 : t;
}

Type type_common(Type x, Type y) {
  x = type_promote(x);
  y = type_promote(y);
  if (type_is_float(x) != type_is_float(y))
    return type_is_float(x) ? x : y;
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

static double half_value(Type t, unsigned pattern) {
  int places = type_table[t].digits - 1, exponent = (int)(pattern & 0x7fff) >> places;
  unsigned fraction = pattern & ((1U << places) - 1);
  double size = exponent > 2 * top_exponent(t) ? (fraction ? NAN : INFINITY)
                : exponent ? ldexp(fraction + (1U << places), exponent - top_exponent(t) - places)
                           : ldexp(fraction, grain(t, 0));
  return copysign(size, pattern >> 15 ? -1 : 1);
}

// A significand's leading 1 counts toward the exponent, so subnormals need no case of their own.
static uint16_t half_pattern(Type t, double x) {
  int places = type_table[t].digits - 1;
  x = type_round(t, x);
  int size = isfinite(x)
                 ? ((grain(t, x) - grain(t, 0)) << places) + (int)ldexp(fabs(x), -grain(t, x))
                 : (2 * top_exponent(t) + 1) << places | (isnan(x) ? 1 << (places - 1) : 0);
  return (uint16_t)(size | (signbit(x) ? 0x8000 : 0));
}

// Both of these take the machine to be little-endian, as every target is.
Value value_load(Type t, const void *address) {
  if (t == FT_F32) {
    float f;
    memcpy(&f, address, sizeof f);
    return (Value){.f = f};
  }
  uint64_t u = 0;
  memcpy(&u, address, type_table[t].size);
  return type_is_half(t) ? (Value){.f = half_value(t, (unsigned)u)} : value_wrap(t, u);
}

void value_store(Type t, void *address, Value v) {
  if (t == FT_F32)
    memcpy(address, &(float){(float)v.f}, sizeof(float));
  else if (type_is_half(t))
    memcpy(address, &(uint16_t){half_pattern(t, v.f)}, sizeof(uint16_t));
  else
    memcpy(address, &v, type_table[t].size);
}

ft_value ft_value_load(ft_type type, const void *address) {
  return exists(type) && address ? value_load(type, address) : (Value){0};
}

void ft_value_store(ft_type type, void *address, ft_value value) {
  if (exists(type) && address)
    value_store(type, address, value);
}

static bool float_to_integer(Type to, double f, Value *result) {
  double whole = trunc(f), limit = ldexp(1, bits(to) - type_is_signed(to));
  if (!(whole < limit && whole >= (type_is_signed(to) ? -limit : 0)))
    return false;
  *result = type_is_signed(to) ? (Value){.i = (int64_t)whole} : (Value){.u = (uint64_t)whole};
  return true;
}

bool value_convert(Type to, Type from, Value v, Value *result) {
  if (to == FT_F32 && !type_is_float(from)) // by way of a double, it could be rounded twice
    result->f = from == FT_U64 ? (float)v.u : (float)v.i;
  else if (type_is_float(to))
    result->f = type_round(to, type_is_float(from) ? v.f
                               : from == FT_U64    ? (double)v.u
                                                   : (double)v.i);
  else if (!type_is_float(from))
    *result = value_wrap(to, v.u);
  else if (to == FT_BOOL)
    result->i = v.f != 0;
  else
    return float_to_integer(to, v.f, result);
  return true;
}

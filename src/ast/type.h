// Scalar types and operators: their tables, and what they mean on values.
#pragma once

#include <ft/types.h>

typedef ft_type Type;
typedef ft_op Op;
typedef ft_value Value;

// A row of ft/types.def.
typedef struct {
  const char *name;
  int size;
  ft_kind kind;
  int digits;
  const char *array_name;
} TypeInfo;

extern const TypeInfo type_table[];

static inline bool type_is_signed(Type t) {
  return type_table[t].kind == FT_KIND_SIGNED;
}

static inline bool type_is_unsigned(Type t) {
  return type_table[t].kind == FT_KIND_UNSIGNED;
}

// Not bool.
static inline bool type_is_integer(Type t) {
  return type_is_signed(t) || type_is_unsigned(t);
}

static inline bool type_is_float(Type t) {
  return type_table[t].kind == FT_KIND_FLOAT;
}

// A float of 16 bits. It only holds values: operators work on them as floats.
static inline bool type_is_half(Type t) {
  return type_is_float(t) && type_table[t].size == 2;
}

// Whether it is bool, an integer or a float. Any number may be given.
bool type_is_number(Type t);
// The first type of that kind and size in bytes, or FT_VOID.
Type type_of_size(ft_kind kind, size_t size);
// What ends the name of a function of <math.h>, or a constant, of this type: "f" or "".
const char *type_suffix(Type t);
// Of a float type: the gap between 1 and the next value; the least normal value; the decimal digits
// that tell all values apart; and the value that `x` is rounded to.
double type_epsilon(Type t);
double type_least_normal(Type t);
int type_decimal_digits(Type t);
double type_round(Type t, double x);
// Whether both are floats, and `wide` has every value of `narrow`.
bool float_holds(Type wide, Type narrow);

// Whether the integer type `wide` has every value of the integer or bool type `narrow`.
bool type_holds(Type wide, Type narrow);
// C's integer promotion, with 16-bit floats promoted to float; and its usual arithmetic
// conversions.
Type type_promote(Type t);
Type type_common(Type x, Type y);
// The least and greatest values; infinities for floats.
Value type_lowest(Type t);
Value type_highest(Type t);

// The low bits of `u` as a value of an integer type; for bool, whether it is not 0.
Value value_wrap(Type t, uint64_t u);
Value value_load(Type t, const void *address);
void value_store(Type t, void *address, Value v);
// C's conversion. False if it is undefined, as for a float out of an integer's range.
bool value_convert(Type to, Type from, Value v, Value *result);

typedef enum {
  CLASS_ARITHMETIC,
  CLASS_INTEGER,
  CLASS_COMPARISON,
  CLASS_LOGIC,
  CLASS_EXACT_MATH,
  CLASS_MATH,
  CLASS_FLOAT_TEST,
  CLASS_SPECIAL
} OpClass;

typedef struct {
  const char *name, *spelling;
  int arity;
  OpClass op_class;
} OpInfo;

const OpInfo *op_info(Op op);
// Of any operator but CAST and FIT.
Type op_result(Op op, Type t);
bool op_accepts(Op op, Type operand);
bool op_divides(Op op); // a quotient or a remainder, but for those of <math.h>
// Whether a <ReduceTo> may use it: ADD, MUL, MIN, MAX, FMIN, FMAX, BIT_AND, BIT_OR, BIT_XOR, AND,
// OR.
bool op_reduces(Op op);
// The e for which op(x, e) is x for every x: -0.0 for a sum of floats, NaN for FMIN and FMAX.
Value op_neutral(Op op, Type t);
// Applies any operator but SELECT, CAST and FIT to operands of type `t`. False if C leaves that
// undefined for a reason other than signed overflow, which wraps.
bool op_apply(Op op, Type t, const Value *operands, Value *result);

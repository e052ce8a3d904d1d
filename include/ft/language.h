// What the kernel language adds to C. This header stands alone and needs no library; the sigmoid
// needs libm. Each name has a meaning in plain C too, so a kernel is its own reference.
#ifndef FT_LANGUAGE_H
#define FT_LANGUAGE_H

// ft_assert(c) is checked in every call. ft_assume(c) is trusted. Either is a fact for the rest of
// its block: after `ft_assume(n % 32 == 0)` a split by 32 has no tail.
#define ft_assert(condition) ft_assert_true_(!!(condition))
#define ft_assume(condition) ft_assume_true_(!!(condition))

// A promise that no two iterations of a loop touch the same cell of an array, if either writes it.
// It stands in the loop's body; outside all loops, it stands before the loop.
#define ft_no_deps(array) ft_no_deps_on_(array)

// These convert their operands as `x + y` does, and evaluate each once.
//
//     ft_min(x, y)        y < x ? y : x
//     ft_max(x, y)        y > x ? y : x
//     ft_abs(x)
//     ft_square(x)
//     ft_sigmoid(x)       1 / (1 + exp(-x)), in double for an integer or a double, else in float
//     ft_floor_div(x, y)  of integers, the quotient rounded down
//     ft_ceil_div(x, y)   the quotient rounded up
//     ft_floor_mod(x, y)  x - y * ft_floor_div(x, y), which has the sign of y
#define ft_min(x, y) FT_FOR_NUMBER_(ft_min, (x) + (y))(x, y)
#define ft_max(x, y) FT_FOR_NUMBER_(ft_max, (x) + (y))(x, y)
#define ft_abs(x) FT_FOR_NUMBER_(ft_abs, +(x))(x)
#define ft_square(x) FT_FOR_NUMBER_(ft_square, +(x))(x)
#define ft_sigmoid(x) FT_FOR_FLOAT_(ft_sigmoid, +(x))(x)
#define ft_floor_div(x, y) FT_FOR_INTEGER_(ft_floor_div, (x) + (y))(x, y)
#define ft_ceil_div(x, y) FT_FOR_INTEGER_(ft_ceil_div, (x) + (y))(x, y)
#define ft_floor_mod(x, y) FT_FOR_INTEGER_(ft_floor_mod, (x) + (y))(x, y)

// Declares the function `name` to be the meaning of an instruction, which `tensorize` may then use.
// docs/instructions.md describes the other arguments: a string, a number, and two strings.
#define FT_INSTRUCTION(name, features, cycles, llvm, c)                                            \
  __attribute__((unused)) static const char *const ft_instruction_of_##name =                      \
      features "\f" #cycles "\f" llvm "\f" c;                                                      \
  __attribute__((unused)) static __typeof__(name) *const ft_meaning_of_##name = name

// GCC before 13 cannot convert a __bf16, and on x86-64 this header must supply the type. These work
// with every compiler.
//
//     float ft_from_bf16(__bf16 x)
//     __bf16 ft_to_bf16(float x)    rounds to the nearest, and to the even one at a tie

// The rest is their machinery: a function for each type, which the front end knows by its name.
// clang-format off
#ifndef __cplusplus
#define FT_INTEGERS_(f)                                                                            \
  int: f##_i_, unsigned: f##_u_, long: f##_l_, unsigned long: f##_ul_, long long: f##_l_,          \
  unsigned long long: f##_ul_
#define FT_WHOLE_(f)                                                                               \
  int: f, unsigned: f, long: f, unsigned long: f, long long: f, unsigned long long: f
#define FT_FOR_INTEGER_(f, sample) _Generic(sample, FT_INTEGERS_(f))
#define FT_FOR_NUMBER_(f, sample) _Generic(sample, FT_INTEGERS_(f), double: f##_d_, default: f##_f_)
#define FT_FOR_FLOAT_(f, sample) _Generic(sample, FT_WHOLE_(f##_d_), double: f##_d_, default: f##_f_)
#else
// A kernel's string is read as C, so the calls must keep their spelling.
#undef ft_min
#undef ft_max
#undef ft_abs
#undef ft_square
#undef ft_sigmoid
#undef ft_floor_div
#undef ft_ceil_div
#undef ft_floor_mod
#endif

#ifdef __FINETILE__
#define FT_FUNCTION_(head, ...) head;
#else
#define FT_FUNCTION_(head, ...) __attribute__((unused)) static inline head { __VA_ARGS__; }
#endif

FT_FUNCTION_(void ft_assert_true_(int holds), if (!holds) __builtin_trap())
FT_FUNCTION_(void ft_assume_true_(int holds), (void)holds)
FT_FUNCTION_(void ft_no_deps_on_(const volatile void *array), (void)array)

#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ == 12 && !defined(FT_BF16_IS_BITS)
#define FT_BF16_IS_BITS
__extension__ typedef struct { _Float16 bits; } __bf16;
#endif
#if defined(__clang__) ? __clang_major__ >= 17 : __GNUC__ >= 12
FT_FUNCTION_(float ft_from_bf16(__bf16 x),
             unsigned short half; float y; __builtin_memcpy(&half, &x, 2);
             unsigned bits = (unsigned)half << 16; __builtin_memcpy(&y, &bits, 4); return y)
FT_FUNCTION_(__bf16 ft_to_bf16(float x),
             unsigned bits; __bf16 y; __builtin_memcpy(&bits, &x, 4);
             bits = x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
             __builtin_memcpy(&y, &bits, 2); return y)
#endif

#ifndef __cplusplus
#define FT_NUMBER_FUNCTIONS_(T, suffix, magnitude)                                                 \
  FT_FUNCTION_(T ft_min_##suffix(T x, T y), return y < x ? y : x)                                  \
  FT_FUNCTION_(T ft_max_##suffix(T x, T y), return y > x ? y : x)                                  \
  FT_FUNCTION_(T ft_abs_##suffix(T x), return magnitude)                                           \
  FT_FUNCTION_(T ft_square_##suffix(T x), return x * x)
#define FT_INTEGER_FUNCTIONS_(T, suffix)                                                           \
  FT_NUMBER_FUNCTIONS_(T, suffix, x > 0 || (T)-1 > 0 ? x : -x)                                     \
  FT_FUNCTION_(T ft_floor_div_##suffix(T x, T y), return x / y - (x % y && (x > 0) != (y > 0)))    \
  FT_FUNCTION_(T ft_ceil_div_##suffix(T x, T y), return x / y + (x % y && (x > 0) == (y > 0)))     \
  FT_FUNCTION_(T ft_floor_mod_##suffix(T x, T y),                                                  \
               return x % y + (x % y && (x > 0) != (y > 0) ? y : 0))

FT_INTEGER_FUNCTIONS_(int, i_)
FT_INTEGER_FUNCTIONS_(unsigned, u_)
FT_INTEGER_FUNCTIONS_(__INT64_TYPE__, l_)
FT_INTEGER_FUNCTIONS_(__UINT64_TYPE__, ul_)
FT_NUMBER_FUNCTIONS_(float, f_, __builtin_fabsf(x))
FT_NUMBER_FUNCTIONS_(double, d_, __builtin_fabs(x))
FT_FUNCTION_(float ft_sigmoid_f_(float x), return 1 / (1 + __builtin_expf(-x)))
FT_FUNCTION_(double ft_sigmoid_d_(double x), return 1 / (1 + __builtin_exp(-x)))
#else
#define FT_BINARY_(name, ...)                                                                      \
  template <class X, class Y, class T = decltype(X() + Y())> inline T name(X left, Y right) {      \
    T x = left, y = right;                                                                         \
    return __VA_ARGS__;                                                                            \
  }
FT_BINARY_(ft_min, y < x ? y : x)
FT_BINARY_(ft_max, y > x ? y : x)
FT_BINARY_(ft_floor_div, x / y - (x % y && (x > 0) != (y > 0)))
FT_BINARY_(ft_ceil_div, x / y + (x % y && (x > 0) == (y > 0)))
FT_BINARY_(ft_floor_mod, x % y + (x % y && (x > 0) != (y > 0) ? y : 0))
inline float ft_abs(float x) { return __builtin_fabsf(x); }
inline double ft_abs(double x) { return __builtin_fabs(x); }
template <class T> inline auto ft_abs(T x) -> decltype(+x) { return x > 0 ? x : -x; }
template <class T> inline auto ft_square(T x) -> decltype(+x) { return x * x; }
inline float ft_sigmoid(float x) { return 1 / (1 + __builtin_expf(-x)); }
template <class T> inline double ft_sigmoid(T x) { return 1 / (1 + __builtin_exp(-double(x))); }
#endif
// clang-format on

#endif

// Programs from C: from a string, from a file, or from a macro in the caller's own source.
// docs/language.md describes the C that a kernel may use.
#ifndef FT_SOURCE_H
#define FT_SOURCE_H

#include <ft/language.h>
#include <ft/program.h>

typedef struct ft_source_options {
  // The kernel. It may be null if exactly one function is defined that no other calls, static
  // helpers aside. Only the kernel and its callees need be in the kernel language.
  const char *function;
  const char *file;                // for messages, and for finding `#include "..."`
  int line;                        // of the text's first line in that file; 0 means 1
  const char *const *defines;      // "NAME" or "NAME=VALUE", ending with a null
  const char *const *include_dirs; // ending with a null; <ft/...> is always found
  // A C compiler's arguments, ending with a null: "-std=c11", "-include", "config.h", "-fwrapv".
  // Those that do not change what the text means are passed over, so a whole command line will do.
  // One that a kernel cannot follow, such as "-m32", is an error.
  const char *const *arguments;
  // As for ft_target_named. They decide the sign of `char`, and macros such as __AVX2__. A "-march"
  // or a "--target" among the arguments overrides them.
  const char *triple, *cpu;
  void *reserved[1];
} ft_source_options;

// Parses C text. Text without an #include knows the names of <stdint.h>, <stdbool.h>, <math.h> and
// <ft/language.h>. `options` may be null.
FT_API ft_program *ft_parse(ft_context *ctx, const char *text, const ft_source_options *options);
// Does the same with the text of a file.
FT_API ft_program *ft_parse_file(ft_context *ctx, const char *path,
                                 const ft_source_options *options);

// The files that a program was parsed from, counting from 0: the source, then those that it
// includes. Null past the last. The program owns the string.
FT_API const char *ft_program_file(const ft_program *program, int index);

// What the macros below record.
typedef struct ft_source {
  const char *name, *text, *file;
  int line;
  const struct ft_source *const *uses; // ending with a null; may be null
} ft_source;

// The function `source->name`, after the definitions that it uses, each taken once.
FT_API ft_program *ft_parse_source(ft_context *ctx, const ft_source *source);

// At file scope, these expand their body twice: as ordinary C, and as a string for the library. The
// string sees nothing outside the macro but the definitions that are listed, up to 16 of them.
//
//     FT_DEFINE(real, typedef float real;);
//     FT_KERNEL_USING(clear, (real),
//       void clear(int n, real y[n]) { L: for (int i = 0; i < n; i++) y[i] = 0; });
//
// A kernel's body may hold several functions, and the named one is the kernel. A kernel may itself
// be listed as a definition.
#define FT_KERNEL(name, ...) FT_RECORD_(name, , __VA_ARGS__)
#define FT_KERNEL_USING(name, uses, ...) FT_RECORD_(name, FT_USES_ uses, __VA_ARGS__)
#define FT_DEFINE(name, ...) FT_RECORD_(name, , __VA_ARGS__)
#define FT_DEFINE_USING(name, uses, ...) FT_RECORD_(name, FT_USES_ uses, __VA_ARGS__)

// The `const ft_source *` of a kernel or a definition.
#define FT_SOURCE(name) FT_SOURCE_(name)

// The rest is the machinery of those macros.

// The rules by which the compiler read a macro's body as C. It stands last among the body's `uses`.
typedef struct ft_source_rules_ {
  ft_source source; // with the name FT_RULES_NAME_
  int packing;      // the alignment of a `long double` in a struct
  bool is_char_unsigned, are_enums_short;
  int (*may_wrap)(int), (*may_alias)(int *, float *);
} ft_source_rules_;
#define FT_RULES_NAME_ "<rules>"
enum ft_small_enum_ { FT_SMALL_ENUM_ };
// No macro tells of -fwrapv. Without it, compilers know that this comparison is true.
__attribute__((unused)) static inline int ft_may_wrap_(int x) {
  return !__builtin_constant_p(x + 1 > x);
}

// Nor of -fno-strict-aliasing. Without it, a compiler that optimises knows that `*x` stays 1.
#ifndef __clang__
__attribute__((optimize("O2")))
#endif
__attribute__((unused, no_sanitize("address", "thread", "undefined"))) static inline int
ft_may_alias_(int *x, float *y) {
  *x = 1;
  *y = 0;
#if defined(__clang__) && !defined(__OPTIMIZE__)
  return 0;
#else
  return !__builtin_constant_p(*x);
#endif
}

// Passing the body on expands the user's macros in it.
// clang-format off
#define FT_SOURCE_(name) (&ft_source_of_##name)
#define FT_RECORD_(name, uses, ...)                                                                \
  _Pragma("GCC diagnostic push")                                                                   \
  _Pragma("GCC diagnostic ignored \"-Wunused-label\"")                                             \
  _Pragma("GCC diagnostic ignored \"-Wunused-function\"")                                          \
  _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"")                                       \
  struct ft_packing_of_##name { char first; long double second; };                                 \
  __VA_ARGS__                                                                                      \
  static const ft_source_rules_ ft_rules_of_##name = {                                             \
      {FT_RULES_NAME_, "", "", 0, NULL}, __builtin_offsetof(struct ft_packing_of_##name, second),  \
      (char)-1 > 0, sizeof(enum ft_small_enum_) < sizeof(int), ft_may_wrap_, ft_may_alias_};       \
  static const ft_source *const ft_uses_of_##name[] = {uses &ft_rules_of_##name.source, NULL};     \
  static const ft_source ft_source_of_##name __attribute__((unused)) = {                           \
      #name, #__VA_ARGS__, __FILE__, __LINE__, ft_uses_of_##name};                                 \
  _Pragma("GCC diagnostic pop")                                                                    \
  struct ft_source
// clang-format on

#define FT_USES_(...)                                                                              \
  FT_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(__VA_ARGS__)
#define FT_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) FT_USES_##count##_
#define FT_USES_1_(x) FT_SOURCE(x),
#define FT_USES_2_(x, ...) FT_SOURCE(x), FT_USES_1_(__VA_ARGS__)
#define FT_USES_3_(x, ...) FT_SOURCE(x), FT_USES_2_(__VA_ARGS__)
#define FT_USES_4_(x, ...) FT_SOURCE(x), FT_USES_3_(__VA_ARGS__)
#define FT_USES_5_(x, ...) FT_SOURCE(x), FT_USES_4_(__VA_ARGS__)
#define FT_USES_6_(x, ...) FT_SOURCE(x), FT_USES_5_(__VA_ARGS__)
#define FT_USES_7_(x, ...) FT_SOURCE(x), FT_USES_6_(__VA_ARGS__)
#define FT_USES_8_(x, ...) FT_SOURCE(x), FT_USES_7_(__VA_ARGS__)
#define FT_USES_9_(x, ...) FT_SOURCE(x), FT_USES_8_(__VA_ARGS__)
#define FT_USES_10_(x, ...) FT_SOURCE(x), FT_USES_9_(__VA_ARGS__)
#define FT_USES_11_(x, ...) FT_SOURCE(x), FT_USES_10_(__VA_ARGS__)
#define FT_USES_12_(x, ...) FT_SOURCE(x), FT_USES_11_(__VA_ARGS__)
#define FT_USES_13_(x, ...) FT_SOURCE(x), FT_USES_12_(__VA_ARGS__)
#define FT_USES_14_(x, ...) FT_SOURCE(x), FT_USES_13_(__VA_ARGS__)
#define FT_USES_15_(x, ...) FT_SOURCE(x), FT_USES_14_(__VA_ARGS__)
#define FT_USES_16_(x, ...) FT_SOURCE(x), FT_USES_15_(__VA_ARGS__)

#endif

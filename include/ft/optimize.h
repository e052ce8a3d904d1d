// From a kernel in a macro to a function pointer, in two lines:
//
//     ft_kernel *k = FT_OPTIMIZE(ctx, add, .schedule = schedule, .verbose = 1);
//     if (k) FT_ENTRY(k, add)(n, a, b, y);
#ifndef FT_OPTIMIZE_H
#define FT_OPTIMIZE_H

#include <ft/kernel.h>
#include <ft/source.h>

// ft_parse_source, then ft_compile.
FT_API ft_kernel *ft_optimize(ft_context *ctx, const ft_source *source, const ft_options *options);

// FT_OPTIMIZE(ctx, name, options...) compiles the FT_KERNEL of that name. The options are
// designated fields of ft_options, which C++ wants in the order of their declaration.
#define FT_OPTIMIZE(ctx, ...) FT_OPTIMIZE_(ctx, __VA_ARGS__, .reserved = {0})

// The typed entry of a kernel, with the type of the C function `name`.
#define FT_ENTRY(kernel, name) ((__typeof__(&name))ft_kernel_entry(kernel))

// clang-format off
#ifdef __cplusplus
#define FT_OPTIMIZE_(ctx, name, ...)                                                               \
  [&] {                                                                                            \
    _Pragma("GCC diagnostic push")                                                                 \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")                             \
    const ft_options ft_options_ = {__VA_ARGS__};                                                  \
    _Pragma("GCC diagnostic pop")                                                                  \
    return ft_optimize(ctx, FT_SOURCE(name), &ft_options_);                                        \
  }()
#else
#define FT_OPTIMIZE_(ctx, name, ...) ft_optimize(ctx, FT_SOURCE(name), &(ft_options){__VA_ARGS__})
#endif
// clang-format on

#endif

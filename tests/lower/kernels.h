// What the tests of lowering share.
#pragma once

#include "harness/check.h"

// Ends the test if the kernel does not compile. The context owns it.
static inline ft_kernel *compiled(ft_context *ctx, const char *source, ft_options options) {
  ft_kernel *kernel = ft_compile(ft_parse(ctx, source, NULL), &options);
  cr_assert(kernel, "%s", ft_error_message(ctx));
  return kernel;
}

#define ARGS(...) ((const ft_value[]){__VA_ARGS__})

static inline bool falls_back(ft_kernel *kernel, const ft_value *args) {
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(kernel, args, &outcome), FT_OK);
  return outcome.used_fallback;
}

// Checks kernels against a C compiler. They are compiled by it in one batch. Then, on awkward
// sizes, the C function must agree bit for bit with the interpreter, with the JIT in strict mode,
// and with the interpreter on the program after it has been printed and parsed again.
#pragma once

#include "harness/check.h"
#include "support/list.h"

typedef struct {
  const char *text;  // it has the standard headers; its names are not those of another sample
  const char *shows; // text that the printed program must contain; may be null
  // Its visible loops in order, `F` for <For> and `W` for <While>; may be null.
  const char *loops;
} Sample;
typedef LIST(Sample) SampleList;

void check_against_c(ft_context *ctx, SampleList samples);

#define CHECK_SAMPLES(array)                                                                       \
  do {                                                                                             \
    ft_context *ctx = ft_context_new();                                                            \
    check_against_c(ctx, (SampleList){array, COUNT_OF(array)});                                    \
    ft_context_free(ctx);                                                                          \
  } while (0)

// Random kernels. FT_TEST_SEED and FT_TEST_KERNELS choose others, and more of them.
#include "against_c.h"
#include "harness/random_kernel.h"
#include "support/text.h"

#include <stdlib.h>

static int setting(const char *name, int usual) {
  const char *value = getenv(name);
  return value ? (int)strtol(value, NULL, 10) : usual;
}

static void check_random(RandomKernelOptions options, int count) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  SampleList samples = {0};
  int first = setting("FT_TEST_SEED", 0), end = first + setting("FT_TEST_KERNELS", count);
  for (int seed = first; seed < end; seed++) {
    options.name = format(a, "kernel_%d", seed);
    PUSH(a, samples, (Sample){random_kernel(a, seed, &options)});
  }
  check_against_c(ctx, samples);
  ft_context_free(ctx);
}

Test(random_kernels, affine) {
  check_random((RandomKernelOptions){0}, 12);
}

Test(random_kernels, differentiable) {
  check_random((RandomKernelOptions){RANDOM_EVERYTHING, .differentiable = true}, 8);
}

Test(random_kernels, counters) {
  check_random((RandomKernelOptions){RANDOM_COUNTERS | RANDOM_JUMPS, FT_U32, .statements = 8}, 25);
}

Test(random_kernels, everything) {
  check_random((RandomKernelOptions){RANDOM_EVERYTHING}, 50);
}

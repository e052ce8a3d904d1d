// The benchmark suite's kernels, in double, and random kernels. FT_GRAD_SEEDS=N tries more of
// those.
#include "autodiff/differences.h"
#include "harness/paths.h"
#include "harness/random_kernel.h"
#include "support/file.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static const char *replaced(Arena *a, const char *text, const char *old, const char *new) {
  Text out = {a};
  for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
    text_add_bytes(&out, text, at - text);
    text_add(&out, new);
  }
  text_add(&out, text);
  return text_string(&out);
}

// Its constant sizes shrink, and the harness sorts an array whose name ends in "ptr".
static void check_suite_kernel(const char *name, Problem problem) {
  static const char *const changes[][2] = {{"#include <math.h>", ""},
                                           {"float", "double"},
                                           {"expf", "exp"},
                                           {"sqrtf", "sqrt"},
                                           {"fabsf", "fabs"},
                                           {"fminf", "fmin"},
                                           {"fmaxf", "fmax"},
                                           {"SIDE = 64", "SIDE = 5"},
                                           {"1e4f", "10"},
                                           {"WIDTH = 32", "WIDTH = 3"},
                                           {"REACH = 32", "REACH = 2"},
                                           {"start", "ptr"},
                                           {"IN = 13, OUT = 64", "IN = 3, OUT = 4"}};
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  problem.source =
      file_read_text(a, format(a, "%s/bench/suite/kernels/%s.c", source_dir, name), 1 << 20);
  for (int i = 0; i < COUNT_OF(changes); i++)
    problem.source = replaced(a, problem.source, changes[i][0], changes[i][1]);
  check_gradient(ctx, problem);
  ft_context_free(ctx);
}

#define KERNEL(name, ...)                                                                          \
  Test(suite, name) {                                                                              \
    check_suite_kernel(#name, (Problem){.sizes = __VA_ARGS__});                                    \
  }

KERNEL(attention, "heads=2 n=4 d=3")
KERNEL(batched, "count=2 n=3")
KERNEL(blur, "h=3 w=4")
KERNEL(cholesky, "n=5; n=1; n=0", .dominant = true)
KERNEL(contraction, "n=2")
KERNEL(conv, "batch=1 ci=2 co=2 h=2 w=3")
KERNEL(depthwise, "channels=2 h=3 w=4")
KERNEL(dgemm, "m=2 n=3 k=4")
KERNEL(gat, "nodes=7 edges=12")
KERNEL(gemv, "m=3 n=4")
KERNEL(gemv_t, "m=3 n=4")
KERNEL(harris, "h=2 w=3")
KERNEL(hdiff, "ni=3 nj=2 nk=2")
KERNEL(jacobi_2d, "steps=2 n=5")
KERNEL(jacobi_3d, "steps=2 n=4")
KERNEL(layer_norm, "rows=3 n=5")
KERNEL(linear_relu, "m=3 n=4 k=2")
KERNEL(longformer, "heads=3 n=7 d=3", .compiled = true)
KERNEL(lu, "n=5; n=0", .dominant = true)
KERNEL(mttkrp, "n=3 rank=2")
KERNEL(pooling, "channels=2 h=2 w=3")
KERNEL(seidel, "steps=2 n=5")
KERNEL(sgemm, "m=2 n=3 k=4")
KERNEL(sgemm_nt, "m=2 n=3 k=4")
KERNEL(sgemm_tn, "m=2 n=3 k=4")
KERNEL(sgemm_tt, "m=2 n=3 k=4")
KERNEL(softmax, "rows=3 n=5")
KERNEL(softras, "points=9 faces=7", .compiled = true)
KERNEL(spmv, "n=7 count=12")
KERNEL(subdivnet, "faces=7", .compiled = true)
KERNEL(syrk, "n=4 k=3")
KERNEL(transpose, "m=3 n=4")
KERNEL(trsm, "n=4 m=3", .dominant = true)
KERNEL(vadv, "ni=2 nj=2 nk=4; ni=2 nj=1 nk=1")

// A few write nothing, or only constants.
static bool has_derivative(ft_context *ctx, const char *source) {
  return ft_tangent(parsed(ctx, source), NULL) || !strstr(ft_error_message(ctx), "has no floating");
}

Test(random, kernels) {
  const char *wanted = getenv("FT_GRAD_SEEDS"), *first = getenv("FT_GRAD_FIRST_SEED");
  long begin = first ? strtol(first, NULL, 10) : 0, count = wanted ? strtol(wanted, NULL, 10) : 40;
  for (long seed = begin; seed < begin + count; seed++) {
    ft_context *ctx = ft_context_new();
    RandomKernelOptions options = {.features = seed % 2 ? RANDOM_EVERYTHING & ~RANDOM_INTEGERS : 0,
                                   .element = FT_F64,
                                   .differentiable = seed % 4 < 2};
    const char *source = random_kernel(arena_new(ctx), seed, &options);
    if (has_derivative(ctx, source))
      check_gradient(ctx,
                     (Problem){source, "n=4 m=3; n=2 m=5; n=1 m=0",
                               .has_kinks = !options.differentiable, .compiled = seed % 19 == 0});
    ft_context_free(ctx);
  }
}

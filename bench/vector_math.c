// Functions of <math.h> under vectorize, against the plain loop over libm, on data in cache.
#include "common/bench.h"

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 2048 };

typedef struct {
  ft_kernel *kernel;
  float *x, *y;
} Map;

static void run(void *data) {
  Map *map = data;
  ft_kernel_call(map->kernel, (ft_value[]){{.i = COUNT}, {.p = map->x}, {.p = map->y}}, NULL);
}

int main(void) {
  const char *formulas[] = {"expf(v)", "logf(v + 2)",        "tanhf(v)",
                            "erff(v)", "1 / (1 + expf(-v))", "sinf(v)"};
  ft_context *ctx = ft_context_new();
  float *x = bench_floats(COUNT, 1), *y = bench_floats(COUNT, 2), *z = bench_floats(COUNT, 3);
  for (size_t i = 0; i < sizeof formulas / sizeof *formulas; i++) {
    char source[256];
    snprintf(source, sizeof source,
             "void f(long n, const float *restrict x, float *restrict y) {"
             "  L: for (long i = 0; i < n; i++) { float v = x[i]; y[i] = %s; } }",
             formulas[i]);
    ft_program *program = ft_parse(ctx, source, NULL);
    Map vector = {ft_compile(program, &(ft_options){.script = "vectorize(L)"}), x, y};
    Map scalar = {ft_compile(program, NULL), x, z};
    bench_require(vector.kernel && scalar.kernel, ft_error_message(ctx));
    Comparison c = bench_compare((Job){run, &vector}, (Job){run, &scalar}, 15, 0.005);
    bench_require(ft_compare(FT_F32, z, y, COUNT, NULL, NULL), "the results differ");
    printf("%-20s %.3f ns an element, %4.0fx libm\n", formulas[i], 1e9 * c.ours / COUNT, c.speedup);
  }
  free(x), free(y), free(z);
  ft_context_free(ctx);
  return 0;
}

// The time that a selector takes on kernels of 1,000 and of 10,000 statements.
#include "common/bench.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const selectors[] = {
    "L7",
    "<ReduceTo><<-<For>",
    "<For>&!->><For>",
    "<For><-(!<For><-)*<-|",
    "<Store>:>(!<If>:>)*L0",
    "<For><<:<ReduceTo><<:<Store><<:L7",
    "<Store><~(!c0<~)*<~|",
};

// Each nest has five statements.
static ft_program *make_kernel(ft_context *ctx, int statements) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  fputs("void clear(float *y) { *y = 0; }\n"
        "void kernel(long n, const float x[n][n], float y[n]) {\n",
        out);
  for (int k = 0; k < statements / 5; k++)
    fprintf(out,
            "  L%d: for (long i = 0; i < n; i++) {\n"
            "    c%d: clear(&y[i]);\n"
            "    for (long j = 0; j < n; j++) if (j < i) y[i] += x[i][j];\n"
            "  }\n",
            k, k);
  fputs("}\n", out);
  fclose(out);
  ft_program *program = ft_parse(ctx, text, NULL);
  free(text);
  return program;
}

// On a schedule, as a step pays it: nothing is kept from one call to the next.
static double median_seconds(ft_schedule *s, const char *selector) {
  enum { ROUNDS = 101 };
  double seconds[ROUNDS];
  for (int k = 0; k < ROUNDS; k++) {
    double start = bench_now();
    bench_require(ft_schedule_find_all(s, selector, NULL, 0) > 0, "a selector has no match");
    seconds[k] = bench_now() - start;
  }
  return bench_median(seconds, ROUNDS);
}

int main(void) {
  ft_context *ctx = ft_context_new();
  ft_schedule *small = ft_schedule_new(make_kernel(ctx, 1000), NULL);
  ft_schedule *large = ft_schedule_new(make_kernel(ctx, 10000), NULL);
  bench_require(small && large, ft_error_message(ctx));
  printf("%-36s %12s %12s %6s\n", "selector", "1,000", "10,000", "ratio");
  for (size_t i = 0; i < sizeof selectors / sizeof *selectors; i++) {
    double few = median_seconds(small, selectors[i]), many = median_seconds(large, selectors[i]);
    printf("%-36s %9.0f us %9.0f us %6.1f\n", selectors[i], 1e6 * few, 1e6 * many, many / few);
  }
  ft_context_free(ctx);
  return 0;
}

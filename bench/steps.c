// The time that steps take: each of a matrix product's, and 50 on a kernel of 200 statements.
#include "common/bench.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 11, NESTS = 40, SCHEDULED_NESTS = 10 };

static const char matmul[] =
    "void matmul(long m, long n, long p, const float a[m][p], const float b[p][n],\n"
    "            float c[m][n]) {\n"
    "  Li: for (long i = 0; i < m; i++)\n"
    "    Lj: for (long j = 0; j < n; j++) {\n"
    "      c[i][j] = 0;\n"
    "      Lk: for (long k = 0; k < p; k++) c[i][j] += a[i][k] * b[k][j];\n"
    "    }\n"
    "}\n";

static const char *const matmul_steps[] = {
    "io, ii = split(Li, 6)",
    "jo, ji = split(Lj, 64)",
    "ko, ki = split(Lk, 256)",
    "reorder(jo, ko, io, ki, ii, ji)",
    "parallelize(jo)",
    "cache(io, b)",
    "cache(ki, c)",
    "unroll(ii)",
    "vectorize(ji)",
};

enum { MATMUL_STEPS = sizeof matmul_steps / sizeof *matmul_steps };

// Each round is on a fork; then the script is applied for good.
static double median_milliseconds(ft_schedule *s, const char *script) {
  double seconds[ROUNDS];
  for (int k = 0; k < ROUNDS; k++) {
    ft_schedule *fork = ft_schedule_fork(s);
    double start = bench_now();
    ft_apply_script(fork, script, NULL);
    seconds[k] = bench_now() - start;
    ft_schedule_free(fork);
  }
  bench_require(!ft_apply_script(s, script, NULL), ft_schedule_message(s));
  return 1e3 * bench_median(seconds, ROUNDS);
}

// Each nest has five statements.
static void write_kernel(FILE *out) {
  fputs("void layers(long n, const float w[n][n], float x[n][n], float y[n][n]) {\n", out);
  for (int k = 0; k < NESTS; k++)
    fprintf(out,
            "  I%d: for (long i = 0; i < n; i++) J%d: for (long j = 0; j < n; j++) {\n"
            "    %c[i][j] = %d;\n"
            "    K%d: for (long k = 0; k < n; k++) %c[i][j] += %c[i][k] * w[k][j];\n"
            "  }\n",
            k, k, "yx"[k % 2], k, k, "yx"[k % 2], "xy"[k % 2]);
  fputs("}\n", out);
}

static void write_script(FILE *out) {
  for (int k = 0; k < NESTS; k += NESTS / SCHEDULED_NESTS)
    fprintf(out,
            "io, ii = split(I%d, 4)\nreorder(K%d, ii, J%d)\nparallelize(io)\nunroll(ii)\n"
            "vectorize(J%d)\n",
            k, k, k, k);
}

static char *text_from(void (*write)(FILE *out)) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  write(out);
  fclose(out);
  return text;
}

int main(void) {
  ft_context *ctx = ft_context_new();
  char *kernel = text_from(write_kernel), *script = text_from(write_script);
  ft_schedule *small = ft_schedule_new(ft_parse(ctx, matmul, NULL), NULL);
  ft_schedule *large = ft_schedule_new(ft_parse(ctx, kernel, NULL), NULL);
  bench_require(small && large, ft_error_message(ctx));
  double times[MATMUL_STEPS];
  for (int i = 0; i < MATMUL_STEPS; i++) {
    times[i] = median_milliseconds(small, matmul_steps[i]);
    printf("%-36s %8.2f ms\n", matmul_steps[i], times[i]);
  }
  double typical = bench_median(times, MATMUL_STEPS), total = median_milliseconds(large, script);
  printf("%-36s %8.2f ms  under 5: %s\n", "the median step", typical, bench_verdict(typical < 5));
  printf("%-36s %8.2f ms  under 1000: %s\n", "50 steps on 200 statements", total,
         bench_verdict(total < 1000));
  free(kernel);
  free(script);
  ft_context_free(ctx);
  return 0;
}

// The time that steps take: each of a matrix product's, and 50 on a kernel of 200 statements.
#include <ft/ft.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static int by_value(const void *x, const void *y) {
  return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

// Each round is on a fork; then the script is applied for good.
static double median_milliseconds(ft_schedule *s, const char *script) {
  double seconds[ROUNDS];
  for (int k = 0; k < ROUNDS; k++) {
    ft_schedule *fork = ft_schedule_fork(s);
    double start = now();
    ft_apply_script(fork, script, NULL);
    seconds[k] = now() - start;
    ft_schedule_free(fork);
  }
  if (ft_apply_script(s, script, NULL)) {
    fprintf(stderr, "%s\n", ft_error_message(ft_schedule_context(s)));
    exit(1);
  }
  qsort(seconds, ROUNDS, sizeof *seconds, by_value);
  return 1e3 * seconds[ROUNDS / 2];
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
  if (!small || !large) {
    fprintf(stderr, "%s\n", ft_error_message(ctx));
    return 1;
  }
  for (size_t i = 0; i < sizeof matmul_steps / sizeof *matmul_steps; i++)
    printf("%-36s %8.2f ms\n", matmul_steps[i], median_milliseconds(small, matmul_steps[i]));
  printf("%-36s %8.2f ms\n", "50 steps on 200 statements", median_milliseconds(large, script));
  free(kernel);
  free(script);
  ft_context_free(ctx);
  return 0;
}

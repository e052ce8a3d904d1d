// Schedules the matrix product of matmul.h, compiles it, checks it against the plain C function and
// prints both speeds. `demo -v` also prints the scheduled program and its LLVM IR.
#include "matmul.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Odd sizes, so that the edges are checked too.
enum { M = 1000, N = 999, K = 1001 };

static float a[M][K], b[K][N], expected[M][N], actual[M][N];

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void fill(float *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = (float)rand() / (float)RAND_MAX - 0.5F;
}

// The best of some runs, in GFLOP/s.
static double speed(__typeof__(matmul) *multiply, float c[M][N], int runs) {
  double best = 0;
  for (int run = 0; run < runs; run++) {
    double start = now();
    multiply(M, N, K, (void *)a, (void *)b, c);
    double rate = 2e-9 * M * N * K / (now() - start);
    best = rate > best ? rate : best;
  }
  return best;
}

int main(int argc, char **argv) {
  ft_context *ctx = ft_context_new();
  const ft_target *host = ft_target_host(ctx);
  double start = now();
  ft_kernel *kernel = FT_OPTIMIZE(ctx, matmul, .schedule = schedule_matmul, .user = (void *)host,
                                  .verbose = argc > 1 && !strcmp(argv[1], "-v"));
  if (!kernel) {
    fprintf(stderr, "%s\n", ft_error_message(ctx));
    ft_context_free(ctx);
    return 1;
  }
  printf("Parsed, scheduled and compiled in %.0f ms, for %d-bit vectors:\n\n%s\n",
         1e3 * (now() - start), 8 * host->vector_bytes, ft_kernel_log(kernel));

  fill((float *)a, M * K);
  fill((float *)b, K * N);
  double plain = speed(matmul, expected, 1), fast = speed(FT_ENTRY(kernel, matmul), actual, 20);
  bool agree =
      ft_compare(FT_F32, expected, actual, (size_t)M * N, &(ft_compare_options){.length = K}, NULL);
  printf("%d x %d x %d: the results %s\n", M, N, K, agree ? "agree" : "DIFFER");
  printf("  plain C   %7.1f GFLOP/s\n", plain);
  printf("  scheduled %7.1f GFLOP/s, %.0f times as fast\n", fast, fast / plain);
  ft_context_free(ctx);
  return !agree;
}

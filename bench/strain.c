// Compiles and frees 10,000 kernels in one context, and watches the memory of the process.
#include "common/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

FT_KERNEL(add,
  void add(int64_t n, const int a[n], const int b[n], int y[n]) {
    Li: for (int64_t i = 0; i < n; i++)
      y[i] = a[i] + b[i];
  });

static double resident_mib(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  bench_require(file && fscanf(file, "%*d %ld", &pages) == 1, "cannot read /proc/self/statm");
  fclose(file);
  return (double)pages * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

static void schedule(ft_schedule *s, void *round) {
  ft_loop_pair l = ft_split(s, "Li", 16 + *(int *)round % 48);
  ft_parallelize(s, l.outer, FT_OPENMP);
  ft_vectorize(s, l.inner);
}

int main(int argc, char **argv) {
  int rounds = argc > 1 ? atoi(argv[1]) : 10000;
  bench_require(rounds >= 10, "usage: strain [ROUNDS], with 10 or more");
  ft_context *ctx = ft_context_new();
  double start = bench_now(), warm = 0;
  for (int round = 1; round <= rounds; round++) {
    ft_kernel *k = FT_OPTIMIZE(ctx, add, .schedule = schedule, .user = &round);
    bench_require(k, ft_error_message(ctx));
    int y;
    FT_ENTRY(k, add)(1, &round, &round, &y);
    bench_require(y == 2 * round, "a kernel is wrong");
    ft_kernel_free(k);
    if (round == rounds / 10)
      warm = resident_mib();
    if (round % (rounds / 10) == 0)
      printf("%6d rounds  %7.1f MiB resident\n", round, resident_mib());
  }
  double growth = resident_mib() - warm;
  printf("%.1f ms a round; %+.1f MiB after the first tenth: %s\n",
         1e3 * (bench_now() - start) / rounds, growth, bench_verdict(growth < 2));
  ft_context_free(ctx);
  return 0;
}

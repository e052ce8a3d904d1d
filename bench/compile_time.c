// The time from FT_OPTIMIZE to a callable kernel: the first in a new process, which also starts
// LLVM and libclang, and later ones.
#include "common/bench.h"
#include "examples/matmul.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

FT_KERNEL(add,
  void add(int64_t n, const int a[n], const int b[n], int y[n]) {
    Li: for (int64_t i = 0; i < n; i++)
      y[i] = a[i] + b[i];
  });

static void schedule_add(ft_schedule *s, void *user) {
  (void)user;
  ft_loop_pair l = ft_split(s, "Li", 32);
  ft_parallelize(s, l.outer, FT_OPENMP);
  ft_vectorize(s, l.inner);
}

typedef struct {
  const char *name;
  const ft_source *source;
  ft_schedule_fn *schedule;
  double target; // milliseconds
} Case;

enum { PROCESSES = 9 };

static double compile(ft_context *ctx, const Case *c) {
  double start = bench_now();
  ft_kernel *kernel =
      ft_optimize(ctx, c->source, &(ft_options){c->schedule, (void *)ft_target_host(ctx)});
  double elapsed = bench_now() - start;
  bench_require(kernel, ft_error_message(ctx));
  ft_kernel_free(kernel);
  return 1e3 * elapsed;
}

// This process never compiles, so each child starts cold.
static void compile_in_child(const Case *c, double *first, double *later) {
  int ends[2];
  double times[2];
  bench_require(!pipe(ends), "no pipe");
  pid_t child = fork();
  if (!child) {
    ft_context *ctx = ft_context_new();
    times[0] = compile(ctx, c);
    times[1] = compile(ctx, c);
    _exit(write(ends[1], times, sizeof times) != sizeof times);
  }
  close(ends[1]);
  bench_require(read(ends[0], times, sizeof times) == sizeof times, "a compilation failed");
  close(ends[0]);
  waitpid(child, NULL, 0);
  *first = times[0];
  *later = times[1];
}

int main(void) {
  const Case cases[] = {{"vector addition", FT_SOURCE(add), schedule_add, 20},
                        {"sgemm", FT_SOURCE(matmul), schedule_matmul, 150}};
  printf("%-16s %9s %9s %9s\n", "milliseconds", "first", "later", "target");
  for (const Case *c = cases; c < cases + sizeof cases / sizeof *cases; c++) {
    double first[PROCESSES], later[PROCESSES];
    fflush(stdout);
    for (int i = 0; i < PROCESSES; i++)
      compile_in_child(c, &first[i], &later[i]);
    double cold = bench_median(first, PROCESSES);
    printf("%-16s %9.1f %9.1f %9.0f %s\n", c->name, cold, bench_median(later, PROCESSES), c->target,
           bench_verdict(cold <= c->target));
  }
  return 0;
}

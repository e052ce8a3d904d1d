// The machine's limits for one case: the peak rate, and the bandwidth at the case's own size.
#include "suite/suite.h"

#include <math.h>
#include <stdlib.h>

#define BLOCK 4096

FT_KERNEL(add_up,
  void add_up(long blocks, const float x[restrict blocks][BLOCK], float sums[restrict blocks]) {
    Lt: for (long t = 0; t < blocks; t++) {
      float sum = 0;
      Lj: for (long j = 0; j < BLOCK; j++)
        sum += x[t][j];
      sums[t] = sum;
    }
  });

typedef struct {
  ft_kernel *kernel;
  ft_value args[4];
} Probe;

static void run(void *data) {
  Probe *probe = data;
  ft_kernel_call(probe->kernel, probe->args, NULL);
}

static double best_seconds(Probe *probe, ft_context *ctx) {
  bench_require(probe->kernel, ft_error_message(ctx));
  double best = INFINITY;
  for (int i = 0; i < 5; i++)
    best = fmin(best, bench_sample((Job){run, probe}, 0.01));
  ft_kernel_free(probe->kernel);
  return best;
}

static double peak_flops(ft_context *ctx) {
  ft_roofline roofline;
  bench_require(ft_roofline_measure(ctx, &roofline) == FT_OK, ft_error_message(ctx));
  return roofline.parallel.ops_per_second;
}

double roofline_read_seconds(ft_context *ctx, double bytes) {
  int64_t blocks = (int64_t)(bytes / sizeof(float) / BLOCK) + 1;
  float *x = bench_floats(blocks * BLOCK, 1), *sums = bench_floats(blocks, 1);
  Probe probe = {FT_OPTIMIZE(ctx, add_up, .script = "vectorize(Lj, 64)\nparallelize(Lt)"),
                 {{.i = blocks}, {.p = x}, {.p = sums}}};
  double seconds = best_seconds(&probe, ctx);
  free(x);
  free(sums);
  return seconds;
}

double roofline_seconds(Case *c, const ft_work *work) {
  static double peak;
  peak = peak ? peak : peak_flops(c->ctx);
  double bytes = 0, slowdown = 1;
  for (int i = 0; i < c->count; i++) {
    bytes += (double)c->bytes[i];
    if (c->bytes[i] && ft_program_param_type(c->program, i) == FT_F64)
      slowdown = 2;
  }
  return fmax(work->float_ops * slowdown / peak,
              roofline_read_seconds(c->ctx, fmin(bytes, work->bytes_read + work->bytes_written)));
}

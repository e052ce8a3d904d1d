// Measures the machine's limits with three kernels that do nothing else.
#include "explain/explain.h"
#include "support/clock.h"
#include "support/number.h"
#include "support/openmp.h"

#include <ft/source.h>
#include <math.h>
#include <string.h>

// Enough independent sums to hide the latency of any current core.
enum { PRODUCT_CHAINS = 12, SUM_CHAINS = 8 };
enum { PRODUCT_ROUNDS = 400000, BYTES_PER_SAMPLE = 32 << 20, FEWEST_SAMPLES = 4, ALIGNMENT = 4096 };
static const double seconds_per_probe = 0.03, seconds_to_spread = 1;

static const char multiply_add[] =
    "void probe(long parts, long rounds, long length, float x[restrict parts][WIDTH]) {"
    "  Lt: for (long t = 0; t < parts; t++)"
    "    Lr: for (long r = 0; r < rounds; r++)"
    "      Lj: for (long j = 0; j < WIDTH; j++)"
    "        x[t][j] = x[t][j] * 0.5f + 1;"
    "}";

static const char add_up[] =
    "void probe(long parts, long rounds, long length, float x[restrict parts][length][WIDTH]) {"
    "  Lt: for (long t = 0; t < parts; t++) {"
    "    float sums[WIDTH];"
    "    for (long j = 0; j < WIDTH; j++) Start: sums[j] = 0;"
    "    for (long r = 0; r < rounds; r++)"
    "      for (long n = 0; n < length; n++)"
    "        Lj: for (long j = 0; j < WIDTH; j++)"
    "          sums[j] += x[t][n][j];"
    "    for (long j = 0; j < WIDTH; j++) End: x[t][0][j] = sums[j];"
    "  }"
    "}";

static const char halve[] =
    "void probe(long parts, long rounds, long length, float x[restrict parts][length * WIDTH]) {"
    "  Lt: for (long t = 0; t < parts; t++)"
    "    for (long r = 0; r < rounds; r++)"
    "      Lj: for (long j = 0; j < length * WIDTH; j++)"
    "        x[t][j] *= 0.5f;"
    "}";

typedef struct {
  ft_kernel *kernel;
  int64_t width; // in floats
} Probe;

typedef struct {
  Probe product, sum, update;
  float *x;
} Probes;

static void free_kernel(void *kernel) {
  ft_kernel_free(kernel);
}

static Probe compile_probe(Arena *a, const char *source, int chains, const char *script) {
  ft_context *ctx = arena_context(a);
  int width = chains * target_lanes(target_host(ctx), FT_F32);
  const char *defines[] = {format(a, "WIDTH=%d", width), NULL};
  ft_program *program = ft_parse(ctx, source, &(ft_source_options){.defines = defines});
  ft_kernel *kernel = ft_compile(program, &(ft_options){.script = script});
  ft_program_free(program);
  if (!kernel)
    fail_again(ctx);
  arena_defer(a, free_kernel, kernel);
  return (Probe){kernel, width};
}

// Whatever else the machine is doing only slows a sample, so the best one counts.
static double best_seconds(Probe probe, int threads, int64_t rounds, int64_t length, float *x) {
  Value args[] = {{.i = threads}, {.i = rounds}, {.i = length}, {.p = x}};
  double best = INFINITY, begin = clock_seconds();
  for (int n = 0; n < FEWEST_SAMPLES || clock_seconds() - begin < seconds_per_probe; n++) {
    double start = clock_seconds();
    ft_kernel_call(probe.kernel, args, NULL);
    best = fmin(best, clock_seconds() - start);
  }
  return best;
}

// Well past the cache before, and well inside this one. Each core has its own first two.
static int64_t working_set(Target *t, ft_level level, int threads) {
  int64_t far = min64(max64(4 * t->l3_bytes, 64 << 20), 1 << 30);
  double l2 = (double)t->l2_bytes;
  switch (level) {
  case FT_LEVEL_L1: return min64(t->l1_bytes / 2 * threads, far);
  case FT_LEVEL_L2: return min64((int64_t)sqrt((double)t->l1_bytes * l2) * threads, far);
  case FT_LEVEL_L3: return min64((int64_t)sqrt(l2 * threads * (double)t->l3_bytes), far);
  default: return far;
  }
}

bool threads_help(ft_roof serial, ft_roof parallel) {
  return parallel.ops_per_second > 1.2 * serial.ops_per_second;
}

static double bandwidth(Probe probe, int threads, int64_t bytes, float *x) {
  int64_t row = probe.width * (int64_t)sizeof *x, length = max64(bytes / threads / row, 1);
  int64_t rounds = ceil_div(BYTES_PER_SAMPLE, length * row);
  return (double)(threads * rounds * length * row) /
         best_seconds(probe, threads, rounds, length, x);
}

// Threads that have just started may share a core, until the system moves one. So the peak is
// measured again for a while if they are no faster than `serial`, which is the least that counts.
static ft_roof measure_roof(Target *t, Probes p, int threads, ft_roof serial) {
  ft_roof roof = serial;
  roof.threads = threads;
  double begin = clock_seconds(), ops = 2.0 * threads * PRODUCT_ROUNDS * (double)p.product.width;
  do
    roof.ops_per_second =
        fmax(roof.ops_per_second, ops / best_seconds(p.product, threads, PRODUCT_ROUNDS, 0, p.x));
  while (!threads_help(serial, roof) && clock_seconds() - begin < seconds_to_spread);
  // Zeros stay zeros, and so never become the tiny numbers that are slow.
  memset(p.x, 0, threads * p.product.width * sizeof *p.x);
  for (int level = 0; level < LEVELS; level++) {
    int64_t bytes = working_set(t, level, threads);
    double *best = &roof.bytes_per_second[level];
    *best = fmax(*best, bandwidth(p.sum, threads, bytes, p.x));
    // Memory often moves more in both directions than in one.
    if (level == FT_LEVEL_MEMORY)
      *best = fmax(*best, 2 * bandwidth(p.update, threads, bytes, p.x));
  }
  return roof;
}

ft_status ft_roofline_measure(ft_context *ctx, ft_roofline *roofline) {
  if (!ctx)
    return FT_INVALID;
  GUARD(ctx, ft_error_status(ctx));
  REQUIRE(ctx, roofline);
  SCRATCH(a, ctx);
  Target *t = target_host(ctx);
  int threads = openmp_max_threads();
  char *block = arena_alloc(a, working_set(t, FT_LEVEL_MEMORY, threads) + ALIGNMENT, 1);
  Probes probes = {compile_probe(a, multiply_add, PRODUCT_CHAINS,
                                 "cache(Lr, x)\nvectorize(Lj)\nunroll(Lj)\nparallelize(Lt)"),
                   compile_probe(a, add_up, SUM_CHAINS,
                                 "vectorize(->Start)\nunroll(->Start)\nvectorize(Lj)\nunroll(Lj)\n"
                                 "vectorize(->End)\nunroll(->End)\nparallelize(Lt)"),
                   compile_probe(a, halve, 1, "vectorize(Lj)\nparallelize(Lt)"),
                   (float *)(block + -(uintptr_t)block % ALIGNMENT)};
  ft_roof serial = measure_roof(t, probes, 1, (ft_roof){0});
  *roofline =
      (ft_roofline){serial, threads > 1 ? measure_roof(t, probes, threads, serial) : serial};
  return FT_OK;
}

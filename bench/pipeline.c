// What software pipelining gains on loops that wait for latency: each kernel with `pipeline`,
// against the same kernel without it.
#include "common/bench.h"

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 16, PAIRS = 15 };

#define HEAD                                                                                       \
  "#include <math.h>\n"                                                                            \
  "void f(long n, long size, const int at[restrict n], const float table[restrict size],\n"        \
  "       float y[restrict n]) {\n"                                                                \
  "  L: for (long i = 0; i < n; i++) {\n"                                                          \
  "    float x = table[at[i]];\n"
#define TERMS "    p = (((p * x + 0.5f) * x - 0.25f) * x + 0.125f) * x - 0.75f;\n"
#define POLYNOMIAL(terms) HEAD "    float p = x;\n" terms "    y[i] = p;\n  }\n}\n"

static const char degree_4[] = POLYNOMIAL(TERMS);
static const char degree_24[] = POLYNOMIAL(TERMS TERMS TERMS TERMS TERMS TERMS);
static const char branchy[] = HEAD "    if (x > 0) y[i] = sqrtf(x) * x + 1;\n  }\n}\n";

typedef void Entry(long n, long size, const int *at, const float *table, float *y);

typedef struct {
  Entry *entry;
  long size;
  const int *at;
  const float *table;
  float *y;
} Call;

static void call(void *data) {
  Call *c = data;
  c->entry(COUNT, c->size, c->at, c->table, c->y);
}

static Call prepare(ft_context *ctx, const char *source, const char *script, Call c) {
  ft_kernel *kernel = ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.script = script});
  bench_require(kernel, ft_error_message(ctx));
  c.entry = (Entry *)ft_kernel_entry(kernel);
  c.y = bench_floats(COUNT, 2);
  return c;
}

static void measure(ft_context *ctx, const char *name, const char *source, const char *script,
                    Call inputs) {
  Call ours = prepare(ctx, source, script, inputs), peer = prepare(ctx, source, NULL, inputs);
  Comparison c = bench_compare((Job){call, &ours}, (Job){call, &peer}, PAIRS, 0.01);
  bench_require(ft_compare(FT_F32, peer.y, ours.y, COUNT, NULL, NULL), "the results differ");
  printf("%-22s %7ld KiB  %-16s %6.2f ns  %6.2f ns  %5.2fx\n", name, inputs.size / 256, script,
         1e9 * c.peer / COUNT, 1e9 * c.ours / COUNT, c.speedup);
  free(ours.y);
  free(peer.y);
}

int main(void) {
  ft_context *ctx = ft_context_new();
  printf("%-22s %11s  %-16s %9s  %9s  speedup (aim: 1.2x where latency bounds the loop)\n",
         "gather, then", "table", "step", "without", "with");
  for (long size = 1 << 16; size <= 1 << 24; size <<= 8) {
    float *table = bench_floats(size, 1);
    int *at = malloc(COUNT * sizeof *at);
    bench_require(at, "out of memory");
    for (int i = 0; i < COUNT; i++)
      at[i] = (int)(random() % size);
    Call inputs = {NULL, size, at, table};
    measure(ctx, "degree-4 polynomial", degree_4, "pipeline(L)", inputs);
    measure(ctx, "degree-24 polynomial", degree_24, "pipeline(L)", inputs);
    measure(ctx, "degree-24 polynomial", degree_24, "pipeline(L, 12)", inputs);
    measure(ctx, "a branch on it", branchy, "pipeline(L)", inputs);
    free(at);
    free(table);
  }
  ft_context_free(ctx);
  return 0;
}

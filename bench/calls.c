// What a checked call adds to a small kernel's time.
#include "common/bench.h"

#include <stdio.h>

enum { SIDE = 2 };

static const char *const sources[][2] = {
    {"declared extents",
     "void f(long m, long n, const float x[restrict m][n], float y[restrict m][n]) {"
     "  for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) y[i][j] = 2 * x[i][j]; }"},
    {"bare pointers",
     "void f(long m, long n, const float *x, float *y) {"
     "  for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) y[i * n + j] = x[i * n + j]; }"},
};

typedef struct {
  ft_kernel *kernel;
  ft_call *call;
  DLTensor x, y;
  bool gives_sizes, gives_output;
} Case;

static void call_directly(void *data) {
  Case *c = data;
  ft_kernel_call(c->kernel, (ft_value[]){{SIDE}, {SIDE}, {.p = c->x.data}, {.p = c->y.data}}, NULL);
}

static void call_checked(void *data) {
  Case *c = data;
  ft_call_reset(c->call);
  if (c->gives_sizes) {
    ft_call_set(c->call, "m", ft_arg_int(SIDE));
    ft_call_set(c->call, "n", ft_arg_int(SIDE));
  }
  ft_call_set(c->call, "x", ft_arg_read_only(&c->x));
  if (c->gives_output)
    ft_call_set(c->call, "y", ft_arg_tensor(&c->y));
  bench_require(!ft_call_run(c->call, c->kernel, NULL), "the checked call was refused");
}

int main(void) {
  static const int64_t shape[] = {SIDE, SIDE};
  static float x[SIDE][SIDE], y[SIDE][SIDE];
  ft_context *ctx = ft_context_new();
  printf("%-18s %-10s %10s %10s\n", "signature", "output", "checked", "unchecked");
  for (int k = 0; k < 4; k++) {
    ft_program *program = ft_parse(ctx, sources[k / 2][1], NULL);
    Case c = {ft_compile(program, NULL),
              ft_call_new(program),
              ft_tensor_view(FT_F32, x, 2, shape),
              ft_tensor_view(FT_F32, y, 2, shape),
              .gives_sizes = k / 2,
              .gives_output = k % 2 == 0};
    bench_require(c.kernel, ft_error_message(ctx));
    call_checked(&c);
    Comparison times = bench_compare((Job){call_checked, &c}, (Job){call_directly, &c}, 21, 0.005);
    printf("%-18s %-10s %7.0f ns %7.0f ns\n", sources[k / 2][0],
           c.gives_output ? "given" : "allocated", 1e9 * times.ours, 1e9 * times.peer);
    ft_call_free(c.call);
  }
  ft_context_free(ctx);
  return 0;
}

// Compiles a scheduled kernel while it runs. This file is both C and C++.
#include <ft/ft.h>
#include <stdio.h>

FT_KERNEL(add,
  void add(int64_t n, const int *a, const int *b, int *y) {
    Li: for (int64_t i = 0; i < n; i++)
      y[i] = a[i] + b[i];
  });

static void schedule(ft_schedule *s, void *user) {
  (void)user;
  ft_loop_pair l = ft_split(s, "Li", 32);
  ft_parallelize(s, l.outer, FT_OPENMP);
  ft_vectorize(s, l.inner);
}

int main(void) {
  ft_context *ctx = ft_context_new();
  ft_kernel *plain = FT_OPTIMIZE(ctx, add);
  ft_kernel *fast =
      FT_OPTIMIZE(ctx, add, .schedule = schedule, .fp = FT_FP_STRICT, .line_tables = true);
  if (!plain || !fast) {
    fprintf(stderr, "%s\n", ft_error_message(ctx));
    return 1;
  }
  int a[100], y[100];
  for (int i = 0; i < 100; i++)
    a[i] = i;
  FT_ENTRY(plain, add)(100, a, a, y);
  FT_ENTRY(fast, add)(100, a, y, y);
  ft_context_free(ctx);
  for (int i = 0; i < 100; i++)
    if (y[i] != 3 * i)
      return 1;
  return 0;
}

// An application on LLVM's OpenMP. It runs a parallel kernel, and prints how many threads it has.
#include <dlfcn.h>
#include <ft/ft.h>
#include <stdio.h>

int omp_get_max_threads(void);

FT_KERNEL(count,
  void count(int n, int y[n]) {
    Li: for (int i = 0; i < n; i++)
      y[i] = i;
  });

int main(void) {
  ft_context *ctx = ft_context_new();
  ft_kernel *k = FT_OPTIMIZE(ctx, count, .script = "parallelize(Li)");
  int y[100] = {0};
  if (k)
    FT_ENTRY(k, count)(100, y);
  ft_context_free(ctx);
  if (y[99] != 99 || dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD))
    return 1;
  printf("%d\n", omp_get_max_threads());
}

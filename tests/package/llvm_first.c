// An application that links LLVM ahead of Finetile, and uses it before and after.
#include <ft/ft.h>
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <stdio.h>

FT_KERNEL(sweep,
  void sweep(int n, int m, int a[n][m]) {
    Li: for (int i = 1; i < n; i++)
      Lj: for (int j = 0; j < m; j++)
        a[i][j] += a[i - 1][j];
  });

int main(void) {
  LLVMInitializeNativeTarget();
  LLVMContextRef own = LLVMContextCreate();
  ft_context *ctx = ft_context_new();
  bool refuses =
      !FT_OPTIMIZE(ctx, sweep, .script = "parallelize(Li)") && ft_error_status(ctx) == FT_ILLEGAL;
  ft_kernel *k = FT_OPTIMIZE(ctx, sweep, .script = "reorder(Lj, Li)\nparallelize(Lj)");
  int a[3][2] = {{1, 2}, {3, 4}, {5, 6}};
  if (k)
    FT_ENTRY(k, sweep)(3, 2, a);
  bool right = refuses && a[2][0] == 9 && a[2][1] == 12;
  if (!right)
    fprintf(stderr, "wrong: %s\n", ft_error_message(ctx));
  ft_context_free(ctx);
  LLVMDisposeModule(LLVMModuleCreateWithNameInContext("still works", own));
  LLVMContextDispose(own);
  return !right;
}

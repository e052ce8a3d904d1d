// What lowering owes to other threads, and to LLVM.
#include "lower/kernels.h"

#include <string.h>

static const char *llvm_ir(ft_context *ctx, const char *source, const char *script) {
  ft_options options = {.script = script, .triple = "x86_64", .cpu = "x86-64-v3"};
  ft_output *code = ft_emit(ft_parse(ctx, source, NULL), FT_EMIT_LLVM, &options);
  cr_assert(code, "%s", ft_error_message(ctx));
  return code->data;
}

Test(ordering, streaming_stores_are_fenced_before_a_call) {
  ft_context *ctx = ft_context_new();
  const char *ir = llvm_ir(ctx, SOURCE(void use(const float *t);
  void f(long n, const float a[restrict n], float t[restrict n]) {
    V: for (long j = 0; j < n; j++) S: t[j] = 2 * a[j];
    use(t);
  }), "vectorize(V)\nstream_stores(S)");
  const char *stores = strstr(ir, "!nontemporal");
  cr_assert(stores && strstr(stores, "@use("));
  const char *fence = strstr(stores, "sfence");
  cr_expect(fence && fence < strstr(stores, "@use("), "%s", ir);
  ft_context_free(ctx);
}

static bool is_noalias(const char *signature, const char *param) {
  const char *at = strstr(signature, param);
  cr_assert(at, "%s", signature);
  while (strncmp(at, "ptr", strlen("ptr")) != 0)
    at--;
  return strncmp(at, "ptr noalias", strlen("ptr noalias")) == 0;
}

Test(ordering, what_threads_reduce_into_is_not_noalias) {
  const char *source = SOURCE(void f(long m, long n, const int a[restrict m][n], int y[restrict n]) {
    I: for (long i = 0; i < m; i++)
      for (long j = 0; j < n; j++) y[j] += a[i][j];
  });
  const char *scripts[] = {"parallelize(I, reduction=private)", "parallelize(I, reduction=atomic)"};
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < 2; i++) {
    const char *team = strstr(llvm_ir(ctx, source, scripts[i]), "void @f.team_1(");
    cr_assert(team);
    char line[1000] = {0};
    memcpy(line, team, strcspn(team, "\n") % sizeof line);
    cr_expect(is_noalias(line, " %a,") && !is_noalias(line, " %y)"), "%s", line);
  }
  ft_context_free(ctx);
}

static const char patches[] = SOURCE(void f(int rows, int n, int g, int lag, const float *x, float *y) {
  for (int r = 0; r < rows; r++)
    for (int k = 0; k < n; k++)
      y[r * n + k] = k >= lag && k - lag < n ? x[r / g * n + k - lag] : 0;
});

Test(ordering, a_division_under_a_condition_leaves_the_loop) {
  ft_context *ctx = ft_context_new();
  ft_kernel *k = compiled(ctx, patches, (ft_options){.effort = FT_EFFORT_BASELINE});
  float x[200], y[600];
  for (int i = 0; i < 200; i++)
    x[i] = (float)i;
  ft_kernel_call(k, ARGS({.i = 6}, {.i = 100}, {.i = 3}, {.i = 1}, {.p = x}, {.p = y}), NULL);
  for (int i = 0; i < 600; i++)
    cr_assert_eq(y[i], i % 100 ? x[i / 300 * 100 + i % 100 - 1] : 0);
  ft_context_free(ctx);
  CHECK(patches, NULL, .sizes = "rows=3 n=9 g=0 lag=9; rows=7 n=33 g=2 lag=1");
  CHECK(SOURCE(void f(int n, int a, int b, int c, int y[n]) {
    for (int i = 0; i < n; i++)
      if (i > 100) y[i] = a / b; else if (b != -1 && c) y[i] = a / b / c + a % c;
  }), NULL, .sizes = "n=4 a=-2147483648 b=-1 c=0; n=4 a=90 b=7 c=5");
}

// Kernels with very many statements or nests.
#include "kernels.h"

#include <stdio.h>
#include <string.h>

// `form` for each number below `count`, which it may use three times.
static void repeat(FILE *text, const char *form, int count) {
  for (int k = 0; k < count; k++)
    fprintf(text, form, k, k, k);
}

static char *kernel_of(const char *head, const char *form, int count, const char *tail) {
  char *source;
  size_t size;
  FILE *text = open_memstream(&source, &size);
  fputs(head, text);
  repeat(text, form, count);
  fputs(tail, text);
  fclose(text);
  return source;
}

Test(large, nests_in_functions_of_their_own_hand_on_their_scalars) {
  char *source = kernel_of("unsigned f(int n, const unsigned x[n], unsigned y[n]) {"
                           "unsigned sum = 1; bool seen = false;",
                           "L%d: for (int i = 0; i < n; i++) sum += x[i] ^ %d;"
                           "for (int i = 0; i < n; i++) { y[i] += sum + seen; seen ^= x[i] & 1; }"
                           "for (int i = 0; i < n; i++) if (y[i] == %d + 99999) return 0;",
                           20, "return sum + seen; }");
  char *script = kernel_of("", "vectorize(L%d)\n", 20, "");
  CHECK(source, script);
  ft_context *ctx = ft_context_new();
  ft_output *c = ft_emit(ft_parse(ctx, source, NULL), FT_EMIT_C, &(ft_options){.script = script});
  cr_expect(c && strstr(c->data, "f_body_part_"));
  ft_context_free(ctx);
  free(script);
  free(source);
}

Test(large, a_copy_holds_the_cells_of_many_accesses_and_stores_no_others) {
  const char *head = "void f(int n, const int x[n][32], int y[n][32]) {"
                     "L: for (int i = 0; i < n; i++) {";
  const char *forms[] = {"y[i][%d] += x[i][%d + 1];", "y[i][2 * %d] = x[i][31 - %d];"};
  for (int k = 0; k < 2; k++) {
    char *source = kernel_of(head, forms[k], 15, "} }");
    CHECK(source, "cache(L, x)\ncache(L, y)");
    free(source);
  }
}

// Each loop has its body three times, so nine of them have it 19,683 times.
Test(large, the_limit_on_unrolling_counts_the_remainders) {
  char *source = kernel_of("void f(int n, unsigned y[1]) {", "L%d: for (int i = 0; i < n; i++)", 9,
                           "y[0] = y[0] * 3 + i; }");
  char *script = kernel_of("", "unroll(L%d, 2)\n", 9, "");
  ft_context *ctx = ft_context_new();
  cr_expect_null(ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.script = script}));
  cr_expect(strstr(ft_error_message(ctx), "unrolling would add"), "%s", ft_error_message(ctx));
  ft_context_free(ctx);
  free(script);
  free(source);
}

Test(large, locals_whose_uses_do_not_overlap_share_an_array) {
  const char *source = SOURCE(void f(int n, const int x[n], int y[n]) {
    int first[n + 1], second[n + 1], third[n + 1], fourth[n + 1];
    L: for (int i = 0; i <= n; i++) first[i] = i < n ? x[i] / 2 : 0;
    for (int i = 0; i <= n; i++) second[i] = first[n - i] ^ 1;
    for (int i = 0; i <= n; i++) third[i] = second[n - i] ^ 2;
    for (int i = 0; i <= n; i++) fourth[i] = third[n - i] ^ second[i];
    for (int i = 0; i < n; i++) y[i] = fourth[i + 1];
  });
  CHECK(source, "vectorize(L)");
  ft_context *ctx = ft_context_new();
  ft_options options = {.script = "vectorize(L)"};
  const char *code = ft_emit(ft_parse(ctx, source, NULL), FT_EMIT_C, &options)->data;
  const char *plain = strstr(code, "f_plain(");
  cr_expect(strstr(code, "third_block") > plain && strstr(code, "fourth_block") < plain, "%s",
            code);
  ft_context_free(ctx);
}

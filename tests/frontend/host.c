// Kernels and the process that they are compiled in. This file is also parsed, for `host_scale`.
float host_gain = 1;
static int host_width;

int host_scale(int x) {
  return (int)((float)x * host_gain) + host_width;
}

#ifndef __FINETILE__
#include "harness/check.h"
#include "harness/paths.h"
#include "other_rules.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

Test(host, globals_are_its_own_though_it_exports_none) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/tests/frontend/host.c", source_dir);
  ft_context *ctx = ft_context_new();
  host_gain = 5;
  ft_kernel *k = ft_compile(ft_parse_file(ctx, path, NULL), NULL);
  cr_assert(k, "%s", ft_error_message(ctx));
  host_width = 100;
  cr_expect_eq(FT_ENTRY(k, host_scale)(2), 110);
  cr_expect_eq(host_scale(2), 110);
  ft_context_free(ctx);
}

Test(host, a_macro_is_read_as_its_compiler_read_it) {
  _Alignas(long) unsigned char bytes[128];
  for (int i = 0; i < 128; i++)
    bytes[i] = (unsigned char)(200 + i);
  ft_context *ctx = ft_context_new();
  for (size_t i = 0; i < sizeof other_rules / sizeof *other_rules; i++) {
    OtherRules sample = other_rules[i];
    ft_kernel *k = ft_optimize(ctx, sample.source, &(ft_options){.script = ""});
    cr_assert(k, "%s", ft_error_message(ctx));
    cr_expect_eq(((__typeof__(sample.function))ft_kernel_entry(k))(bytes, INT_MAX),
                 sample.function(bytes, INT_MAX), "%s", sample.source->name);
  }
  ft_kernel *k = ft_optimize(ctx, aliasing_source, NULL);
  int cell = 5;
  cr_expect_eq(((int (*)(void *, void *))ft_kernel_entry(k))(&cell, &cell), 5);
  ft_context_free(ctx);
}

Test(host, a_program_is_not_emitted_for_a_target_that_reads_it_otherwise) {
  const char *text = "int first(const char *text) { return *text; }";
  ft_context *ctx = ft_context_new();
  ft_program *p = ft_parse(ctx, text, &(ft_source_options){.triple = "x86_64"});
  cr_assert(ft_emit(p, FT_EMIT_LLVM, &(ft_options){.triple = "x86_64"}));
  cr_assert(!ft_emit(p, FT_EMIT_LLVM, &(ft_options){.triple = "aarch64"}));
  cr_expect(strstr(ft_error_message(ctx), "give that triple when parsing"));
  ft_context_free(ctx);
}
#endif

// Targets: the host's facts, and CPUs by name.
#include "harness/check.h"
#include "support/text.h"
#include "target/cpus.h"

#include <criterion/redirect.h>
#include <string.h>

Test(target, host_and_names) {
  ft_context *ctx = ft_context_new();
  const ft_target *host = ft_target_host(ctx);
  cr_assert(host->vector_bytes >= 16 && host->vector_registers >= 16 && host->cores >= 1);
  cr_assert(host->cache_line >= 32 && host->l1_bytes >= 8 << 10 && host->l2_bytes > host->l1_bytes);
  cr_assert_eq(ft_target_named(ctx, NULL, NULL), host);
  cr_assert_eq(ft_target_named(ctx, "", "Native"), host);

  const ft_target *avx2 = ft_target_named(ctx, "x86_64-pc-linux-gnu", "Haswell");
  cr_assert(avx2->vector_bytes == 32 && avx2->vector_registers == 16 && avx2->has_fma);
  cr_assert_eq(avx2, ft_target_named(ctx, "x86_64", "haswell"));
  const ft_target *plain = ft_target_named(ctx, "x86_64", "x86-64");
  cr_assert(plain->vector_bytes == 16 && !plain->has_fma && !plain->has_masked_memory);
  const ft_target *arm = ft_target_named(ctx, "aarch64-linux-gnu", "generic");
  cr_assert(arm->arch == FT_ARCH_AARCH64 && arm->vector_registers == 32 && arm->has_fma);
  cr_assert(target_runs_on(plain, avx2) && !target_runs_on(avx2, plain));
  cr_assert(!target_runs_on(plain, arm));

  cr_assert_null(ft_target_named(ctx, "x86_64", "haswel"));
  cr_assert(strstr(ft_error_message(ctx), "did you mean 'haswell'"), "%s", ft_error_message(ctx));
  cr_assert_null(ft_target_named(ctx, "x86_64", "i386"));
  cr_assert_null(ft_target_named(ctx, "aarch64", "haswell"));
  cr_assert_null(ft_target_named(ctx, "x86_64-pc-windows-msvc", NULL));
  cr_assert_eq(ft_error_status(ctx), FT_UNSUPPORTED);
  cr_assert_null(ft_target_host(NULL));
  ft_context_free(ctx);
}

// LLVM would warn on standard error about a name that it does not know.
Test(target, every_cpu_is_known_to_llvm, .init = cr_redirect_stderr) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_program *program = ft_parse(ctx, "void f(float *x) { x[0] += 1; }", NULL);
  for (int i = 0; i < cpu_family_count; i++) {
    const char *triple = target_of_family(&cpu_families[i], "").triple;
    for (char *rest = arena_string(a, cpu_families[i].names), *cpu; (cpu = strsep(&rest, " "));) {
      ft_options options = {.cpu = cpu, .triple = triple, .effort = FT_EFFORT_LOW};
      cr_assert(ft_emit(program, FT_EMIT_OBJECT, &options), "%s: %s", cpu, ft_error_message(ctx));
    }
  }
  ft_context_free(ctx);
  cr_assert_stderr_eq_str("");
}

// Clang defines a macro for each feature of a CPU.
Test(target, features_are_those_that_clang_knows) {
  static const char *const macros[][2] = {{"f16c", "__F16C__"},
                                          {"avxvnni", "__AVXVNNI__"},
                                          {"avx512vnni", "__AVX512VNNI__"},
                                          {"avx512bf16", "__AVX512BF16__"},
                                          {"dotprod", "__ARM_FEATURE_DOTPROD"},
                                          {"i8mm", "__ARM_FEATURE_MATMUL_INT8"},
                                          {"bf16", "__ARM_FEATURE_BF16"}};
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = -1; i < cpu_family_count; i++) {
    const char *triple = i < 0 ? NULL : target_of_family(&cpu_families[i], "").triple;
    char *rest = arena_string(a, i < 0 ? "native" : cpu_families[i].names);
    for (char *cpu; (cpu = strsep(&rest, " "));) {
      Text source = {a};
      for (int k = 0; k < COUNT_OF(macros); k++)
        text_printf(&source, "#if defined(%s) != %d\n#error %s\n#endif\n", macros[k][1],
                    target_has(ft_target_named(ctx, triple, cpu), macros[k][0]), macros[k][0]);
      text_add(&source, "void f(void) {}\n");
      ft_source_options options = {.triple = triple, .cpu = cpu};
      cr_expect(ft_parse(ctx, text_string(&source), &options), "%s: %s", cpu,
                ft_error_message(ctx));
    }
  }
  ft_context_free(ctx);
}

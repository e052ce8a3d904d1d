// Every way from a program to running code gives the interpreter's results.
#include "codegen/corpus.h"
#include "harness/check.h"
#include "support/text.h"

#include <stdlib.h>

static void give_up(ft_context *ctx) {
  cr_assert_fail("%s", ft_error_message(ctx));
}

static void run_in_jit(Arena *a, Corpus corpus, const ft_options *options) {
  EACH (sample, corpus.samples) {
    ft_kernel *k = ft_compile(sample.program, options);
    cr_assert(k, "%s", ft_error_message(arena_context(a)));
    Trial *inner = trial_copy(a, sample.start), *typed = trial_copy(a, sample.start);
    ft_outcome outcome;
    cr_assert_eq(ft_kernel_call(k, inner->args, &outcome), FT_OK);
    inner->result = outcome.result;
    sample_check(a, sample, inner, "by the inner entry");
    typed_call(a, ft_kernel_entry(k), typed);
    sample_check(a, sample, typed, "by the typed entry");
    ft_kernel_free(k);
  }
}

typedef struct {
  ft_options options;
  unsigned parts;
  ft_format format;
  const char *compiler; // null for the JIT
} Route;

static void check_route(Route route) {
  ft_context *ctx = ft_context_new();
  {
    GUARD(ctx, give_up(ctx));
    SCRATCH(a, ctx);
    Target *target = ft_target_named(ctx, NULL, route.options.cpu);
    if (!target || !target_runs_on(target, target_host(ctx)))
      cr_skip_test("this machine cannot run code for %s", route.options.cpu);
    Corpus corpus = corpus_new(a, target, route.parts);
    if (route.compiler) {
      void *library =
          emitted_load(a, corpus.programs, route.format, &route.options, route.compiler);
      EACH (sample, corpus.samples) {
        Trial *trial = trial_copy(a, sample.start);
        emitted_call(a, library, trial);
        sample_check(a, sample, trial, route.compiler);
      }
    } else {
      run_in_jit(a, corpus, &route.options);
    }
  }
  ft_context_free(ctx);
}

// C compilers take long over the operators, so the quick run gives them to one compiler alone.
static unsigned all_if_slow(void) {
  return getenv("FT_TEST_SLOW") ? CORPUS_ALL : CORPUS_STATEMENTS;
}

Test(jit, host) {
  check_route((Route){.parts = CORPUS_ALL});
}

Test(jit, low_effort) {
  check_route((Route){{.effort = FT_EFFORT_LOW, .check_bounds = true, .poison = true}, CORPUS_ALL});
}

Test(jit, baseline) {
  check_route((Route){{.effort = FT_EFFORT_BASELINE}, all_if_slow()});
}

Test(jit, avx2) {
  check_route((Route){{.cpu = "x86-64-v3"}, all_if_slow()});
}

Test(object, avx2) {
  check_route((Route){{.cpu = "haswell"}, all_if_slow(), FT_EMIT_OBJECT, "gcc"});
}

Test(object, plain_x86_64) {
  check_route((Route){{.cpu = "x86-64"}, all_if_slow(), FT_EMIT_OBJECT, "gcc"});
}

Test(assembly, host) {
  check_route((Route){{0}, CORPUS_STATEMENTS, FT_EMIT_ASSEMBLY, "gcc"});
}

Test(llvm_ir, host) {
  check_route((Route){{0}, CORPUS_STATEMENTS, FT_EMIT_LLVM, "clang-19 -Wno-override-module"});
}

Test(c, gcc) {
  check_route((Route){{0}, all_if_slow(), FT_EMIT_C, "gcc -O2 -fopenmp"});
}

// Clang's OpenMP needs a runtime of its own, so here the code runs on one thread.
Test(c, clang) {
  check_route((Route){{0}, CORPUS_ALL, FT_EMIT_C, "clang-19 -std=c11 -O0"});
}

Test(c, other_cpus_and_no_undefined_behaviour) {
  if (!getenv("FT_TEST_SLOW"))
    cr_skip_test("it runs with FT_TEST_SLOW set, as by scripts/test --all");
  check_route((Route){{0},
                      CORPUS_ALL,
                      FT_EMIT_C,
                      "clang-19 -O1 -DFT_PORTABLE -fsanitize=integer-divide-by-zero,shift,"
                      "signed-integer-overflow,alignment,bool -fsanitize-trap=all"});
  check_route((Route){{.cpu = "x86-64-v3"}, CORPUS_ALL, FT_EMIT_C, "gcc -std=c11 -O0 -fopenmp"});
  check_route((Route){{.cpu = "x86-64"}, CORPUS_ALL, FT_EMIT_C, "gcc -O2 -fopenmp"});
}

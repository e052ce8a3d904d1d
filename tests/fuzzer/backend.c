// Compiles a scheduled program: by the JIT, or to a file that the system's C compiler links.
#include "ast/walk.h"
#include "fuzzer.h"
#include "harness/emitted.h"
#include "target/target.h"

static void *link_emitted(Arena *a, ft_program *program, Backend backend,
                          const ft_options *options) {
  GUARD(arena_context(a), NULL);
  // A random kernel gives the compiler much to warn of.
  return emitted_load(a, (ProgramList){&program, 1},
                      backend == BACKEND_C ? FT_EMIT_C : FT_EMIT_OBJECT, options,
                      "gcc -O1 -fopenmp -w");
}

static void free_kernel(void *kernel) {
  ft_kernel_free(kernel);
}

Target *subject_target(ft_context *ctx, const Subject *subject) {
  Target *host = ft_target_named(ctx, NULL, *subject->cpu ? subject->cpu : NULL);
  return subject->backend == BACKEND_EMULATOR ? ft_target_with_gpu(ctx, host, NULL) : host;
}

// Steps for a CPU whose code cannot run here are compiled for this one.
static const char *runnable_cpu(ft_context *ctx, const Subject *subject) {
  bool can_run = target_runs_on(subject_target(ctx, subject), ft_target_host(ctx));
  return *subject->cpu && can_run ? subject->cpu : NULL;
}

Compiled compile_subject(Arena *a, Record *record, ft_program *program) {
  const Subject *subject = &record->subject;
  ft_context *ctx = arena_context(a);
  ft_options options = {.fp = subject->fp,
                        .check_bounds = subject->check_bounds,
                        .poison = true,
                        .effort = subject->effort,
                        .cpu = runnable_cpu(ctx, subject)};
  Compiled compiled = {0};
  options.device = subject->backend == BACKEND_EMULATOR ? FT_DEVICE_EMULATOR : FT_DEVICE_CPU;
  if (subject->backend == BACKEND_JIT || options.device)
    compiled.kernel = ft_compile(program, &options);
  else if (stmts_contain_kind(program->func->root->body, FT_STMT_MATMUL))
    return compiled; // it would need a BLAS to link with
  else
    compiled.library = link_emitted(a, program, subject->backend, &options);
  if (compiled.kernel)
    arena_defer(a, free_kernel, compiled.kernel);
  // Several unrolls together may pass the stated limit on the size of code.
  // A GPU cannot run all that C can say.
  bool is_refused = ft_error_status(ctx) == FT_LIMIT ||
                    (options.device && ft_error_status(ctx) == FT_UNSUPPORTED);
  if (!compiled.kernel && !compiled.library && !is_refused)
    convict(record, FAULT_INTERNAL, "%s", ft_error_message(ctx));
  return compiled;
}

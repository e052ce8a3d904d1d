// From a program to a kernel: schedule, lower, translate and link, or take the code from the disk.
#include "program/print.h"
#include "runtime/disk_cache.h"
#include "runtime/gpu/binding.h"
#include "runtime/kernel.h"
#include "runtime/options.h"
#include "script/script.h"

static Target *runnable_target(ft_context *ctx, const ft_options *options) {
  Target *target = options_target(ctx, options), *host = target_host(ctx);
  if (target->arch != host->arch)
    fail(ctx, FT_UNSUPPORTED, "this machine cannot run code for %s; it can only be emitted",
         target->triple);
  if (!target_runs_on(target, host))
    fail(ctx, FT_UNSUPPORTED,
         "this machine cannot run code for the CPU '%s', which has [%s] to its [%s]; that code can "
         "only be emitted",
         target->cpu, target->features, host->features);
  return target;
}

static void build_image(ft_kernel *k, Target *target) {
  ft_context *ctx = arena_context(k->arena);
  SCRATCH(scratch, ctx);
  if (k->options.verbose > 0)
    print_verbose(ctx, print_func(scratch, k->scheduled->func));
  const Lowered *lowered =
      gpu_complete(scratch, plan_lower(scratch, k->scheduled, &k->options), &k->options);
  if (k->options.device == FT_DEVICE_EMULATOR)
    k->gpu = gpu_kernel_new(k->arena, lowered);
  LlvmOptions options = {.target = target,
                         .effort = k->options.effort,
                         .for_jit = true,
                         .line_tables = k->options.line_tables,
                         .print_ir = k->options.verbose > 0};
  k->image = (Image){.object = llvm_compile(k->arena, lowered, options),
                     .log = k->scheduled->script,
                     .fp = k->scheduled->fp};
  EACH (failure, lowered->failures)
    PUSH(k->arena, k->image.failures, failure_copy(k->arena, failure));
}

// A script is text, so it is part of the key and a hit spares running it. A callback may do
// anything, so it runs first, and what it made is the key.
static void build_through_cache(ft_kernel *k, Target *target) {
  SCRATCH(scratch, arena_context(k->arena));
  const ft_options *options = &k->options;
  // So does a script whose steps take files.
  if (options->schedule || !options->script ||
      script_may_use_files(arena_context(scratch), target, options->script))
    k->scheduled = plan_schedule(k->arena, k->given, options);
  CacheEntry entry = k->scheduled ? disk_cache_entry(scratch, k->scheduled, NULL, options)
                                  : disk_cache_entry(scratch, k->given, options->script, options);
  // Verbose output comes from the work that a hit would skip.
  k->packed = options->verbose > 0 ? (Bytes){0} : disk_cache_read(k->arena, entry);
  k->was_cached = k->packed.at && !image_unpack(k->arena, k->packed, k->given->func, &k->image);
  if (k->was_cached)
    return;
  if (!k->scheduled)
    k->scheduled = plan_schedule(k->arena, k->given, options);
  build_image(k, target);
  k->packed = image_pack(k->arena, &k->image, k->given->func);
  disk_cache_write(scratch, entry, k->packed);
}

static void build_forwarder(ft_kernel *k, Target *target) {
  k->scheduled = k->given;
  k->versions = versions_new(k);
  k->image = (Image){.object = llvm_compile_forwarder(k->arena, k->given->func, target),
                     .log = k->given->script,
                     .fp = k->given->fp | k->options.fp};
}

ft_kernel *ft_compile(ft_program *program, const ft_options *options) {
  if (!program)
    return NULL;
  GUARD(ft_program_context(program), NULL);
  ft_kernel *k = kernel_new(program, options);
  if (k->options.declines)
    fail(arena_context(k->arena), FT_INVALID, "the option `declines` is only for ft_emit");
  Target *target = runnable_target(arena_context(k->arena), &k->options);
  if (k->options.specialize) {
    build_forwarder(k, target);
  } else if (k->options.cache_folder && k->options.device != FT_DEVICE_EMULATOR) {
    build_through_cache(k, target);
  } else {
    k->scheduled = plan_schedule(k->arena, k->given, &k->options);
    build_image(k, target);
  }
  kernel_link(k);
  return k;
}

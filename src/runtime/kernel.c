// Kernels: loading their code, and calling it.
#include "runtime/kernel.h"
#include "codegen/llvm/jit.h"
#include "runtime/gpu/binding.h"
#include "runtime/options.h"

#include <stdio.h>
#include <stdlib.h>

ft_kernel *kernel_new(ft_program *program, const ft_options *options) {
  Arena *a = arena_new(arena_context(program->arena));
  ft_kernel *k = MAKE(a, ft_kernel, a);
  k->options = options_copy(a, options);
  if (k->options.device == FT_DEVICE_CUDA && !k->options.gpu)
    k->options.gpu = gpu_at_hand();
  k->given = program_share(a, program);
  return k;
}

void ft_kernel_free(ft_kernel *kernel) {
  if (kernel)
    arena_release(kernel->arena);
}

static ft_status report(Failure failure, ft_outcome *outcome) {
  if (failure.status == FT_GPU_FAILED)
    failure = gpu_failure();
  if (outcome)
    *outcome = (ft_outcome){.place = failure.place, .reason = failure.reason};
  return failure.status;
}

// Compiled code takes a 16-bit float as its bits.
static int32_t call_inner(const ft_kernel *k, const Value *args, Value *result) {
  Func *f = k->given->func;
  if (!k->takes_halves)
    return k->inner(args, result);
  Value passed[f->params.count];
  for (int i = 0; i < f->params.count; i++) {
    passed[i] = args[i];
    if (type_is_half(f->params.at[i].var->type))
      value_store(f->params.at[i].var->type, &passed[i], args[i]);
  }
  return k->inner(passed, result);
}

ft_status ft_kernel_call(const ft_kernel *kernel, const ft_value *args, ft_outcome *outcome) {
  if (!kernel)
    return report((Failure){FT_INVALID, .reason = "the kernel is null"}, outcome);
  const ft_kernel *k = kernel;
  Func *f = k->given->func;
  if (!args && f->params.count)
    return report((Failure){FT_INVALID, .reason = "the array of arguments is null"}, outcome);
  Failure failure;
  if (k->versions && !(k = version_for(k->versions, args, &failure)))
    return report(failure, outcome);
  Value stored = {0};
  int32_t code = call_inner(k, args, &stored);
  if (code > 0)
    return report(k->image.failures.at[code - 1], outcome);
  if (outcome)
    *outcome =
        (ft_outcome){.result = f->result == FT_VOID ? stored : value_load(f->result, &stored),
                     .used_fallback = code == LOW_FELL_BACK};
  return FT_OK;
}

// The typed entry has no status to return.
static void handle_or_abort(const ft_kernel *k, ft_status status, const ft_outcome *outcome) {
  if (!k->options.on_error) {
    char message[FAILURE_MESSAGE_SIZE];
    describe_failure(message, (Failure){status, outcome->place, outcome->reason},
                     k->given->func->name);
    fprintf(stderr, "%s\n", message);
    abort();
  }
  k->options.on_error(k->options.user, status, outcome);
}

static void typed_call_failed(const ft_kernel *k, int32_t code) {
  ft_outcome outcome;
  handle_or_abort(k, report(k->image.failures.at[code - 1], &outcome), &outcome);
}

static void forward_typed_call(const ft_kernel *k, Value *args, Value *result) {
  Func *f = k->given->func;
  for (int i = 0; i < f->params.count; i++)
    if (type_is_half(f->params.at[i].var->type))
      args[i] = value_load(f->params.at[i].var->type, &args[i]);
  ft_outcome outcome;
  ft_status status = ft_kernel_call(k, args, &outcome);
  *result = outcome.result;
  if (type_is_half(f->result))
    value_store(f->result, result, outcome.result);
  if (status != FT_OK)
    handle_or_abort(k, status, &outcome);
}

static void add_globals(Arena *a, Func *f, JitSymbolList *symbols) {
  ft_context *ctx = arena_context(a);
  EACH (buffer, f->buffers) {
    const Global *global = buffer.definition;
    void *address = global ? global_address_of(ctx, &buffer) : NULL;
    if (address)
      PUSH(a, *symbols, (JitSymbol){buffer.global, (uintptr_t)address});
    else if (global && global->linkage != LINKAGE_EXTERNAL)
      fail_at(ctx, FT_UNSUPPORTED, global->place,
              "this process does not show where the static `%s` is; give its address to "
              "ft_register_global",
              global->symbol);
  }
}

static bool runs_on_gpu(const Image *image) {
  return image->failures.count && LAST(image->failures).status == FT_GPU_FAILED;
}

void kernel_link(ft_kernel *k) {
  JitSymbol given[] = {{JIT_SELF, (uintptr_t)k},
                       {JIT_FAILED, (uintptr_t)typed_call_failed},
                       {JIT_FORWARD, (uintptr_t)forward_typed_call}};
  JitSymbolList symbols = {given, COUNT_OF(given)};
  add_globals(k->arena, k->given->original, &symbols);
  add_globals(k->arena, func_exact(k->given->original), &symbols);
  if (!k->gpu && runs_on_gpu(&k->image))
    k->gpu = gpu_kernel_new(k->arena, NULL);
  if (k->gpu)
    APPEND(k->arena, symbols, gpu_symbols(k->arena, k->gpu));
  JitSymbol entries[] = {{JIT_TYPED}, {JIT_INNER}};
  jit_load(k->arena, k->image.object, symbols, (JitSymbolList){entries, k->versions ? 1 : 2});
  k->typed = (void (*)(void))entries[0].address;
  k->inner = (InnerEntry *)entries[1].address;
  k->takes_halves = func_takes_halves(k->given->func);
}

bool kernel_runs_on_card(const ft_kernel *k) {
  return k->gpu ? k->gpu->device == &cuda_device
                : k->versions && k->options.device == FT_DEVICE_CUDA;
}

void (*ft_kernel_entry(const ft_kernel *kernel))(void) {
  return kernel ? kernel->typed : NULL;
}

ft_context *ft_kernel_context(const ft_kernel *kernel) {
  return kernel ? arena_context(kernel->arena) : NULL;
}

ft_program *ft_kernel_program(ft_kernel *kernel) {
  if (!kernel || kernel->scheduled)
    return kernel ? kernel->scheduled : NULL;
  GUARD(ft_kernel_context(kernel), NULL);
  return kernel->scheduled = plan_schedule(kernel->arena, kernel->given, &kernel->options);
}

const char *ft_kernel_log(ft_kernel *kernel) {
  return !kernel ? NULL : kernel->image.log ? kernel->image.log : "";
}

unsigned ft_kernel_fp(const ft_kernel *kernel) {
  return kernel ? kernel->image.fp : 0;
}

bool ft_kernel_was_cached(const ft_kernel *kernel) {
  return kernel && kernel->was_cached;
}

int ft_kernel_version_count(const ft_kernel *kernel) {
  return !kernel ? 0 : kernel->versions ? versions_count(kernel->versions) : 1;
}

const void *ft_kernel_image(ft_kernel *kernel, size_t *size) {
  if (!kernel)
    return NULL;
  ft_context *ctx = ft_kernel_context(kernel);
  GUARD(ctx, NULL);
  REQUIRE(ctx, size);
  if (kernel->versions)
    fail(ctx, FT_UNSUPPORTED,
         "a kernel that specializes has no one image; bind its parameters with ft_program_bind");
  if (kernel->options.device == FT_DEVICE_EMULATOR)
    fail(ctx, FT_UNSUPPORTED, "an emulated kernel has no image");
  if (!kernel->packed.at)
    kernel->packed = image_pack(kernel->arena, &kernel->image, kernel->given->func);
  *size = kernel->packed.size;
  return kernel->packed.at;
}

ft_kernel *ft_kernel_load(ft_program *program, const void *image, size_t size,
                          const ft_options *options) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  REQUIRE(ctx, image);
  ft_kernel *k = kernel_new(program, options);
  k->scheduled = k->given;
  k->packed = (Bytes){arena_substring(k->arena, image, size), size};
  const char *flaw = image_unpack(k->arena, k->packed, program->func, &k->image);
  if (flaw)
    fail(ctx, FT_INVALID, "cannot load this image for '%s': %s", program->func->name, flaw);
  kernel_link(k);
  return k;
}

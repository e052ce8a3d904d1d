#include "runtime/gpu/binding.h"
#include "codegen/codegen.h"
#include "lower/low_build.h"
#include "runtime/emulator/emulator.h"
#include "runtime/kernel.h"
#include "runtime/options.h"
#include "support/text.h"
#include "target/cards.h"

#include <string.h>

#define KERNEL_SYMBOL "ft_device_kernel"

static int32_t add_string(Text *image, const char *text, size_t length) {
  int32_t at = (int32_t)image->length;
  text_add_bytes(image, text, length);
  text_add_bytes(image, "", 1);
  return at;
}

static Bytes device_image(Arena *a, const DeviceCode *code, Bytes ptx) {
  size_t head_size = sizeof(DeviceImage) + code->kernels.count * sizeof(DeviceFunction);
  DeviceImage *head = arena_alloc(a, head_size, 1);
  Text image = {a};
  text_add_bytes(&image, (char *)head, head_size);
  EACH (kernel, code->kernels) {
    const char *name = kernel->func->name;
    const int *threads = kernel->threads;
    head->functions[head->function_count++] =
        (DeviceFunction){add_string(&image, name, strlen(name)),
                         {threads[0], threads[1], threads[2]},
                         kernel->shared_bytes,
                         kernel->func->params.count};
  }
  head->ptx_at = add_string(&image, ptx.at, ptx.size);
  return (Bytes){memcpy(image.at, head, head_size), image.length};
}

static LowExpr *add_global(Arena *a, Lowered *module, const char *name, Bytes data) {
  Buffer *buffer = MAKE(a, Buffer, var_new(a, VAR_BUFFER, name, FT_U8, 0), .global = name,
                        .data = data.at, .data_size = data.size);
  PUSH(a, module->globals, buffer);
  return low_new(a, (struct LowExpr){LOW_GLOBAL, {FT_POINTER, 1}, .buffer = buffer});
}

static LowExpr *call_of(Arena *a, Lowered *module, Outside *callee, LowExprList args) {
  PUSH(a, module->callees, callee);
  return low_new(a,
                 (struct LowExpr){LOW_CALL, {callee->result, 1}, .args = args, .callee = callee});
}

static void wrap_entry(Arena *a, Lowered *module, Bytes image) {
  static Outside begin = {"ft_device_begin", "void ft_device_begin(void *, const void *)", FT_VOID};
  static Outside end = {"ft_device_end", "int ft_device_end(void)", FT_I32};
  RegList params = {0};
  LowExprList args = {0};
  EACH (param, module->entry->params) {
    PUSH(a, params, arena_copy(a, param, 1, sizeof *param));
    PUSH(a, args, low_reg(a, LAST(params)));
  }
  PUSH(a, module->failures,
       (Failure){FT_GPU_FAILED, module->source->root->tag->place, "the call on the GPU failed"});
  Reg *status = MAKE(a, Reg, "status", {FT_I32, 1}), *fault = MAKE(a, Reg, "fault", {FT_I32, 1});
  LowExprList identity = LOWS(add_global(a, module, KERNEL_SYMBOL, (Bytes){0}),
                              add_global(a, module, "device_image", image));
  LowExpr *run =
      low_new(a, (struct LowExpr){LOW_INVOKE, status->type, .args = args, .func = module->entry});
  LowExpr *has_failed = low_binary(a, FT_OP_NE, low_reg(a, fault), low_number(a, FT_I32, 0));
  LowExpr *code = low_number(a, FT_I32, module->failures.count);
  LowStmtList body = {0};
  PUSH(a, body, MAKE(a, LowStmt, LOW_EVAL, NULL, call_of(a, module, &begin, identity)));
  PUSH(a, body, MAKE(a, LowStmt, LOW_LET, status, run));
  PUSH(a, body, MAKE(a, LowStmt, LOW_LET, fault, call_of(a, module, &end, (LowExprList){0})));
  PUSH(a, body,
       MAKE(a, LowStmt, LOW_RETURN, NULL, low_select(a, has_failed, code, low_reg(a, status))));
  module->entry = MAKE(a, LowFunc, "call", params, FT_I32, body);
  PUSH(a, module->funcs, module->entry);
}

const Lowered *gpu_complete(Arena *a, const Lowered *lowered, const ft_options *options) {
  if (!lowered->device)
    return lowered;
  if (options->declines)
    fail(arena_context(a), FT_UNSUPPORTED, "the option `declines` is only for the CPU");
  LlvmOptions llvm = {options_target(arena_context(a), options), .print_ir = options->verbose > 0};
  Bytes ptx =
      options->device == FT_DEVICE_CUDA ? llvm_compile_ptx(a, lowered, llvm) : (Bytes){"", 0};
  Lowered *module = arena_copy(a, lowered, 1, sizeof *lowered);
  wrap_entry(a, module, device_image(a, lowered->device, ptx));
  return module;
}

const char *gpu_at_hand(void) {
  int capability = cuda_capability();
  const char *name = NULL;
  for (int i = 0; i < card_count; i++)
    name = cards[i].capability <= capability ? cards[i].name : name;
  return name;
}

static void unload(void *kernel) {
  cuda_unload(kernel);
}

GpuKernel *gpu_kernel_new(Arena *a, const Lowered *emulated) {
  GpuKernel *kernel = MAKE(a, GpuKernel, &cuda_device, .lock = PTHREAD_MUTEX_INITIALIZER);
  if (emulated) {
    kernel->device = &emulated_device;
    kernel->state = emulation_new(a, emulated->device);
  } else {
    arena_defer(a, unload, kernel);
  }
  return kernel;
}

JitSymbolList gpu_symbols(Arena *a, GpuKernel *kernel) {
#define SYMBOL(function) {#function, (uintptr_t)(function)}
  JitSymbol symbols[] = {{KERNEL_SYMBOL, (uintptr_t)kernel},
                         SYMBOL(ft_device_begin),
                         SYMBOL(ft_device_wants_range),
                         SYMBOL(ft_device_may_scan),
                         SYMBOL(ft_device_array),
                         SYMBOL(ft_device_copy_in),
                         SYMBOL(ft_device_address),
                         SYMBOL(ft_device_allocate),
                         SYMBOL(ft_device_launch),
                         SYMBOL(ft_device_read),
                         SYMBOL(ft_device_free),
                         SYMBOL(ft_device_end)};
  return LIST_COPY(a, ((JitSymbolList){symbols, COUNT_OF(symbols)}));
}

Failure gpu_failure(void) {
  const GpuCall *call = gpu_call();
  return (Failure){call->status, call->place, call->reason};
}

const ft_gpu_access *ft_kernel_gpu_access(const ft_kernel *kernel, int index) {
  if (!kernel || !kernel->gpu || kernel->gpu->device != &emulated_device)
    return NULL;
  const Emulation *emulation = kernel->gpu->state;
  return index >= 0 && index < emulation->accesses.count ? &emulation->accesses.at[index].access
                                                         : NULL;
}

// An emitted kernel for a GPU needs none of our code, so it gets its own copy of the host's side of
// a call, which is src/runtime/gpu/host.h as it was compiled with the library.
#include "codegen/llvm/llvm.h"

#include <llvm-c/Linker.h>

extern const unsigned char gpu_host_bitcode[];
extern const int gpu_host_bitcode_size;

// The weak ones are the stream's, which all kernels of a program share.
static void note_private(IrWriter *t, LLVMValueRef global, StringList *names) {
  if (!LLVMIsDeclaration(global) && LLVMGetLinkage(global) == LLVMExternalLinkage)
    PUSH(t->arena, *names, arena_string(t->arena, LLVMGetValueName2(global, &(size_t){0})));
}

void llvm_link_gpu_host(IrWriter *t) {
  ft_context *ctx = arena_context(t->arena);
  if (t->target->arch != target_host(ctx)->arch)
    fail(ctx, FT_UNSUPPORTED,
         "a kernel for a GPU can only be emitted for this machine's architecture");
  LLVMModuleRef host =
      llvm_read_bitcode(t, (Bytes){(const char *)gpu_host_bitcode, gpu_host_bitcode_size});
  LLVMSetTarget(host, LLVMGetTarget(t->module));
  StringList names = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(host); f; f = LLVMGetNextFunction(f))
    note_private(t, f, &names);
  for (LLVMValueRef g = LLVMGetFirstGlobal(host); g; g = LLVMGetNextGlobal(g))
    note_private(t, g, &names);
  if (LLVMLinkModules2(t->module, host))
    fail(ctx, FT_UNSUPPORTED, "'%s' has the name of a function that launches it", t->kernel_name);
  EACH (name, names) {
    LLVMValueRef function = LLVMGetNamedFunction(t->module, name);
    LLVMSetLinkage(function ? function : LLVMGetNamedGlobal(t->module, name), LLVMInternalLinkage);
  }
}

// Several kernels, or several versions of one, in one object. Each is compiled to bitcode as if it
// were alone, and those are linked.
#include "codegen/llvm/llvm.h"
#include "support/text.h"

#include <llvm-c/Linker.h>
#include <string.h>

// Returns the entry, which then goes by `name`.
static LLVMValueRef link_version(IrWriter *t, KernelVersion version, LlvmOptions options,
                                 const char *name) {
  options.target = version.target;
  options.format = LLVM_BITCODE;
  LLVMModuleRef part = llvm_read_bitcode(t, llvm_compile(t->arena, version.lowered, options));
  LLVMSetValueName2(LLVMGetNamedFunction(part, version.lowered->source->name), name, strlen(name));
  if (LLVMLinkModules2(t->module, part))
    fail(arena_context(t->arena), FT_INTERNAL, "LLVM could not link '%s' with the other kernels",
         name);
  return LLVMGetNamedFunction(t->module, name);
}

static LLVMValueRef link_kernel(IrWriter *t, FileKernel kernel, LlvmOptions options) {
  const char *name = kernel.versions.at[0].lowered->source->name;
  options.effort = kernel.effort;
  options.line_tables = kernel.line_tables;
  options.is_one_version = kernel.versions.count > 1;
  if (!options.is_one_version)
    return link_version(t, kernel.versions.at[0], options, name);
  CpuVersionList versions = {0};
  EACH (version, kernel.versions) {
    const char *own = format(t->arena, "%s.%s", name, version.target->cpu);
    PUSH(t->arena, versions, (CpuVersion){version.target, link_version(t, version, options, own)});
    LLVMSetLinkage(LAST(versions).entry, LLVMInternalLinkage);
  }
  LLVMValueRef declared = LLVMGetNamedFunction(t->module, name); // by a kernel that calls this one
  if (declared)
    LLVMSetValueName2(declared, "", 0);
  LLVMValueRef dispatch = llvm_define_dispatch(t, name, versions);
  if (declared) {
    LLVMReplaceAllUsesWith(declared, dispatch);
    LLVMDeleteFunction(declared);
  }
  return dispatch;
}

void llvm_link_kernels(IrWriter *t, FileKernelList kernels, LlvmOptions options) {
  EACH (kernel, kernels) {
    LLVMValueRef entry = link_kernel(t, kernel, options);
    if (kernel.is_private)
      LLVMSetLinkage(entry, LLVMInternalLinkage);
  }
}

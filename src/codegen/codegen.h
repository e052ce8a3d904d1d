// The back ends: from the low form to machine code, LLVM IR and C.
#pragma once

#include "lower/lower.h"
#include "support/file.h"

#include <ft/kernel.h>

typedef enum { LLVM_OBJECT, LLVM_ASSEMBLY, LLVM_IR, LLVM_BITCODE } LlvmFormat;

typedef struct {
  Target *target;
  ft_effort effort;
  LlvmFormat format;
  bool for_jit;  // defines the symbols below, instead of the kernel under its own name
  bool print_ir; // to the context's verbose output
  bool line_tables;
  bool is_one_version; // of several, so it uses only the features that a test at run time covers
} LlvmOptions;

typedef struct {
  const Lowered *lowered;
  Target *target;
} KernelVersion;

// One of the kernels of an emitted file.
typedef struct {
  LIST(KernelVersion) versions; // for different CPUs; later ones are preferred
  ft_effort effort;
  bool line_tables, is_private;
} FileKernel;
typedef LIST(FileKernel) FileKernelList;

Bytes llvm_compile(Arena *a, const Lowered *lowered, LlvmOptions options);
// Of the options, only `format` and `print_ir` count.
Bytes llvm_compile_file(Arena *a, FileKernelList kernels, LlvmOptions options);
// The module's device code as PTX text, which ends in a NUL. Of the options, only `print_ir`
// counts.
Bytes llvm_compile_ptx(Arena *a, const Lowered *lowered, LlvmOptions options);
// An object for the JIT whose typed entry has the signature of `f`, and only calls JIT_FORWARD.
Bytes llvm_compile_forwarder(Arena *a, Func *f, Target *target);
// The target's CPU, with "native" spelled out.
const char *llvm_cpu_name(ft_context *ctx, Target *target);
// All that decides what LLVM makes for the JIT: its version, the CPU and every feature.
const char *llvm_describe(Arena *a, Target *target);

// An object for the JIT defines these two,
#define JIT_INNER "ft.inner" // an InnerEntry
#define JIT_TYPED "ft.typed"
// and whoever loads it supplies these.
#define JIT_SELF "ft.self"       // any address, which is passed to the next two
#define JIT_FAILED "ft.failed"   // void (void *self, int32_t code)
#define JIT_FORWARD "ft.forward" // void (void *self, const Value *args, Value *result)

// Returns what the lowered entry does. The result is stored in its own type.
typedef int32_t InnerEntry(const Value *args, void *result);

// A C file that defines the kernels, which have one version each and one target; and a header that
// declares them.
const char *c_source(Arena *a, FileKernelList kernels);
const char *c_header(Arena *a, FileKernelList kernels);

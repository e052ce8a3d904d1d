// The kernels of a module as PTX, through LLVM's NVPTX back end.
//
// Pointers are generic in the IR that we write. Each comes from a cast of a kernel's parameter or
// of the shared array, from which LLVM finds its address space.
#include "codegen/llvm/device/ptx.h"

#include "lower/device/device.h"
#include "support/text.h"
#include "target/cards.h"

#include <string.h>

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3 };

// The oldest card that has all that we use. The driver compiles such PTX for every later one,
// whereas LLVM writes invalid PTX for a card that it does not know.
static Target nvptx = {.triple = "nvptx64-nvidia-cuda",
                       .cpu = "sm_80",
                       .features = "+ptx75",
                       .vector_bytes = MAX_ACCESS_BYTES,
                       .has_fma = true};

// None of these passes calls for a library, or copies a barrier into a branch.
static const char pipeline[] =
    "always-inline,globaldce,function(sroa,scalarize-masked-mem-intrin,infer-address-spaces,early-"
    "cse<memssa>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),early-cse<memssa>,adce)";

static LLVMValueRef in_space(IrWriter *t, LLVMValueRef pointer, unsigned space) {
  return LLVMBuildAddrSpaceCast(t->builder, pointer, LLVMPointerTypeInContext(t->context, space),
                                "");
}

static LLVMValueRef call(IrWriter *t, const char *name, LLVMValueRef *args, int count) {
  return llvm_intrinsic(t, format(t->arena, "llvm.nvvm.%s", name), NULL, 0, args, count);
}

static void note(IrWriter *t, LLVMValueRef instruction, const char *kind, LLVMValueRef *parts,
                 int count) {
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(t->context, kind, strlen(kind)),
                  LLVMMDNodeInContext(t->context, parts, count));
}

// With its range known, LLVM does more of the arithmetic in 32 bits.
static LLVMValueRef index_along(IrWriter *t, ft_parallel_scope scope) {
  bool is_thread = scope >= FT_THREAD_X;
  int axis = (int)scope - (is_thread ? FT_THREAD_X : FT_BLOCK_X);
  int limit = is_thread ? t->block_threads[axis] : axis ? MAX_GRID_BLOCKS_YZ : MAX_GRID_BLOCKS_X;
  LLVMValueRef index = call(
      t, format(t->arena, "read.ptx.sreg.%s.%c", is_thread ? "tid" : "ctaid", 'x' + axis), NULL, 0);
  note(t, index, "range", VALUES(llvm_int(t, FT_I32, 0), llvm_int(t, FT_I32, limit)));
  return LLVMBuildZExt(t->builder, index, llvm_scalar(t, FT_I64), "");
}

// An external array, whose size each launch gives. ptxas allows only 48 KB of any other kind.
static LLVMValueRef shared_memory(IrWriter *t) {
  LLVMValueRef array = LLVMGetNamedGlobal(t->module, "ft_shared");
  if (!array) {
    array = LLVMAddGlobalInAddressSpace(t->module, LLVMArrayType2(llvm_scalar(t, FT_U8), 0),
                                        "ft_shared", SHARED_SPACE);
    LLVMSetAlignment(array, 128);
  }
  return in_space(t, array, 0);
}

static LLVMValueRef as_vector(IrWriter *t, LLVMValueRef fields, LowType type) {
  if (type.lanes == 1)
    return fields;
  LLVMValueRef vector = LLVMGetPoison(llvm_type(t, type));
  for (int i = 0; i < type.lanes; i++)
    vector =
        LLVMBuildInsertElement(t->builder, vector, LLVMBuildExtractValue(t->builder, fields, i, ""),
                               llvm_int(t, FT_I32, i), "");
  return vector;
}

static LLVMValueRef load_matrices(IrWriter *t, LowExpr *e, LLVMValueRef pointer) {
  const char *name = format(t->arena, "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x%d%s.b16",
                            e->type.lanes, e->device.number ? ".trans" : "");
  pointer = in_space(t, pointer, SHARED_SPACE);
  return as_vector(t, llvm_intrinsic(t, name, TYPES(LLVMTypeOf(pointer)), VALUES(pointer)),
                   e->type);
}

static const char *multiply_name(int types) {
  switch (types) {
  case FT_F16: return "mma.m16n8k16.row.col.f32.f32";
  case FT_BF16: return "mma.m16n8k16.row.col.bf16";
  case FT_F32: return "mma.m16n8k8.row.col.tf32";
  case FT_I8: return "mma.m16n8k32.row.col.s8";
  case FT_U8: return "mma.m16n8k32.row.col.u8";
  case FT_I8 + OTHER_TYPE *FT_U8: return "mma.m16n8k32.row.col.s8.u8";
  default: return "mma.m16n8k32.row.col.u8.s8";
  }
}

static LLVMValueRef multiply(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  LLVMTypeRef halves = LLVMVectorType(LLVMHalfTypeInContext(t->context), 2);
  LLVMValueRef words[4 + 2 + 4];
  int count = 0;
  for (int i = 0; i < e->args.count; i++) {
    for (int lane = 0; lane < e->args.at[i]->type.lanes; lane++) {
      LLVMValueRef word =
          LLVMBuildExtractElement(t->builder, args[i], llvm_int(t, FT_I32, lane), "");
      words[count++] = e->device.number == FT_F16 && i < 2
                           ? LLVMBuildBitCast(t->builder, word, halves, "")
                           : word;
    }
  }
  return as_vector(t, call(t, multiply_name(e->device.number), words, count), e->type);
}

// LLVM's own form of a copy that may be skipped takes a size, which costs the card four more
// instructions than a predicate does. Only a copy of 16 bytes can pass by the first cache.
static LLVMValueRef start_copy(IrWriter *t, int bytes, LLVMValueRef *args) {
  const char *cache = bytes == MAX_ACCESS_BYTES ? "cg" : "ca";
  LLVMValueRef to = in_space(t, args[0], SHARED_SPACE), from = in_space(t, args[1], GLOBAL_SPACE);
  if (args[2] == llvm_int(t, FT_BOOL, true))
    return call(t, format(t->arena, "cp.async.%s.shared.global.%d", cache, bytes),
                VALUES(to, from));
  const char *text =
      format(t->arena, "cp.async.%s.shared.global [$0], [$1], %d, $2;", cache, bytes);
  static const char operands[] = "l,l,b,~{memory}";
  LLVMTypeRef type = LLVMFunctionType(
      llvm_scalar(t, FT_VOID), TYPES(LLVMTypeOf(to), LLVMTypeOf(from), LLVMTypeOf(args[2])), false);
  LLVMValueRef copy = LLVMGetInlineAsm(type, text, strlen(text), operands, strlen(operands), true,
                                       false, LLVMInlineAsmDialectATT, false);
  return LLVMBuildCall2(t->builder, type, copy,
                        VALUES(to, from, LLVMBuildNot(t->builder, args[2], "")), "");
}

bool starts_copies(LowStmtList list) {
  EACH (s, list)
    if (s->kind == LOW_EVAL && s->value->kind == LOW_DEVICE && s->value->device.op == DEVICE_COMMIT)
      return true;
  return false;
}

LLVMValueRef llvm_device_op(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  int number = e->device.number;
  switch ((DeviceOp)e->device.op) {
  case DEVICE_INDEX: return index_along(t, (ft_parallel_scope)number);
  case DEVICE_SHARED: return shared_memory(t);
  case DEVICE_BARRIER: return call(t, "barrier0", NULL, 0);
  case DEVICE_SHUFFLE:
    return call(
        t, "shfl.sync.idx.i32",
        VALUES(llvm_int(t, FT_I32, -1), args[0], args[1], llvm_int(t, FT_I32, WARP_THREADS - 1)));
  case DEVICE_LOAD_MATRICES: return load_matrices(t, e, args[0]);
  case DEVICE_MULTIPLY: return multiply(t, e, args);
  case DEVICE_COPY: return start_copy(t, number, args);
  case DEVICE_COMMIT: return call(t, "cp.async.commit.group", NULL, 0);
  case DEVICE_AWAIT: return call(t, "cp.async.wait.group", VALUES(llvm_int(t, FT_I32, number)));
  }
  fail(arena_context(t->arena), FT_INTERNAL, "no code for device operation %d", e->device.op);
}

static void annotate_kernel(IrWriter *t, LLVMValueRef kernel, const char *key, int value) {
  LLVMValueRef name = LLVMMDStringInContext(t->context, key, strlen(key));
  LLVMAddNamedMetadataOperand(
      t->module, "nvvm.annotations",
      LLVMMDNodeInContext(t->context, VALUES(kernel, name, llvm_int(t, FT_I32, value))));
}

static void add_attribute(IrWriter *t, LLVMValueRef function, LLVMAttributeIndex index,
                          const char *name) {
  LLVMAddAttributeAtIndex(function, index, llvm_attribute(t, name, 0));
}

// An input that is both `noalias` and `readonly` is read through the cache for constants.
static void define_kernel(IrWriter *t, DeviceKernel *kernel) {
  t->block_threads = kernel->threads;
  LLVMValueRef f = llvm_define(t, kernel->func);
  LLVMSetValueName2(f, kernel->func->name, strlen(kernel->func->name));
  LLVMSetLinkage(f, LLVMExternalLinkage);
  add_attribute(t, f, LLVMAttributeFunctionIndex, "convergent");
  for (int i = 0; i < kernel->func->params.count; i++)
    if (kernel->func->params.at[i]->is_const)
      add_attribute(t, f, i + 1, "readonly");
  annotate_kernel(t, f, "kernel", 1);
  // Otherwise ptxas may spill registers to make room for more blocks.
  annotate_kernel(t, f, "minctasm", 1);
  for (int axis = 0; axis < 3; axis++)
    annotate_kernel(t, f, format(t->arena, "maxntid%c", 'x' + axis), kernel->threads[axis]);
}

static void define_all(IrWriter *t) {
  EACH (routine, t->lowered->device->routines)
    llvm_define(t, routine);
  EACH (kernel, t->lowered->device->kernels)
    define_kernel(t, kernel);
}

Bytes llvm_compile_ptx(Arena *a, const Lowered *lowered, LlvmOptions options) {
  options = (LlvmOptions){&nvptx, .format = LLVM_ASSEMBLY, .print_ir = options.print_ir};
  return llvm_compile_with(a, lowered, options, define_all, pipeline);
}

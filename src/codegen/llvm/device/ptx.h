// What the LLVM back end does differently in a GPU's code.
#pragma once

#include "codegen/llvm/llvm.h"

// A LOW_DEVICE, on operands that have been translated.
LLVMValueRef llvm_device_op(IrWriter *t, LowExpr *e, LLVMValueRef *args);

// In a loop that does, strength reduction would step a pointer for each copy.
bool starts_copies(LowStmtList list);

// module.c: the output for a module whose functions `define` writes, after those passes.
Bytes llvm_compile_with(Arena *a, const Lowered *lowered, LlvmOptions options,
                        void (*define)(IrWriter *t), const char *pipeline);

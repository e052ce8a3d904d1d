// Calls with structs by value, as the ABIs of x86-64 and AArch64 want them. LLVM leaves that to
// its front ends. To the rest of the back end such a struct is its address.
#pragma once

#include "codegen/llvm/llvm.h"

// A parameter or a result. The type is not used if there is an aggregate.
typedef struct {
  Type type;
  const Aggregate *aggregate;
} Passed;
typedef LIST(Passed) PassedList;

typedef struct Convention Convention;

const Convention *llvm_convention(IrWriter *t, Passed result, PassedList params);
// Starts a function, and gives its arguments: one for each parameter, and then where to put a
// struct that is the result.
LLVMValueRef llvm_begin_with_convention(IrWriter *t, const char *name, const Convention *c,
                                        LLVMValueRef *args);
// `value` is null for void, and for a struct is the address that came with the arguments.
void llvm_return_with_convention(IrWriter *t, const Convention *c, LLVMValueRef value);
// Any LOW_CALL.
LLVMValueRef llvm_call_callee(IrWriter *t, LowExpr *call, LLVMValueRef *args);

#pragma once

#include "codegen/llvm/llvm.h"

// The function that a LOW_INSTRUCTION calls, which is added to the module on first use.
LLVMValueRef llvm_instruction(IrWriter *t, Intrinsic *intrinsic);

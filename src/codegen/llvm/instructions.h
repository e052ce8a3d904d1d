#pragma once

#include "codegen/llvm/llvm.h"

#include <llvm-c/TargetMachine.h>

// The function that a LOW_INSTRUCTION calls, which is added to the module on first use.
LLVMValueRef llvm_instruction(IrWriter *t, Intrinsic *intrinsic);
// Fails if the module uses an instruction of the kernel's own that LLVM cannot compile for the CPU.
void llvm_check_instructions(IrWriter *t, LLVMTargetMachineRef machine);

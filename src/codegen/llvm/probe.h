#pragma once

#include "codegen/llvm/llvm.h"

#include <llvm-c/TargetMachine.h>

// Why LLVM cannot make machine code of this function of the module; or null.
const char *llvm_probe(IrWriter *t, LLVMTargetMachineRef machine, LLVMValueRef function);

// LLVM compares every two accesses of a block to order its instructions, and again to vectorize a
// loop. An empty assembly statement, which no access may cross, cuts the first job into stretches
// and ends the second.
#include "codegen/llvm/llvm.h"

// A register tile has fewer stores than this between two branches.
enum { LONGEST_STRETCH = 64 };

static void cut_block(IrWriter *t, LLVMBasicBlockRef block) {
  static const char clobbers[] = "~{memory}";
  int stores = 0;
  for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i)) {
    if (!LLVMIsAStoreInst(i) || ++stores % LONGEST_STRETCH)
      continue;
    LLVMTypeRef type = LLVMFunctionType(llvm_scalar(t, FT_VOID), NULL, 0, false);
    LLVMValueRef nothing = LLVMGetInlineAsm(type, "", 0, clobbers, sizeof clobbers - 1, true, false,
                                            LLVMInlineAsmDialectATT, false);
    LLVMPositionBuilderBefore(t->builder, LLVMGetNextInstruction(i));
    LLVMBuildCall2(t->builder, type, nothing, NULL, 0, "");
  }
}

void llvm_cut_long_blocks(IrWriter *t) {
  for (LLVMValueRef f = LLVMGetFirstFunction(t->module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
      cut_block(t, b);
}

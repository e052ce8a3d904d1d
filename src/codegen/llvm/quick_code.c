// Prepares a function for LLVM's quick code generator. That hands what it does not know to the full
// one, often with the rest of the block, so common instructions are put in terms that it knows.
#include "codegen/llvm/llvm.h"

#include <string.h>

// For AVX2 it folds a load into the blend that selects between two scalars. That reads 16 bytes,
// and faults at the end of an array. It folds nothing through a `freeze`.
static void keep_loads_out_of_blend(LLVMBuilderRef b, LLVMValueRef select) {
  for (unsigned k = 1; k <= 2; k++)
    if (LLVMIsALoadInst(LLVMGetOperand(select, k)))
      LLVMSetOperand(select, k, LLVMBuildFreeze(b, LLVMGetOperand(select, k), ""));
}

// `&&` and `||` select between single bits.
static LLVMValueRef select_in_words(IrWriter *t, LLVMValueRef select) {
  LLVMBuilderRef b = t->builder;
  LLVMTypeRef word = llvm_scalar(t, FT_I32);
  LLVMValueRef x = LLVMBuildZExt(b, LLVMGetOperand(select, 1), word, "");
  LLVMValueRef y = LLVMBuildZExt(b, LLVMGetOperand(select, 2), word, "");
  LLVMValueRef chosen = LLVMBuildSelect(b, LLVMGetOperand(select, 0), x, y, "");
  return LLVMBuildTrunc(b, chosen, LLVMTypeOf(select), "");
}

// Null unless the call is a minimum or a maximum.
static LLVMValueRef extremum_as_select(LLVMBuilderRef b, LLVMValueRef call) {
  static const struct {
    const char *prefix;
    LLVMIntPredicate takes_first;
  } extrema[] = {{"llvm.smin.", LLVMIntSLT},
                 {"llvm.smax.", LLVMIntSGT},
                 {"llvm.umin.", LLVMIntULT},
                 {"llvm.umax.", LLVMIntUGT}};
  const char *name = LLVMGetValueName2(LLVMGetCalledValue(call), &(size_t){0});
  for (int k = 0; k < COUNT_OF(extrema); k++) {
    if (strncmp(name, extrema[k].prefix, strlen(extrema[k].prefix)) != 0)
      continue;
    LLVMValueRef x = LLVMGetOperand(call, 0), y = LLVMGetOperand(call, 1);
    return LLVMBuildSelect(b, LLVMBuildICmp(b, extrema[k].takes_first, x, y, ""), x, y, "");
  }
  return NULL;
}

// What takes the instruction's place, or null if it stays.
static LLVMValueRef prepare(IrWriter *t, LLVMValueRef i) {
  LLVMTypeRef type = LLVMTypeOf(i);
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  LLVMPositionBuilderBefore(t->builder, i);
  if (LLVMIsASelectInst(i) && (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind))
    keep_loads_out_of_blend(t->builder, i);
  if (kind != LLVMIntegerTypeKind)
    return NULL;
  if (LLVMGetIntTypeWidth(type) == 1)
    return LLVMIsASelectInst(i) ? select_in_words(t, i) : NULL;
  return LLVMIsAIntrinsicInst(i) ? extremum_as_select(t->builder, i) : NULL;
}

void llvm_prepare_quick_code(IrWriter *t, LLVMValueRef function) {
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block)) {
    for (LLVMValueRef i = LLVMGetFirstInstruction(block), next; i; i = next) {
      next = LLVMGetNextInstruction(i);
      LLVMValueRef replacement = prepare(t, i);
      if (replacement) {
        LLVMReplaceAllUsesWith(i, replacement);
        LLVMInstructionEraseFromParent(i);
      }
    }
  }
}

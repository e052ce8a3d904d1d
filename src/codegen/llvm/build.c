// Types, constants, calls and blocks: a thin layer over LLVM's builder.
#include "codegen/llvm/llvm.h"

#include <string.h>

// A 16-bit float is held as its bits.
LLVMTypeRef llvm_scalar(IrWriter *t, Type type) {
  switch (type) {
  case FT_VOID: return LLVMVoidTypeInContext(t->context);
  case FT_BOOL: return LLVMInt1TypeInContext(t->context);
  case FT_F32: return LLVMFloatTypeInContext(t->context);
  case FT_F64: return LLVMDoubleTypeInContext(t->context);
  case FT_POINTER: return LLVMPointerTypeInContext(t->context, 0);
  default: return LLVMIntTypeInContext(t->context, 8 * ft_type_size(type));
  }
}

LLVMTypeRef llvm_type(IrWriter *t, LowType type) {
  LLVMTypeRef scalar = llvm_scalar(t, type.scalar);
  return type.lanes > 1 ? LLVMVectorType(scalar, type.lanes) : scalar;
}

LLVMValueRef llvm_int(IrWriter *t, Type type, int64_t value) {
  return LLVMConstInt(llvm_scalar(t, type), value, type_is_signed(type));
}

LLVMValueRef llvm_float(IrWriter *t, LowType type, double value) {
  return LLVMConstReal(llvm_type(t, type), value);
}

LLVMValueRef llvm_shuffle(IrWriter *t, LLVMValueRef x, LLVMValueRef y, const int *picks,
                          int count) {
  LLVMValueRef *lanes = NEW_ARRAY(t->arena, LLVMValueRef, count);
  for (int i = 0; i < count; i++)
    lanes[i] = llvm_int(t, FT_I32, picks[i]);
  return LLVMBuildShuffleVector(t->builder, x, y, LLVMConstVector(lanes, count), "");
}

LLVMValueRef llvm_call(IrWriter *t, LLVMValueRef function, LLVMValueRef *args, int count) {
  return LLVMBuildCall2(t->builder, LLVMGlobalGetValueType(function), function, args, count, "");
}

LLVMValueRef llvm_intrinsic(IrWriter *t, const char *name, LLVMTypeRef *overloads,
                            int overload_count, LLVMValueRef *args, int count) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  if (!id)
    fail(arena_context(t->arena), FT_INTERNAL, "LLVM has no intrinsic %s", name);
  return llvm_call(t, LLVMGetIntrinsicDeclaration(t->module, id, overloads, overload_count), args,
                   count);
}

LLVMValueRef llvm_call_named(IrWriter *t, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                             int count, bool is_variadic) {
  LLVMTypeRef *params = NEW_ARRAY(t->arena, LLVMTypeRef, count);
  for (int i = 0; i < count; i++)
    params[i] = LLVMTypeOf(args[i]);
  LLVMTypeRef type = LLVMFunctionType(result, params, count, is_variadic);
  LLVMValueRef function = LLVMGetNamedFunction(t->module, name);
  if (!function)
    function = LLVMAddFunction(t->module, name, type);
  return LLVMBuildCall2(t->builder, type, function, args, count, "");
}

LLVMValueRef llvm_call_outside(IrWriter *t, const char *name, Type result, LLVMValueRef *args,
                               int count) {
  return llvm_call_named(t, name, llvm_scalar(t, result), args, count, false);
}

LLVMValueRef llvm_outside_global(IrWriter *t, const char *name) {
  LLVMValueRef global = LLVMGetNamedGlobal(t->module, name);
  return global ? global : LLVMAddGlobal(t->module, llvm_scalar(t, FT_U8), name);
}

LLVMAttributeRef llvm_attribute(IrWriter *t, const char *name, uint64_t value) {
  return LLVMCreateEnumAttribute(t->context, LLVMGetEnumAttributeKindForName(name, strlen(name)),
                                 value);
}

LLVMAttributeRef llvm_extension(IrWriter *t, Type type) {
  if (type == FT_VOID || type_is_float(type) || ft_type_size(type) >= 4)
    return NULL;
  return llvm_attribute(t, type_is_signed(type) ? "signext" : "zeroext", 0);
}

LLVMValueRef llvm_begin_function(IrWriter *t, const char *name, LLVMTypeRef result,
                                 LLVMTypeRef *params, int count) {
  enum { ASYNCHRONOUS_UNWIND_TABLES = 2 };
  LLVMValueRef f = LLVMAddFunction(t->module, name, LLVMFunctionType(result, params, count, false));
  LLVMSetLinkage(f, LLVMInternalLinkage);
  LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, llvm_attribute(t, "nounwind", 0));
  if (!t->for_jit)
    LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex,
                            llvm_attribute(t, "uwtable", ASYNCHRONOUS_UNWIND_TABLES));
  LLVMAddTargetDependentFunctionAttr(f, "target-cpu", t->cpu);
  if (*t->features)
    LLVMAddTargetDependentFunctionAttr(f, "target-features", t->features);
  // A large frame must meet the stack's guard page, not step over it.
  LLVMAddTargetDependentFunctionAttr(f, "probe-stack", "inline-asm");

  t->function = f;
  LLVMBasicBlockRef slots = llvm_new_block(t, "slots"), start = llvm_new_block(t, "start");
  LLVMPositionBuilderAtEnd(t->slots, slots);
  LLVMPositionBuilderBefore(t->slots, LLVMBuildBr(t->slots, start));
  llvm_enter_block(t, start);
  return f;
}

LLVMBasicBlockRef llvm_new_block(IrWriter *t, const char *name) {
  return LLVMAppendBasicBlockInContext(t->context, t->function, name);
}

void llvm_enter_block(IrWriter *t, LLVMBasicBlockRef block) {
  LLVMBasicBlockRef last = LLVMGetLastBasicBlock(t->function);
  if (block != last)
    LLVMMoveBasicBlockAfter(block, last);
  LLVMPositionBuilderAtEnd(t->builder, block);
}

LLVMValueRef llvm_slot(IrWriter *t, LLVMTypeRef type, const char *name) {
  return LLVMBuildAlloca(t->slots, type, name);
}

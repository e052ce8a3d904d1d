// Operators as LLVM instructions. None yields poison where the low form promises some value, and
// only the terms of a free sum carry a fast-math flag.
#include "codegen/llvm/llvm.h"

static LLVMValueRef compare(IrWriter *t, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
  static const struct {
    LLVMRealPredicate on_floats;
    LLVMIntPredicate on_signed, on_unsigned;
  } predicates[] = {[FT_OP_LT] = {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
                    [FT_OP_LE] = {LLVMRealOLE, LLVMIntSLE, LLVMIntULE},
                    [FT_OP_GT] = {LLVMRealOGT, LLVMIntSGT, LLVMIntUGT},
                    [FT_OP_GE] = {LLVMRealOGE, LLVMIntSGE, LLVMIntUGE},
                    [FT_OP_EQ] = {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
                    [FT_OP_NE] = {LLVMRealUNE, LLVMIntNE, LLVMIntNE}};
  if (type_is_float(type))
    return LLVMBuildFCmp(t->builder, predicates[op].on_floats, x, y, "");
  return LLVMBuildICmp(t->builder,
                       type_is_signed(type) ? predicates[op].on_signed : predicates[op].on_unsigned,
                       x, y, "");
}

static LLVMValueRef convert(IrWriter *t, LowType to, Type from, LLVMValueRef x) {
  LLVMBuilderRef b = t->builder;
  LLVMTypeRef type = llvm_type(t, to);
  if (to.scalar == from)
    return x;
  if (to.scalar == FT_BOOL)
    return compare(t, FT_OP_NE, from, x, LLVMConstNull(LLVMTypeOf(x)));
  if (from == FT_POINTER)
    return LLVMBuildPtrToInt(b, x, type, "");
  if (to.scalar == FT_POINTER)
    return LLVMBuildIntToPtr(b, x, type, "");
  LLVMTypeRef half = LLVMHalfTypeInContext(t->context);
  LLVMTypeRef halves = to.lanes > 1 ? LLVMVectorType(half, to.lanes) : half;
  if (from == FT_F16)
    return LLVMBuildFPExt(b, LLVMBuildBitCast(b, x, halves, ""), type, "");
  if (to.scalar == FT_F16)
    return LLVMBuildBitCast(b, LLVMBuildFPTrunc(b, x, halves, ""), type, "");
  if (type_is_float(from) && type_is_float(to.scalar))
    return LLVMBuildFPCast(b, x, type, "");
  if (type_is_float(from))
    return LLVMBuildFreeze(
        b, LLVMBuildCast(b, type_is_signed(to.scalar) ? LLVMFPToSI : LLVMFPToUI, x, type, ""), "");
  if (type_is_float(to.scalar))
    return LLVMBuildCast(b, type_is_signed(from) ? LLVMSIToFP : LLVMUIToFP, x, type, "");
  return LLVMBuildIntCast2(b, x, type, type_is_signed(from), "");
}

static LLVMValueRef shift(IrWriter *t, LowExpr *e, LLVMOpcode opcode, LLVMValueRef *args) {
  LLVMValueRef shifted = LLVMBuildBinOp(t->builder, opcode, args[0], args[1], "");
  LowExpr *amount = e->args.at[1];
  if (amount->kind == LOW_BROADCAST)
    amount = amount->args.at[0];
  bool is_short = amount->kind == LOW_CONST && amount->value.u < 8 * ft_type_size(e->type.scalar);
  return is_short ? shifted : LLVMBuildFreeze(t->builder, shifted, "");
}

static LLVMValueRef rounded_quotient(IrWriter *t, Op op, LLVMValueRef x, LLVMValueRef y) {
  LLVMBuilderRef b = t->builder;
  bool up = op == FT_OP_CEIL_DIV;
  LLVMTypeRef type = LLVMTypeOf(x);
  LLVMValueRef is_off = LLVMBuildICmp(b, up ? LLVMIntSGT : LLVMIntSLT, LLVMBuildSRem(b, x, y, ""),
                                      LLVMConstNull(type), "");
  return LLVMBuildBinOp(b, up ? LLVMAdd : LLVMSub, LLVMBuildSDiv(b, x, y, ""),
                        LLVMBuildZExt(b, is_off, type, ""), "");
}

static LLVMValueRef integer_op(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  LLVMBuilderRef b = t->builder;
  LLVMTypeRef type = llvm_type(t, e->type);
  LLVMValueRef x = args[0], y = args[e->args.count - 1];
  bool is_signed = type_is_signed(e->type.scalar);
  switch (e->op) {
  case FT_OP_ADD: return (e->is_index ? LLVMBuildNSWAdd : LLVMBuildAdd)(b, x, y, "");
  case FT_OP_SUB: return (e->is_index ? LLVMBuildNSWSub : LLVMBuildSub)(b, x, y, "");
  case FT_OP_MUL: return (e->is_index ? LLVMBuildNSWMul : LLVMBuildMul)(b, x, y, "");
  case FT_OP_DIV: return LLVMBuildBinOp(b, is_signed ? LLVMSDiv : LLVMUDiv, x, y, "");
  case FT_OP_REM: return LLVMBuildBinOp(b, is_signed ? LLVMSRem : LLVMURem, x, y, "");
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV: return rounded_quotient(t, e->op, x, y);
  case FT_OP_NEG: return LLVMBuildNeg(b, x, "");
  case FT_OP_ABS:
    if (!is_signed)
      return x;
    return llvm_intrinsic(t, "llvm.abs", TYPES(type), VALUES(x, llvm_int(t, FT_BOOL, false)));
  case FT_OP_MIN:
    return llvm_intrinsic(t, is_signed ? "llvm.smin" : "llvm.umin", &type, 1, args, 2);
  case FT_OP_MAX:
    return llvm_intrinsic(t, is_signed ? "llvm.smax" : "llvm.umax", &type, 1, args, 2);
  case FT_OP_BIT_AND: return LLVMBuildAnd(b, x, y, "");
  case FT_OP_BIT_OR: return LLVMBuildOr(b, x, y, "");
  case FT_OP_BIT_XOR: return LLVMBuildXor(b, x, y, "");
  case FT_OP_NOT:
  case FT_OP_BIT_NOT: return LLVMBuildNot(b, x, "");
  case FT_OP_SHL: return shift(t, e, LLVMShl, args);
  case FT_OP_SHR: return shift(t, e, is_signed ? LLVMAShr : LLVMLShr, args);
  default:
    fail(arena_context(t->arena), FT_INTERNAL, "no code for %s on %s", ft_op_name(e->op),
         ft_type_name(e->type.scalar));
  }
}

// Without the flag for signed zeros, this lets LLVM keep partial sums and rewrite nothing else.
static LLVMValueRef add_floats(IrWriter *t, LowExpr *e, LLVMValueRef x, LLVMValueRef y) {
  LLVMValueRef sum = LLVMBuildFAdd(t->builder, x, y, "");
  if (e->is_sum && t->wants_o3 && LLVMIsAInstruction(sum))
    LLVMSetFastMathFlags(sum, LLVMFastMathAllowReassoc);
  return sum;
}

static LLVMValueRef float_op(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  LLVMBuilderRef b = t->builder;
  LLVMValueRef x = args[0], y = args[e->args.count - 1];
  switch (e->op) {
  case FT_OP_ADD: return add_floats(t, e, x, y);
  case FT_OP_SUB: return LLVMBuildFSub(b, x, y, "");
  case FT_OP_MUL: return LLVMBuildFMul(b, x, y, "");
  case FT_OP_DIV: return LLVMBuildFDiv(b, x, y, "");
  case FT_OP_NEG: return LLVMBuildFNeg(b, x, "");
  case FT_OP_MIN: return LLVMBuildSelect(b, LLVMBuildFCmp(b, LLVMRealOLT, y, x, ""), y, x, "");
  case FT_OP_MAX: return LLVMBuildSelect(b, LLVMBuildFCmp(b, LLVMRealOGT, y, x, ""), y, x, "");
  default: return llvm_math(t, e, args);
  }
}

// A select stops poison in the operand that C would not evaluate, where `and` and `or` would not.
static LLVMValueRef short_circuit(IrWriter *t, Op op, LLVMValueRef x, LLVMValueRef y) {
  LLVMTypeRef type = LLVMTypeOf(x);
  return op == FT_OP_AND ? LLVMBuildSelect(t->builder, x, y, LLVMConstNull(type), "")
                         : LLVMBuildSelect(t->builder, x, LLVMConstAllOnes(type), y, "");
}

LLVMValueRef llvm_op(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  Type operand = e->args.at[0]->type.scalar;
  if (e->op == FT_OP_SELECT)
    return LLVMBuildSelect(t->builder, args[0], args[1], args[2], "");
  if (e->op == FT_OP_CAST)
    return convert(t, e->type, operand, args[0]);
  if (e->op == FT_OP_AND || e->op == FT_OP_OR)
    return short_circuit(t, e->op, args[0], args[1]);
  if (op_info(e->op)->op_class == CLASS_COMPARISON)
    return compare(t, e->op, operand, args[0], args[1]);
  return type_is_float(operand) ? float_op(t, e, args) : integer_op(t, e, args);
}

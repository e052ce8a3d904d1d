// The functions of <math.h>: as instructions where they have one right answer, else as calls.
#include "codegen/llvm/llvm.h"
#include "codegen/vector_math.h"

#include <math.h>

static const char *intrinsic_for(Op op) {
  switch (op) {
  case FT_OP_ABS: return "llvm.fabs";
  case FT_OP_SQRT: return "llvm.sqrt";
  case FT_OP_FLOOR: return "llvm.floor";
  case FT_OP_CEIL: return "llvm.ceil";
  case FT_OP_TRUNC: return "llvm.trunc";
  case FT_OP_ROUND: return "llvm.round";
  case FT_OP_RINT: return "llvm.rint";
  case FT_OP_COPYSIGN: return "llvm.copysign";
  case FT_OP_FMA: return "llvm.fma";
  default: return NULL;
  }
}

static LLVMValueRef float_test(IrWriter *t, Op op, LowType type, LLVMValueRef x) {
  LLVMBuilderRef b = t->builder;
  if (op == FT_OP_ISNAN)
    return LLVMBuildFCmp(b, LLVMRealUNO, x, x, "");
  if (op == FT_OP_SIGNBIT) {
    LLVMTypeRef bits = llvm_type(
        t, (LowType){type_of_size(FT_KIND_SIGNED, ft_type_size(type.scalar)), type.lanes});
    return LLVMBuildICmp(b, LLVMIntSLT, LLVMBuildBitCast(b, x, bits, ""), LLVMConstNull(bits), "");
  }
  LLVMValueRef size = llvm_intrinsic(t, "llvm.fabs", TYPES(LLVMTypeOf(x)), VALUES(x));
  return LLVMBuildFCmp(b, op == FT_OP_ISINF ? LLVMRealOEQ : LLVMRealOLT, size,
                       llvm_float(t, type, INFINITY), "");
}

// C lets fmin(0, -0) be either zero. libm on x86-64 and the interpreter give the second, and so
// does this, wherever that costs nothing or exact results are asked for.
static LLVMValueRef extremum(IrWriter *t, Op op, LLVMValueRef x, LLVMValueRef y) {
  LLVMBuilderRef b = t->builder;
  if (!(t->lowered->fp & FT_FP_EXACT_MATH) && (t->is_baseline || t->target->arch != FT_ARCH_X86_64))
    return llvm_intrinsic(t, op == FT_OP_FMIN ? "llvm.minnum" : "llvm.maxnum", TYPES(LLVMTypeOf(x)),
                          VALUES(x, y));
  LLVMValueRef first_wins =
      LLVMBuildFCmp(b, op == FT_OP_FMIN ? LLVMRealOLT : LLVMRealOGT, x, y, "");
  LLVMValueRef winner = LLVMBuildSelect(b, first_wins, x, y, "");
  return LLVMBuildSelect(b, LLVMBuildFCmp(b, LLVMRealUNO, y, y, ""), x, winner, "");
}

// Kernels do not see errno, so the call may be dropped, or moved even out of a branch. For exact
// results LLVM must not evaluate it in its own way.
static LLVMValueRef call_pure(IrWriter *t, const char *name, LLVMValueRef *args, int count) {
  LLVMValueRef call = llvm_call_named(t, name, LLVMTypeOf(args[0]), args, count, false);
  const char *traits[] = {"memory", "nounwind", "willreturn", "nobuiltin"};
  for (int i = 0; i < COUNT_OF(traits) - !(t->lowered->fp & FT_FP_EXACT_MATH); i++)
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, llvm_attribute(t, traits[i], 0));
  LLVMAddAttributeAtIndex(LLVMGetCalledValue(call), LLVMAttributeFunctionIndex,
                          llvm_attribute(t, "speculatable", 0));
  return call;
}

static LLVMValueRef call_each_lane(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  const char *name = libm_name(t->arena, e->op, e->type.scalar);
  if (e->type.lanes == 1)
    return call_pure(t, name, args, e->args.count);
  LLVMValueRef result = LLVMGetPoison(llvm_type(t, e->type));
  for (int lane = 0; lane < e->type.lanes; lane++) {
    LLVMValueRef at = llvm_int(t, FT_I32, lane), operands[3];
    for (int i = 0; i < e->args.count; i++)
      operands[i] = LLVMBuildExtractElement(t->builder, args[i], at, "");
    result = LLVMBuildInsertElement(t->builder, result, call_pure(t, name, operands, e->args.count),
                                    at, "");
  }
  return result;
}

// `count` lanes of x followed by y, from `first` on, and starting over at `period`.
static LLVMValueRef take_lanes(IrWriter *t, LLVMValueRef x, LLVMValueRef y, int first, int count,
                               int period) {
  int *picks = NEW_ARRAY(t->arena, int, count);
  for (int i = 0; i < count; i++)
    picks[i] = (first + i) % period;
  return llvm_shuffle(t, x, y, picks, count);
}

// The result's lanes from `first` up to `first + count`, in pieces of the size that libmvec takes.
static LLVMValueRef call_in_pieces(IrWriter *t, LowExpr *e, VectorMath plan, LLVMValueRef *args,
                                   int first, int count) {
  if (count > plan.library_lanes) {
    LLVMValueRef low = call_in_pieces(t, e, plan, args, first, count / 2);
    LLVMValueRef high = call_in_pieces(t, e, plan, args, first + count / 2, count / 2);
    return take_lanes(t, low, high, 0, count, count);
  }
  LLVMValueRef operands[3];
  for (int i = 0; i < e->args.count; i++)
    operands[i] = take_lanes(t, args[i], args[i], first, plan.library_lanes, e->type.lanes);
  LLVMValueRef piece = call_pure(t, plan.library, operands, e->args.count);
  return take_lanes(t, piece, piece, 0, count, count);
}

static LLVMValueRef call_on_scalars(IrWriter *t, LowExpr *e, VectorMath plan, LLVMValueRef *args) {
  LLVMValueRef operands[3];
  for (int i = 0; i < e->args.count; i++)
    operands[i] = llvm_broadcast(t, (LowType){e->type.scalar, plan.library_lanes}, args[i]);
  return LLVMBuildExtractElement(t->builder, call_pure(t, plan.library, operands, e->args.count),
                                 llvm_int(t, FT_I32, 0), "");
}

static LLVMValueRef inline_routine(IrWriter *t, LowFunc *routine, LLVMValueRef *args) {
  for (int i = 0; i < routine->params.count; i++)
    map_put(t->arena, &t->values, routine->params.at[i], args[i]);
  EACH (s, SLICE(routine->body, 0, routine->body.count - 1))
    map_put(t->arena, &t->values, s->reg, llvm_expr(t, s->value));
  return llvm_expr(t, LAST(routine->body)->value);
}

LLVMValueRef llvm_math(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  if (op_info(e->op)->op_class == CLASS_FLOAT_TEST)
    return float_test(t, e->op, e->args.at[0]->type, args[0]);
  if (intrinsic_for(e->op))
    return llvm_intrinsic(t, intrinsic_for(e->op), TYPES(llvm_type(t, e->type)), args,
                          e->args.count);
  if (e->op == FT_OP_FMIN || e->op == FT_OP_FMAX)
    return extremum(t, e->op, args[0], args[1]);
  VectorMath plan = vector_math(t->arena, &t->routines, e, t->target, t->lowered);
  if (plan.routine)
    return inline_routine(t, plan.routine, args);
  if (plan.library && e->type.lanes == 1)
    return call_on_scalars(t, e, plan, args);
  if (plan.library)
    return call_in_pieces(t, e, plan, args, 0, e->type.lanes);
  return call_each_lane(t, e, args);
}

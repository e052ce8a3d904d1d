// Low expressions as LLVM values.
#include "codegen/llvm/abi.h"
#include "codegen/llvm/deferred.h"
#include "codegen/llvm/device/ptx.h"
#include "codegen/llvm/instructions.h"

#include <string.h>

static LLVMValueRef constant(IrWriter *t, Type type, Value value) {
  if (type == FT_POINTER)
    return LLVMConstNull(llvm_scalar(t, type));
  if (type_is_half(type)) {
    value_store(type, &value, value);
    return llvm_int(t, FT_U16, (uint16_t)value.u);
  }
  return type_is_float(type) ? llvm_float(t, (LowType){type, 1}, value.f)
                             : llvm_int(t, type, value.i);
}

static LLVMValueRef read_register(IrWriter *t, Reg *reg) {
  LLVMValueRef value = map_get(&t->values, reg);
  if (!value)
    fail(arena_context(t->arena), FT_INTERNAL, "register '%s' is not declared", reg->name);
  return reg->is_mutable ? LLVMBuildLoad2(t->builder, llvm_type(t, reg->type), value, reg->name)
                         : value;
}

static LLVMValueRef private_global(IrWriter *t, const Global *global) {
  LLVMValueRef variable = LLVMGetNamedGlobal(t->module, global->symbol);
  if (variable)
    return variable;
  LLVMValueRef bytes =
      global->initial ? LLVMConstStringInContext2(t->context, global->initial, global->size, true)
                      : LLVMConstNull(LLVMArrayType2(llvm_scalar(t, FT_U8), global->size));
  variable = LLVMAddGlobal(t->module, LLVMTypeOf(bytes), global->symbol);
  LLVMSetInitializer(variable, bytes);
  LLVMSetLinkage(variable, LLVMInternalLinkage);
  LLVMSetAlignment(variable, 64);
  return variable;
}

static LLVMValueRef constant_table(IrWriter *t, Bytes data) {
  LLVMValueRef table = map_get(&t->values, data.at);
  if (table)
    return table;
  LLVMValueRef bytes = LLVMConstStringInContext2(t->context, data.at, data.size, true);
  table = LLVMAddGlobal(t->module, LLVMTypeOf(bytes), "ft.table");
  LLVMSetInitializer(table, bytes);
  LLVMSetGlobalConstant(table, true);
  LLVMSetLinkage(table, LLVMPrivateLinkage);
  LLVMSetAlignment(table, 64);
  map_put(t->arena, &t->values, data.at, table);
  return table;
}

static LLVMValueRef global_address(IrWriter *t, const Buffer *buffer) {
  if (!t->for_jit && buffer->definition && buffer->definition->linkage == LINKAGE_PRIVATE)
    return private_global(t, buffer->definition);
  return buffer->data ? constant_table(t, (Bytes){buffer->data, buffer->data_size})
                      : llvm_outside_global(t, buffer->global);
}

// Lowering may step outside an array and back, so only the baseline's addresses are `inbounds`.
LLVMValueRef llvm_address(IrWriter *t, Type element, LowExprList args) {
  LLVMValueRef pointer = llvm_expr(t, args.at[0]);
  LLVMValueRef offset = llvm_expr(t, args.at[1]);
  LLVMTypeRef type = llvm_scalar(t, element == FT_VOID || element == FT_BOOL ? FT_U8 : element);
  return (t->is_baseline ? LLVMBuildInBoundsGEP2 : LLVMBuildGEP2)(t->builder, type, pointer,
                                                                  &offset, 1, "");
}

LLVMValueRef llvm_mask(IrWriter *t, LowExprList args, int lanes) {
  return args.count > 2 ? llvm_expr(t, args.at[2])
                        : LLVMConstAllOnes(llvm_type(t, (LowType){FT_BOOL, lanes}));
}

static LLVMValueRef load(IrWriter *t, LowExpr *e) {
  LLVMTypeRef type = llvm_type(t, e->type);
  LLVMValueRef address = llvm_address(t, e->type.scalar, e->args);
  bool is_gather = e->kind == LOW_GATHER;
  int alignment = !is_gather && e->alignment ? e->alignment : (int)ft_type_size(e->type.scalar);
  if (is_gather || e->args.count > 2) {
    LLVMValueRef mask = llvm_mask(t, e->args, e->type.lanes);
    return llvm_intrinsic(
        t, is_gather ? "llvm.masked.gather" : "llvm.masked.load", TYPES(type, LLVMTypeOf(address)),
        VALUES(address, llvm_int(t, FT_I32, alignment), mask, LLVMConstNull(type)));
  }
  LLVMValueRef value = LLVMBuildLoad2(t->builder, type, address, "");
  LLVMSetAlignment(value, alignment);
  llvm_note_type(t, value, e->args.at[0], e->type);
  if (e->is_held)
    llvm_note_held(t, value);
  return value;
}

static LLVMValueRef iota(IrWriter *t, LowType type, uint32_t first) {
  LLVMValueRef *lanes = NEW_ARRAY(t->arena, LLVMValueRef, type.lanes);
  for (int i = 0; i < type.lanes; i++)
    lanes[i] = llvm_int(t, type.scalar, (int32_t)(first + i));
  return LLVMConstVector(lanes, type.lanes);
}

LLVMValueRef llvm_broadcast(IrWriter *t, LowType type, LLVMValueRef scalar) {
  LLVMValueRef none = LLVMGetPoison(llvm_type(t, type));
  LLVMValueRef first = LLVMBuildInsertElement(t->builder, none, scalar, llvm_int(t, FT_I32, 0), "");
  return LLVMBuildShuffleVector(t->builder, first, none,
                                LLVMConstNull(llvm_type(t, (LowType){FT_I32, type.lanes})), "");
}

static LLVMValueRef reinterpret(IrWriter *t, LowExpr *e, LLVMValueRef x) {
  LLVMOpcode opcode = e->args.at[0]->type.scalar == FT_POINTER ? LLVMPtrToInt : LLVMBitCast;
  return LLVMBuildCast(t->builder, opcode, x, llvm_type(t, e->type), "");
}

static LLVMValueRef allocate(IrWriter *t, LLVMValueRef bytes) {
  LLVMValueRef call = llvm_call_outside(t, "malloc", FT_POINTER, VALUES(bytes));
  LLVMAddCallSiteAttribute(call, LLVMAttributeReturnIndex, llvm_attribute(t, "noalias", 0));
  return call;
}

static LLVMValueRef atomic(IrWriter *t, LowExpr *e) {
  const LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
  LLVMValueRef address = llvm_address(t, e->type.scalar, e->args);
  LLVMValueRef *args = llvm_exprs(t, SLICE(e->args, 2, e->args.count));
  if (e->kind == LOW_FETCH_ADD)
    return LLVMBuildAtomicRMW(
        t->builder, type_is_float(e->type.scalar) ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd,
        address, args[0], relaxed, false);
  LLVMValueRef pair =
      LLVMBuildAtomicCmpXchg(t->builder, address, args[0], args[1], relaxed, relaxed, false);
  return LLVMBuildExtractValue(t->builder, pair, 0, "");
}

static LLVMValueRef invoke(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  LLVMValueRef function = map_get(&t->values, e->func), callee = function;
  if (e->func == t->deferred) {
    LLVMValueRef optimized = llvm_call_outside(
        t, JIT_OPTIMIZED, FT_POINTER,
        VALUES(llvm_outside_global(t, JIT_DEFERRED), constant_table(t, t->bitcode),
               llvm_int(t, FT_U64, (int64_t)t->bitcode.size)));
    callee = LLVMBuildSelect(t->builder, LLVMBuildIsNull(t->builder, optimized, ""), function,
                             optimized, "");
  }
  return LLVMBuildCall2(t->builder, LLVMGlobalGetValueType(function), callee, args, e->args.count,
                        "");
}

// A scalar integer less the constants that were added to it, which go to `constant`.
static LLVMValueRef without_constants(IrWriter *t, LowExpr *e, uint64_t *constant) {
  if (e->kind == LOW_OP && e->op == FT_OP_ADD && e->args.at[1]->kind == LOW_CONST) {
    *constant += e->args.at[1]->value.u;
    return without_constants(t, e->args.at[0], constant);
  }
  if (e->kind == LOW_OP && e->op == FT_OP_CAST && e->args.at[0]->type.scalar == FT_I64)
    return LLVMBuildTrunc(t->builder, without_constants(t, e->args.at[0], constant),
                          llvm_type(t, e->type), "");
  return llvm_expr(t, e);
}

static bool counts_lanes(LowExpr *e) {
  return e->kind == LOW_OP && e->op == FT_OP_ADD && e->type.scalar == FT_I32 &&
         e->args.at[0]->kind == LOW_BROADCAST && e->args.at[1]->kind == LOW_IOTA;
}

// Constants join the lanes' numbers, so that the vectors of a row share one broadcast.
static LLVMValueRef count_lanes(IrWriter *t, LowExpr *e) {
  uint64_t first = 0;
  LLVMValueRef base = without_constants(t, e->args.at[0]->args.at[0], &first);
  return LLVMBuildAdd(t->builder, llvm_broadcast(t, e->type, base),
                      iota(t, e->type, (uint32_t)first), "");
}

// A few narrow lanes that repeat are one wider lane in all. For NEON, LLVM would widen each of
// them.
static LLVMValueRef shuffle(IrWriter *t, LowExpr *e, LLVMValueRef x, LLVMValueRef y) {
  int count = e->args.at[0]->type.lanes, lanes = e->type.lanes;
  size_t bytes = count * ft_type_size(e->type.scalar);
  bool repeats = lanes > count && count > 1 && bytes <= 4 && e->type.scalar != FT_BOOL;
  for (int lane = 0; lane < lanes; lane++)
    repeats &= e->picks[lane] == lane % count;
  if (!repeats)
    return llvm_shuffle(t, x, y, e->picks, lanes);
  LowType word = {type_of_size(FT_KIND_UNSIGNED, bytes), 1}, words = {word.scalar, lanes / count};
  LLVMValueRef all =
      llvm_broadcast(t, words, LLVMBuildBitCast(t->builder, x, llvm_type(t, word), ""));
  return LLVMBuildBitCast(t->builder, all, llvm_type(t, e->type), "");
}

// The kinds that need only the values of their operands.
static LLVMValueRef combine(IrWriter *t, LowExpr *e, LLVMValueRef *args) {
  switch (e->kind) {
  case LOW_OP: return llvm_op(t, e, args);
  case LOW_BITCAST: return reinterpret(t, e, args[0]);
  case LOW_BROADCAST: return llvm_broadcast(t, e->type, args[0]);
  case LOW_SHUFFLE: return shuffle(t, e, args[0], args[1]);
  case LOW_EXTRACT: return LLVMBuildExtractElement(t->builder, args[0], args[1], "");
  case LOW_INSERT: return LLVMBuildInsertElement(t->builder, args[0], args[2], args[1], "");
  case LOW_ANY:
    return llvm_intrinsic(t, "llvm.vector.reduce.or", TYPES(LLVMTypeOf(args[0])), args, 1);
  case LOW_CALL: return llvm_call_callee(t, e, args);
  case LOW_INSTRUCTION: return llvm_call(t, llvm_instruction(t, e->intrinsic), args, e->args.count);
  case LOW_INVOKE: return invoke(t, e, args);
  case LOW_DEVICE: return llvm_device_op(t, e, args);
  case LOW_ALLOCATE: return allocate(t, args[0]);
  default: fail(arena_context(t->arena), FT_INTERNAL, "no code for low expression %d", e->kind);
  }
}

LLVMValueRef llvm_expr(IrWriter *t, LowExpr *e) {
  switch (e->kind) {
  case LOW_CONST: return constant(t, e->type.scalar, e->value);
  case LOW_REG: return read_register(t, e->reg);
  case LOW_GLOBAL: return global_address(t, e->buffer);
  case LOW_ADDRESS: return llvm_address(t, e->element, e->args);
  case LOW_LOAD:
  case LOW_GATHER: return load(t, e);
  case LOW_IOTA: return iota(t, e->type, 0);
  case LOW_FETCH_ADD:
  case LOW_COMPARE_SWAP: return atomic(t, e);
  default: return counts_lanes(e) ? count_lanes(t, e) : combine(t, e, llvm_exprs(t, e->args));
  }
}

LLVMValueRef *llvm_exprs(IrWriter *t, LowExprList list) {
  LLVMValueRef *values = NEW_ARRAY(t->arena, LLVMValueRef, list.count);
  for (int i = 0; i < list.count; i++)
    values[i] = llvm_expr(t, list.at[i]);
  return values;
}

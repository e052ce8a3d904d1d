// Low statements and functions as LLVM blocks. Mutable registers are stack slots, which SROA turns
// into values.
#include "codegen/llvm/device/ptx.h"
#include "support/text.h"

#include <string.h>

static void translate_stmts(IrWriter *t, LowStmtList list);

static void declare(IrWriter *t, Reg *reg, LLVMValueRef value) {
  if (reg->is_mutable) {
    LLVMValueRef slot = llvm_slot(t, llvm_type(t, reg->type), reg->name);
    LLVMBuildStore(t->builder, value, slot);
    value = slot;
  } else if (!LLVMIsConstant(value) && !*LLVMGetValueName2(value, &(size_t){0})) {
    LLVMSetValueName2(value, reg->name, strlen(reg->name));
  }
  map_put(t->arena, &t->values, reg, value);
}

static void declare_stack(IrWriter *t, LowStmt *s) {
  Type element = s->reg->element == FT_VOID || s->reg->element == FT_BOOL ? FT_U8 : s->reg->element;
  LLVMValueRef slot = llvm_slot(t, LLVMArrayType2(llvm_scalar(t, element), s->count), "");
  if (s->alignment > (int)ft_type_size(element))
    LLVMSetAlignment(slot, s->alignment);
  declare(t, s->reg, slot);
}

static void annotate(IrWriter *t, LLVMValueRef instruction, const char *kind,
                     LLVMMetadataRef *parts, int count) {
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(t->context, kind, strlen(kind)),
                  LLVMMetadataAsValue(t->context, LLVMMDNodeInContext2(t->context, parts, count)));
}

static LLVMMetadataRef number_note(IrWriter *t, int value) {
  return LLVMValueAsMetadata(llvm_int(t, FT_I32, value));
}

static void store(IrWriter *t, LowStmt *s) {
  LowType type = s->value->type;
  LLVMValueRef value = llvm_expr(t, s->value);
  LLVMValueRef address = llvm_address(t, type.scalar, s->args);
  bool is_scatter = s->kind == LOW_SCATTER;
  int alignment = !is_scatter && s->alignment ? s->alignment : (int)ft_type_size(type.scalar);
  if (is_scatter || s->args.count > 2) {
    LLVMValueRef mask = llvm_mask(t, s->args, type.lanes);
    llvm_intrinsic(t, is_scatter ? "llvm.masked.scatter" : "llvm.masked.store",
                   TYPES(LLVMTypeOf(value), LLVMTypeOf(address)),
                   VALUES(value, address, llvm_int(t, FT_I32, alignment), mask));
    return;
  }
  LLVMValueRef instruction = LLVMBuildStore(t->builder, value, address);
  LLVMSetAlignment(instruction, alignment);
  llvm_note_type(t, instruction, s->args.at[0], type);
  llvm_note_held(t, instruction);
  if (s->streaming)
    annotate(t, instruction, "nontemporal", (LLVMMetadataRef[]){number_note(t, 1)}, 1);
}

static void prefetch(IrWriter *t, LLVMValueRef address) {
  enum { FOR_READING = 0, EVERY_LEVEL = 3, OF_DATA = 1 };
  llvm_intrinsic(t, "llvm.prefetch", TYPES(LLVMTypeOf(address)),
                 VALUES(address, llvm_int(t, FT_I32, FOR_READING), llvm_int(t, FT_I32, EVERY_LEVEL),
                        llvm_int(t, FT_I32, OF_DATA)));
}

static void fence(IrWriter *t) {
  if (t->target->arch == FT_ARCH_X86_64)
    llvm_intrinsic(t, "llvm.x86.sse.sfence", NULL, 0, NULL, 0);
  else
    LLVMBuildFence(t->builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
}

// Fills a block, and leaves it for `next`.
static void translate_block(IrWriter *t, LLVMBasicBlockRef block, LowStmtList list,
                            LLVMBasicBlockRef next) {
  llvm_enter_block(t, block);
  translate_stmts(t, list);
  LLVMBuildBr(t->builder, next);
}

static void branch(IrWriter *t, LowStmt *s) {
  LLVMValueRef cond = llvm_expr(t, s->value);
  LLVMBasicBlockRef then = llvm_new_block(t, "then"), after = llvm_new_block(t, "endif");
  LLVMBasicBlockRef otherwise = s->orelse.count ? llvm_new_block(t, "else") : after;
  LLVMValueRef jump = LLVMBuildCondBr(t->builder, cond, then, otherwise);
  if (s->unlikely) {
    LLVMMetadataRef name = LLVMMDStringInContext2(t->context, "branch_weights", 14);
    annotate(t, jump, "prof", (LLVMMetadataRef[]){name, number_note(t, 1), number_note(t, 2000)},
             3);
  }
  translate_block(t, then, s->body, after);
  if (s->orelse.count)
    translate_block(t, otherwise, s->orelse, after);
  llvm_enter_block(t, after);
}

static bool has_loop(LowStmtList list) {
  EACH (s, list)
    if (s->kind == LOW_FOR || s->kind == LOW_LOOP || has_loop(s->body) || has_loop(s->orelse))
      return true;
  return false;
}

// The same number, which LLVM no longer sees to be an iterator. Strength reduction pays only in the
// innermost loops; further out it takes a quarter of the compile time, to keep counters on the
// stack.
static LLVMValueRef opaque(IrWriter *t, LLVMValueRef iterator) {
  if (t->is_baseline || t->wants_o3)
    return iterator;
  return llvm_intrinsic(t, "llvm.expect", TYPES(LLVMTypeOf(iterator)),
                        VALUES(iterator, llvm_int(t, FT_I64, 0)));
}

// Built already rotated, with a test before the loop and one at the end of each trip.
static void counted_loop(IrWriter *t, LowStmt *s) {
  LLVMBuilderRef b = t->builder;
  LLVMIntPredicate goes_on = s->count > 0 ? LLVMIntSLT : LLVMIntSGT;
  LLVMValueRef begin = llvm_expr(t, s->args.at[0]);
  LLVMValueRef end = llvm_expr(t, s->args.at[1]);
  if (!has_loop(s->body))
    llvm_hold_rows(t, s);
  LLVMBasicBlockRef before = LLVMGetInsertBlock(b);
  LLVMBasicBlockRef body = llvm_new_block(t, format(t->arena, "for.%s", s->reg->name));
  LLVMBasicBlockRef after = llvm_new_block(t, format(t->arena, "end.%s", s->reg->name));
  LLVMBuildCondBr(b, LLVMBuildICmp(b, goes_on, begin, end, ""), body, after);

  llvm_enter_block(t, body);
  LLVMValueRef iterator = LLVMBuildPhi(b, llvm_scalar(t, FT_I64), s->reg->name);
  declare(t, s->reg,
          (t->block_threads ? starts_copies : has_loop)(s->body) ? opaque(t, iterator) : iterator);
  translate_stmts(t, s->body);
  t->held_rows = NULL;
  llvm_mark_line(t, s->place);
  LLVMValueRef next = LLVMBuildNSWAdd(b, iterator, llvm_int(t, FT_I64, s->count), "");
  LLVMAddIncoming(iterator, (LLVMValueRef[]){begin, next},
                  (LLVMBasicBlockRef[]){before, LLVMGetInsertBlock(b)}, 2);
  LLVMValueRef latch = LLVMBuildCondBr(b, LLVMBuildICmp(b, goes_on, next, end, ""), body, after);
  llvm_note_loop(t, s, latch);
  llvm_enter_block(t, after);
}

static void endless_loop(IrWriter *t, LowStmt *s) {
  LLVMBasicBlockRef body = llvm_new_block(t, "loop"), outer_exit = t->loop_exit;
  t->loop_exit = llvm_new_block(t, "endloop");
  LLVMBuildBr(t->builder, body);
  llvm_enter_block(t, body);
  translate_stmts(t, s->body);
  llvm_note_loop(t, s, LLVMBuildBr(t->builder, body));
  llvm_enter_block(t, t->loop_exit);
  t->loop_exit = outer_exit;
}

static LLVMBasicBlockRef label_block(IrWriter *t, int label) {
  const char *name = format(t->arena, "label.%d", label);
  if (!map_get_string(&t->labels, name))
    map_put_string(t->arena, &t->labels, name, llvm_new_block(t, name));
  return map_get_string(&t->labels, name);
}

static void place_label(IrWriter *t, int label) {
  LLVMBasicBlockRef block = label_block(t, label);
  LLVMBuildBr(t->builder, block);
  llvm_enter_block(t, block);
  map_put_string(t->arena, &t->labels, format(t->arena, "label.%d", label), NULL);
}

static void jump(IrWriter *t, LowStmt *s) {
  if (s->kind != LOW_RETURN)
    LLVMBuildBr(t->builder, s->kind == LOW_BREAK ? t->loop_exit : label_block(t, s->label));
  else if (s->value)
    LLVMBuildRet(t->builder, llvm_expr(t, s->value));
  else
    LLVMBuildRetVoid(t->builder);
  llvm_enter_block(t, llvm_new_block(t, "unreached"));
}

// What each thread runs: it unpacks the arguments from a struct, and calls `callee`.
static LLVMValueRef define_thread_start(IrWriter *t, LLVMValueRef callee, LLVMTypeRef packed) {
  LLVMValueRef outer = t->function;
  LLVMBasicBlockRef resume = LLVMGetInsertBlock(t->builder);
  LLVMBasicBlockRef outer_slots = LLVMGetInsertBlock(t->slots);
  const char *name = format(t->arena, "%s.start", LLVMGetValueName2(callee, &(size_t){0}));
  LLVMValueRef start =
      llvm_begin_function(t, name, llvm_scalar(t, FT_VOID), TYPES(llvm_scalar(t, FT_POINTER)));
  int count = (int)LLVMCountStructElementTypes(packed);
  LLVMValueRef *args = NEW_ARRAY(t->arena, LLVMValueRef, count);
  for (int i = 0; i < count; i++) {
    LLVMValueRef field = LLVMBuildStructGEP2(t->builder, packed, LLVMGetParam(start, 0), i, "");
    args[i] = LLVMBuildLoad2(t->builder, LLVMStructGetTypeAtIndex(packed, i), field, "");
  }
  llvm_call(t, callee, args, count);
  LLVMBuildRetVoid(t->builder);
  llvm_note_quick(t, start);

  t->function = outer;
  LLVMPositionBuilderAtEnd(t->builder, resume);
  LLVMPositionBuilderBefore(t->slots, LLVMGetBasicBlockTerminator(outer_slots));
  return start;
}

static void run_in_parallel(IrWriter *t, LowExpr *invoke) {
  int count = invoke->args.count;
  LLVMValueRef *args = llvm_exprs(t, invoke->args);
  LLVMTypeRef *fields = NEW_ARRAY(t->arena, LLVMTypeRef, count);
  for (int i = 0; i < count; i++)
    fields[i] = LLVMTypeOf(args[i]);
  LLVMTypeRef packed = LLVMStructTypeInContext(t->context, fields, count, false);
  LLVMValueRef shared = llvm_slot(t, packed, "shared");
  for (int i = 0; i < count; i++)
    LLVMBuildStore(t->builder, args[i], LLVMBuildStructGEP2(t->builder, packed, shared, i, ""));
  LLVMValueRef start = define_thread_start(t, map_get(&t->values, invoke->func), packed);
  LLVMValueRef by_default = llvm_int(t, FT_U32, 0); // the team's size, and its binding
  llvm_call_outside(t, "GOMP_parallel", FT_VOID, VALUES(start, shared, by_default, by_default));
}

static void translate_stmt(IrWriter *t, LowStmt *s) {
  switch (s->kind) {
  case LOW_LET: declare(t, s->reg, llvm_expr(t, s->value)); break;
  case LOW_SET:
    LLVMBuildStore(t->builder, llvm_expr(t, s->value), map_get(&t->values, s->reg));
    break;
  case LOW_STACK: declare_stack(t, s); break;
  case LOW_STORE:
  case LOW_SCATTER: store(t, s); break;
  case LOW_EVAL: llvm_expr(t, s->value); break;
  case LOW_FREE: llvm_call_outside(t, "free", FT_VOID, VALUES(llvm_expr(t, s->value))); break;
  case LOW_PREFETCH: prefetch(t, llvm_expr(t, s->value)); break;
  case LOW_FENCE: fence(t); break;
  case LOW_IF: branch(t, s); break;
  case LOW_FOR: counted_loop(t, s); break;
  case LOW_LOOP: endless_loop(t, s); break;
  case LOW_LABEL: place_label(t, s->label); break;
  case LOW_BREAK:
  case LOW_GOTO:
  case LOW_RETURN: jump(t, s); break;
  case LOW_PARALLEL: run_in_parallel(t, s->value); break;
  }
}

static void translate_stmts(IrWriter *t, LowStmtList list) {
  EACH (s, list) {
    llvm_mark_line(t, s->place);
    translate_stmt(t, s);
  }
}

void llvm_note_quick(IrWriter *t, LLVMValueRef function) {
  PUSH(t->arena, t->quick, arena_string(t->arena, LLVMGetValueName2(function, &(size_t){0})));
}

LLVMValueRef llvm_define(IrWriter *t, LowFunc *f) {
  LLVMTypeRef *params = NEW_ARRAY(t->arena, LLVMTypeRef, f->params.count);
  for (int i = 0; i < f->params.count; i++)
    params[i] = llvm_type(t, f->params.at[i]->type);
  LLVMValueRef function = llvm_begin_function(t, format(t->arena, "%s.%s", t->kernel_name, f->name),
                                              llvm_scalar(t, f->result), params, f->params.count);
  map_put(t->arena, &t->values, f, function);
  t->wants_o3 = has_plain_loop(f->body) && !t->is_low_effort && !(f->is_cold && t->deferred);
  if (t->wants_o3)
    llvm_ask_for_o3(t, function);
  else if (f->is_cold)
    llvm_note_quick(t, function);
  else if (!has_loop(f->body)) // it costs more to compile as a function than it does inline
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            llvm_attribute(t, "alwaysinline", 0));
  for (int i = 0; i < f->params.count; i++) {
    Reg *param = f->params.at[i];
    if (param->is_restrict)
      LLVMAddAttributeAtIndex(function, i + 1, llvm_attribute(t, "noalias", 0));
    declare(t, param, LLVMGetParam(function, i));
  }
  translate_stmts(t, f->body);
  if (f->result == FT_VOID)
    LLVMBuildRetVoid(t->builder);
  else
    LLVMBuildUnreachable(t->builder);
  return function;
}

// The functions that a module exports: the typed entry, which has the signature of the C function,
// and for the JIT the inner entry, which takes an array of values and returns a code.
#include "codegen/llvm/abi.h"

#include <string.h>

// The type in which a Value holds one of this type. For a 16-bit float, it holds the bits.
static Type holder_of(Type type) {
  if (type_is_half(type) || type == FT_POINTER)
    return type;
  return type_is_float(type) ? FT_F64 : FT_I64;
}

static LLVMValueRef value_address(IrWriter *t, LLVMValueRef values, int position) {
  return LLVMBuildGEP2(t->builder, llvm_scalar(t, FT_I64), values,
                       VALUES(llvm_int(t, FT_I64, position)), "");
}

static LLVMValueRef load_value(IrWriter *t, Type type, LLVMValueRef address) {
  LLVMValueRef held = LLVMBuildLoad2(t->builder, llvm_scalar(t, holder_of(type)), address, "");
  if (type == FT_BOOL)
    return LLVMBuildIsNotNull(t->builder, held, "");
  if (holder_of(type) == FT_F64)
    return LLVMBuildFPCast(t->builder, held, llvm_scalar(t, type), "");
  return LLVMBuildTruncOrBitCast(t->builder, held, llvm_scalar(t, type), "");
}

static void store_value(IrWriter *t, Type type, LLVMValueRef x, LLVMValueRef address) {
  LLVMTypeRef holder = llvm_scalar(t, holder_of(type));
  if (holder_of(type) == FT_F64)
    x = LLVMBuildFPCast(t->builder, x, holder, "");
  else if (type != FT_POINTER)
    x = LLVMBuildIntCast2(t->builder, x, holder, type_is_signed(type), "");
  LLVMBuildStore(t->builder, x, address);
}

typedef struct {
  const Convention *convention;
  LLVMValueRef *args;    // one for each parameter of the Func, and room for one more
  LLVMValueRef returned; // the last of them, if that is for a struct; else null
} TypedEntry;

static TypedEntry begin_typed_entry(IrWriter *t, Func *f) {
  PassedList params = {0};
  Passed result = {f->result};
  EACH (param, f->params) {
    if (param.is_result)
      result.aggregate = param.by_value;
    else
      PUSH(t->arena, params, (Passed){param.var->type, param.by_value});
  }
  const char *name = t->for_jit ? JIT_TYPED : f->name;
  if (LLVMGetNamedFunction(t->module, name) || LLVMGetNamedGlobal(t->module, name))
    fail(arena_context(t->arena), FT_UNSUPPORTED,
         "the kernel cannot be named '%s', because its code uses the library's '%s'", name, name);
  TypedEntry entry = {llvm_convention(t, result, params),
                      NEW_ARRAY(t->arena, LLVMValueRef, f->params.count + 1)};
  LLVMSetLinkage(llvm_begin_with_convention(t, name, entry.convention, entry.args),
                 LLVMExternalLinkage);
  for (int i = 0; i < f->params.count; i++) {
    const char *param = f->params.at[i].var->name;
    LLVMSetValueName2(entry.args[i], param, strlen(param));
  }
  entry.returned = result.aggregate ? entry.args[params.count] : NULL;
  return entry;
}

void llvm_abort_with(IrWriter *t, LLVMValueRef message) {
  enum { STANDARD_ERROR = 2 };
  LLVMValueRef form = LLVMBuildGlobalStringPtr(t->builder, "%s\n", "");
  llvm_call_named(t, "dprintf", llvm_scalar(t, FT_I32),
                  VALUES(llvm_int(t, FT_I32, STANDARD_ERROR), form, message), true);
  llvm_call_outside(t, "abort", FT_VOID, NULL, 0);
  LLVMBuildUnreachable(t->builder);
}

static LLVMValueRef failure_message(IrWriter *t, LLVMValueRef code) {
  int count = t->lowered->failures.count;
  LLVMValueRef *messages = NEW_ARRAY(t->arena, LLVMValueRef, count);
  for (int i = 0; i < count; i++) {
    char message[FAILURE_MESSAGE_SIZE];
    describe_failure(message, t->lowered->failures.at[i], t->kernel_name);
    messages[i] = LLVMBuildGlobalStringPtr(t->builder, message, "");
  }
  LLVMTypeRef pointer = llvm_scalar(t, FT_POINTER);
  LLVMValueRef table = LLVMAddGlobal(t->module, LLVMArrayType2(pointer, count), "");
  LLVMSetInitializer(table, LLVMConstArray2(pointer, messages, count));
  LLVMSetLinkage(table, LLVMPrivateLinkage);
  LLVMSetGlobalConstant(table, true);
  LLVMValueRef index = LLVMBuildSub(t->builder, code, llvm_int(t, FT_I32, 1), "");
  return LLVMBuildLoad2(t->builder, pointer,
                        LLVMBuildGEP2(t->builder, pointer, table, &index, 1, ""), "");
}

// Goes on where the call has succeeded.
static void handle_failure(IrWriter *t, TypedEntry entry, LLVMValueRef code, Func *f) {
  LLVMBuilderRef b = t->builder;
  LLVMBasicBlockRef failed = llvm_new_block(t, "failed"), done = llvm_new_block(t, "done");
  LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSGT, code, llvm_int(t, FT_I32, 0), ""), failed, done);
  llvm_enter_block(t, failed);
  if (t->for_jit) {
    llvm_call_outside(t, JIT_FAILED, FT_VOID, VALUES(llvm_outside_global(t, JIT_SELF), code));
    if (entry.returned)
      LLVMBuildMemSet(b, entry.returned, llvm_int(t, FT_U8, 0),
                      llvm_int(t, FT_I64, LAST(f->params).by_value->size), 1);
    llvm_return_with_convention(
        t, entry.convention, f->result ? LLVMConstNull(llvm_scalar(t, f->result)) : entry.returned);
  } else {
    llvm_abort_with(t, failure_message(t, code));
  }
  llvm_enter_block(t, done);
}

static bool passes_structs(Func *f) {
  EACH (param, f->params)
    if (param.by_value)
      return true;
  return false;
}

static void define_typed_entry(IrWriter *t, const Lowered *lowered) {
  Func *f = lowered->source;
  TypedEntry entry = begin_typed_entry(t, f);
  int count = f->params.count;
  LLVMValueRef result = llvm_slot(t, llvm_scalar(t, FT_I64), "result");
  if (f->result != FT_VOID)
    entry.args[count++] = result;
  LLVMValueRef code = llvm_call(t, map_get(&t->values, lowered->entry), entry.args, count);
  if (lowered->failures.count)
    handle_failure(t, entry, code, f);
  if (f->result == FT_VOID) {
    LLVMSetTailCall(code, !passes_structs(f));
    llvm_return_with_convention(t, entry.convention, entry.returned);
    return;
  }
  LLVMTypeRef stored = llvm_scalar(t, f->result == FT_BOOL ? FT_U8 : f->result);
  LLVMValueRef value = LLVMBuildLoad2(t->builder, stored, result, "");
  llvm_return_with_convention(t, entry.convention,
                              f->result == FT_BOOL ? LLVMBuildIsNotNull(t->builder, value, "")
                                                   : value);
}

static void define_inner_entry(IrWriter *t, const Lowered *lowered) {
  Func *f = lowered->source;
  LLVMTypeRef pointer = llvm_scalar(t, FT_POINTER);
  LLVMValueRef entry =
      llvm_begin_function(t, JIT_INNER, llvm_scalar(t, FT_I32), TYPES(pointer, pointer));
  LLVMSetLinkage(entry, LLVMExternalLinkage);
  LLVMValueRef *args = NEW_ARRAY(t->arena, LLVMValueRef, f->params.count + 1);
  int count = 0;
  for (; count < f->params.count; count++)
    args[count] = load_value(t, f->params.at[count].var->type,
                             value_address(t, LLVMGetParam(entry, 0), count));
  if (f->result != FT_VOID)
    args[count++] = LLVMGetParam(entry, 1);
  LLVMBuildRet(t->builder, llvm_call(t, map_get(&t->values, lowered->entry), args, count));
  llvm_note_quick(t, entry);
}

// With no result and no way to fail, the lowered entry takes the same arguments as the C function,
// and a caller ignores its code. Each function less saves compile time.
static void export_as_typed_entry(IrWriter *t, LLVMValueRef entry) {
  LLVMSetValueName2(entry, JIT_TYPED, strlen(JIT_TYPED));
  LLVMSetLinkage(entry, LLVMExternalLinkage);
  // A caller built with -fsanitize=function reads the bytes before it, which may start a mapping.
  LLVMSetPrefixData(entry, LLVMConstNull(LLVMArrayType2(llvm_scalar(t, FT_U64), 2)));
}

void llvm_define_entries(IrWriter *t, const Lowered *lowered) {
  if (!t->for_jit) {
    define_typed_entry(t, lowered);
    return;
  }
  // Both entries then run the same code, and it is compiled once.
  LLVMValueRef entry = map_get(&t->values, lowered->entry);
  LLVMRemoveEnumAttributeAtIndex(entry, LLVMAttributeFunctionIndex,
                                 LLVMGetEnumAttributeKind(llvm_attribute(t, "alwaysinline", 0)));
  LLVMAddAttributeAtIndex(entry, LLVMAttributeFunctionIndex, llvm_attribute(t, "noinline", 0));
  define_inner_entry(t, lowered);
  if (lowered->source->result == FT_VOID && !lowered->failures.count &&
      !passes_structs(lowered->source) && !func_takes_halves(lowered->source))
    export_as_typed_entry(t, entry);
  else
    define_typed_entry(t, lowered);
}

void llvm_define_forwarder(IrWriter *t, Func *f) {
  TypedEntry entry = begin_typed_entry(t, f);
  LLVMValueRef args = llvm_slot(t, LLVMArrayType2(llvm_scalar(t, FT_I64), f->params.count), "args");
  LLVMValueRef result = llvm_slot(t, llvm_scalar(t, FT_I64), "result");
  for (int i = 0; i < f->params.count; i++)
    store_value(t, f->params.at[i].var->type, entry.args[i], value_address(t, args, i));
  llvm_call_outside(t, JIT_FORWARD, FT_VOID,
                    VALUES(llvm_outside_global(t, JIT_SELF), args, result));
  llvm_return_with_convention(t, entry.convention,
                              f->result ? load_value(t, f->result, result) : entry.returned);
}

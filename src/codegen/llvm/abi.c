#include "codegen/llvm/abi.h"
#include "support/number.h"

#include <string.h>

typedef enum {
  AS_SCALAR,
  IN_REGISTERS, // as `parts`, which lie 8 bytes apart
  ON_STACK,
  BY_POINTER // to a copy that the caller makes, or to where it wants the result
} Way;

typedef struct {
  Passed passed;
  Way way;
  LLVMTypeRef parts[2];
  int count; // of LLVM's parameters
} Passing;

struct Convention {
  Passing result;
  LLVMTypeRef result_type;
  LIST(Passing) params;
  LIST(LLVMTypeRef) types;
};

// Those that are left for arguments, on x86-64.
typedef struct {
  int integers, floats;
} Registers;

// Both 16-bit floats travel in the low bits of a vector register, and are held as integers.
static LLVMTypeRef passed_type(IrWriter *t, Type type) {
  return type_is_half(type) ? LLVMHalfTypeInContext(t->context) : llvm_scalar(t, type);
}

// Each 8 bytes of a small struct take a register: one for floats if they hold nothing else. A
// struct for which too few are left takes none.
static Passing pass_on_x86(IrWriter *t, Passed passed, Registers *left) {
  Passing p = {passed, IN_REGISTERS};
  Type words[2] = {FT_VOID, FT_VOID};
  bool fits = passed.aggregate->size <= 16;
  EACH (scalar, passed.aggregate->scalars) {
    fits &= scalar.offset % (int64_t)ft_type_size(scalar.type) == 0;
    Type *word = &words[scalar.offset >= 8];
    *word = type_is_float(scalar.type) && *word != FT_I64 ? FT_F64 : FT_I64;
  }
  Registers after = *left;
  for (; p.count < 2 && words[p.count]; p.count++) {
    p.parts[p.count] = llvm_scalar(t, words[p.count]);
    --*(words[p.count] == FT_I64 ? &after.integers : &after.floats);
  }
  if (!fits || after.integers < 0 || after.floats < 0)
    return (Passing){passed, ON_STACK, {llvm_scalar(t, FT_POINTER)}, 1};
  *left = after;
  return p;
}

// How many floats of one type fill the struct, if there are up to four; else 0.
static int count_floats(const Aggregate *whole) {
  Type type = whole->scalars.count ? whole->scalars.at[0].type : FT_VOID;
  unsigned filled = 0;
  EACH (scalar, whole->scalars) {
    if (scalar.type != type || !type_is_float(type))
      return 0;
    filled |= 1U << scalar.offset / (int64_t)ft_type_size(type);
  }
  int count = __builtin_popcount(filled);
  return count <= 4 && count * (int64_t)ft_type_size(type) == whole->size ? count : 0;
}

// An array's elements take consecutive registers, or else all go on the stack.
static Passing pass_on_aarch64(IrWriter *t, Passed passed) {
  const Aggregate *whole = passed.aggregate;
  int floats = count_floats(whole);
  if (!floats && whole->size > 16)
    return (Passing){passed, BY_POINTER, {llvm_scalar(t, FT_POINTER)}, 1};
  LLVMTypeRef type = floats ? LLVMArrayType2(passed_type(t, whole->scalars.at[0].type), floats)
                     : whole->alignment == 16
                         ? LLVMInt128TypeInContext(t->context)
                         : LLVMArrayType2(llvm_scalar(t, FT_I64), ceil_div(whole->size, 8));
  return (Passing){passed, IN_REGISTERS, {type}, whole->size > 0};
}

static Passing pass(IrWriter *t, Passed passed, Registers *left) {
  if (passed.aggregate)
    return t->target->arch == FT_ARCH_X86_64 ? pass_on_x86(t, passed, left)
                                             : pass_on_aarch64(t, passed);
  int *own = type_is_float(passed.type) ? &left->floats : &left->integers;
  *own -= *own > 0;
  return (Passing){passed, AS_SCALAR, {passed_type(t, passed.type)}, 1};
}

static bool returns_in_memory(const Convention *c) {
  return c->result.way == ON_STACK || c->result.way == BY_POINTER;
}

const Convention *llvm_convention(IrWriter *t, Passed result, PassedList params) {
  Convention *c = MAKE(t->arena, Convention, pass(t, result, &(Registers){2, 2}));
  c->result_type = returns_in_memory(c) || !c->result.count ? llvm_scalar(t, FT_VOID)
                   : c->result.count == 1
                       ? c->result.parts[0]
                       : LLVMStructTypeInContext(t->context, c->result.parts, 2, false);
  if (returns_in_memory(c))
    PUSH(t->arena, c->types, llvm_scalar(t, FT_POINTER));
  Registers left = {6 - returns_in_memory(c), 8};
  EACH (param, params) {
    PUSH(t->arena, c->params, pass(t, param, &left));
    for (int i = 0; i < LAST(c->params).count; i++)
      PUSH(t->arena, c->types, LAST(c->params).parts[i]);
  }
  return c;
}

typedef void AddAttribute(LLVMValueRef to, LLVMAttributeIndex index, LLVMAttributeRef attribute);

static void mark_memory(IrWriter *t, AddAttribute *add, LLVMValueRef to, unsigned index,
                        const char *name, const Aggregate *whole, int64_t alignment) {
  LLVMTypeRef bytes = LLVMArrayType2(llvm_scalar(t, FT_U8), whole->size);
  add(to, index,
      LLVMCreateTypeAttribute(t->context, LLVMGetEnumAttributeKindForName(name, strlen(name)),
                              bytes));
  add(to, index, llvm_attribute(t, "align", max64(whole->alignment, alignment)));
}

// Narrow parameters are widened for a callee, but not taken to arrive so: not every ABI promises
// it.
static void add_attributes(IrWriter *t, const Convention *c, LLVMValueRef to, bool is_call) {
  AddAttribute *add = is_call ? LLVMAddCallSiteAttribute : LLVMAddAttributeAtIndex;
  unsigned index = 1;
  if (returns_in_memory(c))
    mark_memory(t, add, to, index++, "sret", c->result.passed.aggregate, 1);
  if (!is_call && c->result.way == AS_SCALAR && llvm_extension(t, c->result.passed.type))
    add(to, LLVMAttributeReturnIndex, llvm_extension(t, c->result.passed.type));
  EACH (param, c->params) {
    if (param.way == ON_STACK)
      mark_memory(t, add, to, index, "byval", param.passed.aggregate, 8);
    if (is_call && param.way == AS_SCALAR && llvm_extension(t, param.passed.type))
      add(to, index, llvm_extension(t, param.passed.type));
    index += param.count;
  }
}

// Room for a struct that is in registers, whose parts may reach past its end.
static LLVMValueRef new_slot(IrWriter *t) {
  LLVMValueRef slot = llvm_slot(t, LLVMArrayType2(llvm_scalar(t, FT_U8), LARGEST_IN_REGISTERS), "");
  LLVMSetAlignment(slot, LARGEST_IN_REGISTERS);
  return slot;
}

static LLVMValueRef part_address(IrWriter *t, LLVMValueRef slot, int part) {
  return LLVMBuildGEP2(t->builder, llvm_scalar(t, FT_I64), slot, VALUES(llvm_int(t, FT_I64, part)),
                       "");
}

static void copy_struct(IrWriter *t, LLVMValueRef to, LLVMValueRef from, const Aggregate *whole) {
  LLVMBuildMemCpy(t->builder, to, 1, from, 1, llvm_int(t, FT_I64, whole->size));
}

LLVMValueRef llvm_begin_with_convention(IrWriter *t, const char *name, const Convention *c,
                                        LLVMValueRef *args) {
  LLVMValueRef f = llvm_begin_function(t, name, c->result_type, c->types.at, c->types.count);
  add_attributes(t, c, f, false);
  unsigned next = returns_in_memory(c);
  EACH (param, c->params) {
    *args = param.way == IN_REGISTERS ? new_slot(t) : LLVMGetParam(f, next);
    if (param.way == AS_SCALAR)
      *args = LLVMBuildBitCast(t->builder, *args, llvm_scalar(t, param.passed.type), "");
    for (int i = 0; param.way == IN_REGISTERS && i < param.count; i++)
      LLVMBuildStore(t->builder, LLVMGetParam(f, next + i), part_address(t, *args, i));
    next += param.count;
    args++;
  }
  if (c->result.way != AS_SCALAR)
    *args = returns_in_memory(c) ? LLVMGetParam(f, 0) : new_slot(t);
  return f;
}

void llvm_return_with_convention(IrWriter *t, const Convention *c, LLVMValueRef value) {
  if (LLVMGetTypeKind(c->result_type) == LLVMVoidTypeKind)
    LLVMBuildRetVoid(t->builder);
  else
    LLVMBuildRet(t->builder, c->result.way == AS_SCALAR
                                 ? LLVMBuildBitCast(t->builder, value, c->result_type, "")
                                 : LLVMBuildLoad2(t->builder, c->result_type, value, ""));
}

typedef LIST(LLVMValueRef) ValueList;

static void add_argument(IrWriter *t, ValueList *values, Passing param, LLVMValueRef arg) {
  if (param.way != IN_REGISTERS) {
    PUSH(t->arena, *values, arg);
    return;
  }
  LLVMValueRef slot = new_slot(t);
  copy_struct(t, slot, arg, param.passed.aggregate);
  for (int i = 0; i < param.count; i++)
    PUSH(t->arena, *values,
         LLVMBuildLoad2(t->builder, param.parts[i], part_address(t, slot, i), ""));
}

LLVMValueRef llvm_call_callee(IrWriter *t, LowExpr *call, LLVMValueRef *args) {
  Outside *callee = call->callee;
  int first = outside_first_argument(callee);
  PassedList params = {0};
  for (int i = first; i < call->args.count; i++)
    PUSH(t->arena, params, (Passed){call->args.at[i]->type.scalar, outside_by_value(callee, i)});
  const Convention *c = llvm_convention(t, (Passed){callee->result, callee->returned}, params);
  ValueList values = {0};
  if (returns_in_memory(c))
    PUSH(t->arena, values, args[first - 1]);
  for (int i = 0; i < params.count; i++)
    add_argument(t, &values, c->params.at[i], args[first + i]);
  bool is_variadic = strstr(callee->prototype, "...");
  LLVMValueRef result =
      callee->is_indirect
          ? LLVMBuildCall2(
                t->builder,
                LLVMFunctionType(c->result_type, c->types.at, c->types.count, is_variadic), args[0],
                values.at, values.count, "")
          : llvm_call_named(t, callee->name, c->result_type, values.at, values.count, is_variadic);
  add_attributes(t, c, result, true);
  // The user may have registered another function under a name that LLVM thinks it knows.
  LLVMAddCallSiteAttribute(result, LLVMAttributeFunctionIndex, llvm_attribute(t, "nobuiltin", 0));
  if (c->result.way == IN_REGISTERS && c->result.count) {
    LLVMValueRef slot = new_slot(t);
    LLVMBuildStore(t->builder, result, slot);
    copy_struct(t, args[first - 1], slot, callee->returned);
  }
  return result;
}

// One kernel with a version for each of several x86-64 CPUs. Its symbol is an indirect function:
// the loader calls a resolver once, which asks the CPU what it has.
//
// A version may use exactly the features that the resolver tests for. A CPU's name would let LLVM
// use others too, so the name only tunes the code.
#include "codegen/llvm/llvm.h"
#include "support/text.h"

#include <string.h>

// The words that tell features: leaf 1's ECX, leaf 7's EBX and ECX, EAX of its subleaf 1, and XCR0,
// which has the registers that the operating system saves.
enum { BASIC, EXTENDED_B, EXTENDED_C, EXTENDED_1, SAVED, WORD_COUNT };
enum { HAS_XGETBV = 1 << 27 };

static const struct {
  const char *name, *for_llvm;
  uint32_t bits[WORD_COUNT];
} features[] = {{"sse4.2", "+sse4.2,+popcnt", {1 << 0 | 1 << 9 | 1 << 19 | 1 << 20 | 1 << 23}},
                {"avx", "+avx", {1 << 28, [SAVED] = 0x6}},
                {"f16c", "+f16c", {1 << 29}},
                {"fma", "+fma", {1 << 12}},
                {"avx2", "+avx2,+bmi,+bmi2", {[EXTENDED_B] = 1 << 3 | 1 << 5 | 1 << 8}},
                {"avxvnni", "+avxvnni", {[EXTENDED_1] = 1 << 4}},
                {"avx512",
                 "+avx512f,+avx512dq,+avx512bw,+avx512vl,+evex512",
                 {[EXTENDED_B] = 1 << 16 | 1 << 17 | 1 << 30 | 1U << 31, [SAVED] = 0xe6}},
                {"avx512vnni", "+avx512vnni", {[EXTENDED_C] = 1 << 11}},
                {"avx512bf16", "+avx512bf16", {[EXTENDED_1] = 1 << 5}}};

void llvm_keep_to_tested_features(IrWriter *t) {
  StringList names = {0};
  int count = *t->target->features != '\0';
  for (const char *at = t->target->features; *at; at++)
    count += *at == ' ';
  for (int i = 0; i < COUNT_OF(features); i++)
    if (target_has(t->target, features[i].name))
      PUSH(t->arena, names, features[i].for_llvm);
  if (t->target->arch != FT_ARCH_X86_64 || names.count != count)
    fail(arena_context(t->arena), FT_UNSUPPORTED,
         "a kernel cannot test for the CPU '%s' when it runs; give it an object of its own",
         t->target->cpu);
  for (LLVMValueRef f = LLVMGetFirstFunction(t->module); f; f = LLVMGetNextFunction(f)) {
    if (LLVMIsDeclaration(f))
      continue;
    LLVMAddTargetDependentFunctionAttr(f, "tune-cpu", t->cpu);
    LLVMAddTargetDependentFunctionAttr(f, "target-cpu", "x86-64");
    LLVMAddTargetDependentFunctionAttr(f, "target-features", join(t->arena, names, ","));
  }
}

// The instruction's results, from EAX on.
static LLVMValueRef ask(IrWriter *t, const char *instruction, const char *constraints, int eax,
                        int ecx) {
  LLVMTypeRef word = llvm_scalar(t, FT_U32), words[] = {word, word, word, word};
  int count = strcmp(instruction, "cpuid") ? 2 : 4;
  LLVMTypeRef type =
      LLVMFunctionType(LLVMStructTypeInContext(t->context, words, count, false), words, 2, false);
  LLVMValueRef code =
      LLVMGetInlineAsm(type, instruction, strlen(instruction), constraints, strlen(constraints),
                       true, false, LLVMInlineAsmDialectATT, false);
  return LLVMBuildCall2(t->builder, type, code,
                        VALUES(llvm_int(t, FT_U32, eax), llvm_int(t, FT_U32, ecx)), "");
}

static LLVMValueRef cpuid(IrWriter *t, int leaf, int subleaf, int result) {
  LLVMValueRef all = ask(t, "cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}", leaf, subleaf);
  return LLVMBuildExtractValue(t->builder, all, result, "");
}

static LLVMValueRef has_bits(IrWriter *t, LLVMValueRef word, uint32_t bits) {
  LLVMValueRef mask = llvm_int(t, FT_U32, bits);
  return LLVMBuildICmp(t->builder, LLVMIntEQ, LLVMBuildAnd(t->builder, word, mask, ""), mask, "");
}

// `xgetbv` faults unless the operating system allows it.
static LLVMValueRef saved_registers(IrWriter *t, LLVMValueRef basic) {
  LLVMBasicBlockRef from[] = {LLVMGetInsertBlock(t->builder), llvm_new_block(t, "ask")};
  LLVMBasicBlockRef after = llvm_new_block(t, "asked");
  LLVMBuildCondBr(t->builder, has_bits(t, basic, HAS_XGETBV), from[1], after);
  llvm_enter_block(t, from[1]);
  LLVMValueRef saved =
      LLVMBuildExtractValue(t->builder, ask(t, "xgetbv", "={ax},={dx},{ax},{cx}", 0, 0), 0, "");
  LLVMBuildBr(t->builder, after);
  llvm_enter_block(t, after);
  LLVMValueRef result = LLVMBuildPhi(t->builder, llvm_scalar(t, FT_U32), "saved");
  LLVMAddIncoming(result, (LLVMValueRef[]){llvm_int(t, FT_U32, 0), saved}, from, 2);
  return result;
}

// A leaf past the CPU's last gives the data of another.
static void read_cpu(IrWriter *t, LLVMValueRef words[WORD_COUNT]) {
  enum { EAX, EBX, ECX };
  LLVMValueRef has_leaf_7 =
      LLVMBuildICmp(t->builder, LLVMIntUGE, cpuid(t, 0, 0, EAX), llvm_int(t, FT_U32, 7), "");
  words[BASIC] = cpuid(t, 1, 0, ECX);
  words[EXTENDED_B] = cpuid(t, 7, 0, EBX);
  words[EXTENDED_C] = cpuid(t, 7, 0, ECX);
  words[EXTENDED_1] = cpuid(t, 7, 1, EAX);
  for (int i = EXTENDED_B; i <= EXTENDED_1; i++)
    words[i] = LLVMBuildSelect(t->builder, has_leaf_7, words[i], llvm_int(t, FT_U32, 0), "");
  words[SAVED] = saved_registers(t, words[BASIC]);
}

static LLVMValueRef can_run(IrWriter *t, Target *target, LLVMValueRef words[WORD_COUNT]) {
  LLVMValueRef result = llvm_int(t, FT_BOOL, 1);
  for (int k = 0; k < WORD_COUNT; k++) {
    uint32_t bits = 0;
    for (int i = 0; i < COUNT_OF(features); i++)
      bits |= target_has(target, features[i].name) ? features[i].bits[k] : 0;
    if (bits)
      result = LLVMBuildAnd(t->builder, result, has_bits(t, words[k], bits), "");
  }
  return result;
}

static LLVMValueRef define_refusal(IrWriter *t, const char *name) {
  LLVMValueRef refusal =
      llvm_begin_function(t, format(t->arena, "%s.none", name), llvm_scalar(t, FT_VOID), NULL, 0);
  const char *message = format(t->arena, "%s: this CPU can run none of its versions", name);
  llvm_abort_with(t, LLVMBuildGlobalStringPtr(t->builder, message, ""));
  return refusal;
}

LLVMValueRef llvm_define_dispatch(IrWriter *t, const char *name, CpuVersionList versions) {
  LLVMValueRef chosen = define_refusal(t, name), words[WORD_COUNT];
  LLVMValueRef resolver = llvm_begin_function(t, format(t->arena, "%s.choose", name),
                                              llvm_scalar(t, FT_POINTER), NULL, 0);
  read_cpu(t, words);
  EACH (version, versions)
    chosen =
        LLVMBuildSelect(t->builder, can_run(t, version.target, words), version.entry, chosen, "");
  LLVMBuildRet(t->builder, chosen);
  return LLVMAddGlobalIFunc(t->module, name, strlen(name),
                            LLVMGlobalGetValueType(versions.at[0].entry), 0, resolver);
}

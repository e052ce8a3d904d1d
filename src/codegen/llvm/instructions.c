// An instruction's LLVM is the body of a function on vectors, or the name of an intrinsic that
// takes those. It is parsed, linked into the module, and always inlined.
#include "codegen/llvm/instructions.h"
#include "ast/instruction.h"
#include "codegen/llvm/probe.h"
#include "support/text.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

static const char *type_text(IrWriter *t, LowType type) {
  char *printed = LLVMPrintTypeToString(llvm_type(t, type));
  const char *text = arena_string(t->arena, printed);
  LLVMDisposeMessage(printed);
  return text;
}

static const char *definition(IrWriter *t, Intrinsic *intrinsic, const char *name) {
  Arena *a = t->arena;
  Instruction *in = intrinsic->instruction;
  StringList list = {0};
  EACH (param, intrinsic->portable->params)
    PUSH(a, list, format(a, "%s %%%s", type_text(t, param->type), param->name));
  const char *params = join(a, list, ", "), *body = in->facts.llvm;
  const char *result = type_text(t, (LowType){in->result.var->type, in->result.lanes});
  if (!strpbrk(body, " \n"))
    body = format(a, "%%0 = call %s @%s(%s)\nret %s %%0", result, body, params, result);
  return format(a, "define %s @%s(%s) alwaysinline nounwind { start:\n%s\n}\n", result, name,
                params, body);
}

static _Noreturn void refuse_text(IrWriter *t, Instruction *in, char *message) {
  const char *reason = arena_substring(t->arena, message, strcspn(message, "\n"));
  const char *after_place = strstr(reason, "error: ");
  LLVMDisposeMessage(message);
  fail_at(arena_context(t->arena), FT_INVALID, in->meaning->root->tag->place,
          "the LLVM of the instruction `%s` is not valid: %s", in->facts.name,
          after_place ? after_place + strlen("error: ") : reason);
}

// LLVM takes a name that begins with "llvm." and that it does not know for an outside function.
static char *find_fault(LLVMModuleRef module) {
  char *message = NULL;
  if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
    return message;
  LLVMDisposeMessage(message);
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    if (LLVMIsDeclaration(f) && !LLVMGetIntrinsicID(f))
      return LLVMCreateMessage("it calls a function that is not one of LLVM's intrinsics");
  return NULL;
}

static void define_instruction(IrWriter *t, Intrinsic *intrinsic) {
  const char *name = format(t->arena, "ft.instruction.%s", intrinsic->instruction->facts.name);
  const char *text = definition(t, intrinsic, name);
  LLVMModuleRef module;
  char *message;
  if (LLVMParseIRInContext(t->context,
                           LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), ""),
                           &module, &message))
    refuse_text(t, intrinsic->instruction, message);
  if ((message = find_fault(module))) {
    LLVMDisposeModule(module);
    refuse_text(t, intrinsic->instruction, message);
  }
  LLVMSetTarget(module, LLVMGetTarget(t->module));
  LLVMSetDataLayout(module, LLVMGetDataLayoutStr(t->module));
  if (LLVMLinkModules2(t->module, module))
    refuse_text(t, intrinsic->instruction, LLVMCreateMessage("it cannot be linked"));
  LLVMValueRef f = LLVMGetNamedFunction(t->module, name);
  LLVMSetLinkage(f, LLVMInternalLinkage);
  LLVMAddTargetDependentFunctionAttr(f, "target-cpu", t->cpu);
  if (*t->features)
    LLVMAddTargetDependentFunctionAttr(f, "target-features", t->features);
  map_put(t->arena, &t->values, intrinsic, f);
}

LLVMValueRef llvm_instruction(IrWriter *t, Intrinsic *intrinsic) {
  if (!map_get(&t->values, intrinsic)) {
    LLVMBool discards = LLVMContextShouldDiscardValueNames(t->context);
    LLVMContextSetDiscardValueNames(t->context, false); // the parser needs them
    define_instruction(t, intrinsic);
    LLVMContextSetDiscardValueNames(t->context, discards);
  }
  return map_get(&t->values, intrinsic);
}

void llvm_check_instructions(IrWriter *t, LLVMTargetMachineRef machine) {
  EACH (intrinsic, t->lowered->intrinsics) {
    Instruction *in = intrinsic->instruction;
    LLVMValueRef f = map_get(&t->values, intrinsic);
    bool is_declared = CONTAINS(t->lowered->source->instructions, in);
    const char *reason = f && is_declared ? llvm_probe(t, machine, f) : NULL;
    if (reason)
      fail_at(arena_context(t->arena), FT_UNSUPPORTED, in->meaning->root->tag->place,
              "LLVM cannot compile the instruction `%s` for the CPU %s: %s\n"
              "note: it probably needs a feature that the CPU lacks; its declaration names \"%s\"",
              in->facts.name, t->cpu, reason, in->facts.features);
  }
}

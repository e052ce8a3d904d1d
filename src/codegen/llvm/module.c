// One module's way through LLVM: translated, verified, optimized and emitted.
//
// LLVM prints or exits when it meets an unknown CPU, a bad pipeline, broken IR or an error without
// a handler. So CPUs come from our table, pipelines are constants, every module is verified first,
// diagnostics are caught, and users' instructions are tried out in another process.
#include "codegen/llvm/deferred.h"
#include "codegen/llvm/device/ptx.h"
#include "codegen/llvm/instructions.h"
#include "codegen/llvm/llvm.h"
#include "support/context.h"
#include "support/startup.h"
#include "support/text.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

// Lowering has vectorized, unrolled and hoisted; LLVM tidies up and selects instructions.
static const char short_pipeline[] =
    "always-inline,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "aggressive-instcombine,simplifycfg,loop-mssa(licm),early-cse,adce)";

static const char *const pipelines[] = {[FT_EFFORT_NORMAL] = short_pipeline,
                                        [FT_EFFORT_LOW] = "function(sroa)",
                                        [FT_EFFORT_BASELINE] = "default<O3>"};

static const LLVMCodeGenOptLevel levels[] = {[FT_EFFORT_NORMAL] = LLVMCodeGenLevelDefault,
                                             [FT_EFFORT_LOW] = LLVMCodeGenLevelNone,
                                             [FT_EFFORT_BASELINE] = LLVMCodeGenLevelAggressive};

// Every target is listed now, so that libclang never adds to the list while a thread reads it.
static void register_targets(void) {
  startup_lock();
  LLVMInitializeAllTargetInfos();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  startup_unlock();
}

void llvm_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_targets);
}

void llvm_check(ft_context *ctx, LLVMErrorRef error, const char *doing) {
  if (!error)
    return;
  char reason[1024], *message = LLVMGetErrorMessage(error);
  snprintf(reason, sizeof reason, "%s", message);
  LLVMDisposeErrorMessage(message);
  fail(ctx, FT_INTERNAL, "LLVM could not %s: %s", doing, reason);
}

static void dispose_message(void *message) {
  LLVMDisposeMessage(message);
}

// A string of LLVM's, freed with the arena.
static const char *adopt_message(Arena *a, char *message) {
  arena_defer(a, dispose_message, message);
  return message;
}

// ---- Target machines, which a context keeps because they are slow to make ----

typedef struct {
  Target *target;
  ft_effort effort;
  bool for_jit;
  LLVMTargetMachineRef handle;
  const char *cpu, *features;
} Generator;

typedef struct {
  Arena *arena;
  const char *host_cpu, *host_features;
  const char *host_lacks; // those of its features that start with a minus
  LIST(Generator) machines;
} Machines;

static void *new_machines(Arena *a) {
  llvm_start();
  Machines *all = MAKE(a, Machines, a);
  all->host_cpu = adopt_message(a, LLVMGetHostCPUName());
  all->host_features = adopt_message(a, LLVMGetHostCPUFeatures());
  StringList lacking = {0};
  for (const char *at = all->host_features; *at; at += strspn(at, ",")) {
    size_t length = strcspn(at, ",");
    if (*at == '-')
      PUSH(a, lacking, arena_substring(a, at, length));
    at += length;
  }
  all->host_lacks = join(a, lacking, ",");
  return all;
}

// A named CPU may have extensions that our table does not list. Code that is to run here must do
// without those that this machine lacks.
static Generator describe_machine(Machines *all, LlvmOptions options) {
  Generator m = {options.target, options.effort, options.for_jit};
  bool is_native = target_is_native(options.target);
  m.cpu = is_native ? all->host_cpu : options.target->cpu;
  m.features = is_native ? all->host_features : options.for_jit ? all->host_lacks : "";
  if (!options.target->arch) // a GPU, whose features are as LLVM spells them
    m.features = options.target->features;
  return m;
}

static void dispose_machine(void *machine) {
  LLVMDisposeTargetMachine(machine);
}

static Generator machine_for(Arena *a, LlvmOptions options) {
  ft_context *ctx = arena_context(a);
  Machines *all = context_state(ctx, new_machines);
  EACH (m, all->machines)
    if (m.target == options.target && m.effort == options.effort && m.for_jit == options.for_jit)
      return m;
  Generator m = describe_machine(all, options);
  LLVMTargetRef backend;
  char *message;
  if (LLVMGetTargetFromTriple(m.target->triple, &backend, &message))
    fail(ctx, FT_UNSUPPORTED, "LLVM has no back end for %s: %s", m.target->triple,
         adopt_message(a, message));
  m.handle = LLVMCreateTargetMachine(backend, m.target->triple, m.cpu, m.features, levels[m.effort],
                                     LLVMRelocPIC, LLVMCodeModelSmall);
  arena_defer(all->arena, dispose_machine, m.handle);
  PUSH(all->arena, all->machines, m);
  return m;
}

const char *llvm_cpu_name(ft_context *ctx, Target *target) {
  return describe_machine(context_state(ctx, new_machines), (LlvmOptions){.target = target}).cpu;
}

const char *llvm_describe(Arena *a, Target *target) {
  Generator m = describe_machine(context_state(arena_context(a), new_machines),
                                 (LlvmOptions){.target = target, .for_jit = true});
  unsigned major, minor, patch;
  LLVMGetVersion(&major, &minor, &patch);
  return format(a, "LLVM %u.%u.%u %s %s %s", major, minor, patch, target->triple, m.cpu,
                m.features);
}

// ---- Modules ----

typedef struct {
  IrWriter translator;
  LlvmOptions options;
  Generator machine;
  char diagnostic[512]; // the first error that LLVM reported
} Module;

static void note_diagnostic(LLVMDiagnosticInfoRef info, void *data) {
  Module *m = data;
  if (LLVMGetDiagInfoSeverity(info) != LLVMDSError || m->diagnostic[0])
    return;
  char *text = LLVMGetDiagInfoDescription(info);
  snprintf(m->diagnostic, sizeof m->diagnostic, "%s", text);
  LLVMDisposeMessage(text);
}

static void dispose_module(void *data) {
  IrWriter *t = data;
  LLVMDisposeBuilder(t->builder);
  LLVMDisposeBuilder(t->slots);
  LLVMDisposeModule(t->module);
  LLVMContextDispose(t->context);
}

static Module *module_new(Arena *a, const char *name, LlvmOptions options) {
  Module *m = MAKE(a, Module, .options = options, .machine = machine_for(a, options));
  LLVMContextRef context = LLVMContextCreate();
  IrWriter *t = &m->translator;
  *t = (IrWriter){.arena = a,
                  .context = context,
                  .module = LLVMModuleCreateWithNameInContext(name, context),
                  .builder = LLVMCreateBuilderInContext(context),
                  .slots = LLVMCreateBuilderInContext(context),
                  .target = options.target,
                  .cpu = m->machine.cpu,
                  .features = m->machine.features,
                  .kernel_name = name,
                  .is_baseline = options.effort == FT_EFFORT_BASELINE,
                  .is_low_effort = options.effort == FT_EFFORT_LOW,
                  .for_jit = options.for_jit,
                  .has_lines = options.line_tables};
  arena_defer(a, dispose_module, t);
  LLVMContextSetDiagnosticHandler(context, note_diagnostic, m);
  LLVMContextSetDiscardValueNames(context, options.format == LLVM_OBJECT && !options.print_ir);
  if (options.for_jit) // its symbol would look like an undefined one
    LLVMSetSourceFileName(t->module, "", 0);
  LLVMSetTarget(t->module, options.target->triple);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(m->machine.handle);
  LLVMSetModuleDataLayout(t->module, layout);
  LLVMDisposeTargetData(layout);
  return m;
}

static void verify(IrWriter *t) {
  char *message = NULL;
  bool is_broken = LLVMVerifyModule(t->module, LLVMReturnStatusAction, &message);
  adopt_message(t->arena, message);
  if (is_broken)
    fail(arena_context(t->arena), FT_INTERNAL, "the IR made for '%s' is not valid: %s",
         t->kernel_name, message);
}

static void run_pipeline(Module *m, const char *pipeline) {
  LLVMPassBuilderOptionsRef tuning = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(tuning, true);
  LLVMPassBuilderOptionsSetLoopInterleaving(tuning, true);
  LLVMPassBuilderOptionsSetSLPVectorization(tuning, true);
  LLVMErrorRef error = LLVMRunPasses(m->translator.module, pipeline, m->machine.handle, tuning);
  LLVMDisposePassBuilderOptions(tuning);
  llvm_check(arena_context(m->translator.arena), error, "optimize the kernel");
}

static void optimize(Module *m) {
  IrWriter *t = &m->translator;
  run_pipeline(m, pipelines[m->options.effort]);
  llvm_cut_long_blocks(t);
  if (t->has_plain_loops && !t->is_baseline) {
    llvm_hide_scheduled(t, true);
    run_pipeline(m, llvm_plain_pipeline);
    llvm_hide_scheduled(t, false);
  }
  if (m->options.effort == FT_EFFORT_LOW)
    for (LLVMValueRef f = LLVMGetFirstFunction(t->module); f; f = LLVMGetNextFunction(f))
      llvm_prepare_quick_code(t, f);
  // From here on `optnone` only selects the quick code generator. It pays where someone waits.
  if (!t->for_jit || t->is_baseline)
    return;
  EACH (name, t->quick) {
    LLVMValueRef f = LLVMGetNamedFunction(t->module, name);
    if (!f)
      continue;
    llvm_prepare_quick_code(t, f);
    LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, llvm_attribute(t, "noinline", 0));
    LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, llvm_attribute(t, "optnone", 0));
  }
}

static void dispose_buffer(void *buffer) {
  LLVMDisposeMemoryBuffer(buffer);
}

static Bytes emit_code(Module *m, Arena *out) {
  IrWriter *t = &m->translator;
  ft_context *ctx = arena_context(out);
  LLVMCodeGenFileType type = m->options.format == LLVM_OBJECT ? LLVMObjectFile : LLVMAssemblyFile;
  LLVMMemoryBufferRef buffer;
  char *message;
  if (LLVMTargetMachineEmitToMemoryBuffer(m->machine.handle, t->module, type, &message, &buffer))
    fail(ctx, FT_INTERNAL, "LLVM could not emit code: %s", adopt_message(t->arena, message));
  arena_defer(t->arena, dispose_buffer, buffer);
  if (m->diagnostic[0])
    fail(ctx, FT_INTERNAL, "LLVM could not compile '%s': %s", t->kernel_name, m->diagnostic);
  size_t size = LLVMGetBufferSize(buffer);
  return (Bytes){arena_substring(out, LLVMGetBufferStart(buffer), size), size};
}

static Bytes bitcode_of(IrWriter *t, Arena *out) {
  LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(t->module);
  arena_defer(out, dispose_buffer, buffer);
  return (Bytes){LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

LLVMModuleRef llvm_read_bitcode(IrWriter *t, Bytes bitcode) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.at, bitcode.size, "");
  arena_defer(t->arena, dispose_buffer, buffer);
  LLVMModuleRef read;
  if (LLVMParseBitcodeInContext2(t->context, buffer, &read))
    fail(arena_context(t->arena), FT_INTERNAL, "LLVM could not read its own bitcode");
  return read;
}

static Bytes module_output(Module *m, Arena *out) {
  IrWriter *t = &m->translator;
  if (m->options.format == LLVM_BITCODE)
    return bitcode_of(t, out);
  // An object that is not marked for CET turns that off for the whole program.
  if (!t->for_jit && t->target->arch == FT_ARCH_X86_64) {
    llvm_add_flag(t, "cf-protection-branch", 1);
    llvm_add_flag(t, "cf-protection-return", 1);
  }
  if (!m->options.print_ir && m->options.format != LLVM_IR)
    return emit_code(m, out);
  const char *ir = adopt_message(t->arena, LLVMPrintModuleToString(t->module));
  if (m->options.print_ir)
    print_verbose(arena_context(out), ir);
  return m->options.format == LLVM_IR ? (Bytes){arena_string(out, ir), strlen(ir)}
                                      : emit_code(m, out);
}

static Bytes module_finish(Module *m, Arena *out) {
  IrWriter *t = &m->translator;
  llvm_define_team_size(t);
  llvm_write_lines(t);
  if (m->options.is_one_version)
    llvm_keep_to_tested_features(t);
  verify(t);
  if (t->lowered)
    llvm_check_instructions(t, m->machine.handle);
  optimize(m);
  return module_output(m, out);
}

static Module *module_for(Arena *a, const Lowered *lowered, LlvmOptions options) {
  Module *m = module_new(a, lowered->source->name, options);
  m->translator.lowered = lowered;
  m->translator.types_are_apart = keeps_types_apart(lowered->source);
  return m;
}

// The fallback if it has plain loops, or else null. It is the last of the cold functions, and the
// others are its parts.
static LowFunc *fallback_to_defer(const Lowered *lowered) {
  LowFunc *last = NULL;
  bool gains = false;
  EACH (f, lowered->funcs) {
    last = f->is_cold ? f : last;
    gains |= f->is_cold && has_plain_loop(f->body);
  }
  return gains ? last : NULL;
}

static Bytes fallback_bitcode(Arena *a, const Lowered *lowered, LlvmOptions options) {
  IrWriter *t = &module_for(a, lowered, options)->translator;
  LLVMValueRef function = NULL;
  EACH (f, lowered->funcs)
    if (f->is_cold)
      function = llvm_define(t, f);
  LLVMSetValueName2(function, JIT_BITCODE, strlen(JIT_BITCODE));
  LLVMSetLinkage(function, LLVMExternalLinkage);
  llvm_write_lines(t);
  return bitcode_of(t, a);
}

Bytes llvm_compile_bitcode(Arena *a, Bytes bitcode) {
  SCRATCH(scratch, arena_context(a));
  LlvmOptions options = {target_host(arena_context(a)), .for_jit = true};
  Module *m = module_new(scratch, JIT_BITCODE, options);
  LLVMModuleRef read = llvm_read_bitcode(&m->translator, bitcode);
  LLVMDisposeModule(m->translator.module);
  m->translator.module = read;
  m->translator.has_plain_loops = true;
  return module_finish(m, a);
}

Bytes llvm_compile(Arena *a, const Lowered *lowered, LlvmOptions options) {
  SCRATCH(scratch, arena_context(a));
  Module *m = module_for(scratch, lowered, options);
  if (options.for_jit && options.effort == FT_EFFORT_NORMAL)
    m->translator.deferred = fallback_to_defer(lowered);
  if (m->translator.deferred)
    m->translator.bitcode = fallback_bitcode(scratch, lowered, options);
  EACH (f, lowered->funcs)
    llvm_define(&m->translator, f);
  llvm_define_entries(&m->translator, lowered);
  if (lowered->device && !options.for_jit)
    llvm_link_gpu_host(&m->translator);
  return module_finish(m, a);
}

Bytes llvm_compile_with(Arena *a, const Lowered *lowered, LlvmOptions options,
                        void (*define)(IrWriter *t), const char *pipeline) {
  SCRATCH(scratch, arena_context(a));
  Module *m = module_for(scratch, lowered, options);
  define(&m->translator);
  verify(&m->translator);
  run_pipeline(m, pipeline);
  return module_output(m, a);
}

Bytes llvm_compile_file(Arena *a, FileKernelList kernels, LlvmOptions options) {
  FileKernel first = kernels.at[0];
  const Lowered *lowered = first.versions.at[0].lowered;
  options.target = first.versions.at[0].target;
  options.effort = first.effort;
  options.line_tables = first.line_tables;
  if (kernels.count == 1 && first.versions.count == 1)
    return llvm_compile(a, lowered, options);
  SCRATCH(scratch, arena_context(a));
  // Each kernel's functions name their own CPU. What is added to them must run on any.
  options.target = target_named(arena_context(a), options.target->triple, "generic");
  Module *m = module_new(scratch, lowered->source->name, options);
  llvm_link_kernels(&m->translator, kernels, options);
  verify(&m->translator);
  return module_output(m, a);
}

Bytes llvm_compile_forwarder(Arena *a, Func *f, Target *target) {
  SCRATCH(scratch, arena_context(a));
  Module *m = module_new(scratch, f->name, (LlvmOptions){.target = target, .for_jit = true});
  llvm_define_forwarder(&m->translator, f);
  return module_finish(m, a);
}

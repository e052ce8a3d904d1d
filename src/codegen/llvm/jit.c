// A context has one JIT. Each loaded object gets a library of its own in it, so objects may share
// names, and one name may mean different outside functions to different kernels. The C API cannot
// remove a library; a resource tracker empties it, and it waits for the next object.
#include "codegen/llvm/jit.h"
#include "codegen/llvm/deferred.h"
#include "codegen/llvm/llvm.h"
#include "codegen/vector_math.h"
#include "support/context.h"
#include "support/openmp.h"
#include "support/text.h"

#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Object.h>
#include <llvm-c/OrcEE.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Library {
  struct Jit *jit;
  LLVMOrcJITDylibRef dylib;
  LLVMOrcResourceTrackerRef tracker; // while it is in use
  struct Library *next_idle;
} Library;

typedef struct Jit {
  Arena *arena;
  LLVMOrcLLJITRef handle;
  LLVMOrcExecutionSessionRef session;
  Library *idle;
  int library_count;
  char complaint[512]; // the latest error that no call was there to return
} Jit;

static void note_complaint(void *data, LLVMErrorRef error) {
  Jit *jit = data;
  char *message = LLVMGetErrorMessage(error);
  snprintf(jit->complaint, sizeof jit->complaint, "%s", message);
  LLVMDisposeErrorMessage(message);
}

static void dispose_jit(void *handle) {
  LLVMConsumeError(LLVMOrcDisposeLLJIT(handle));
}

// Tells gdb of each object. It also writes a file for `perf inject --jit`, if that has been given a
// folder for it.
static LLVMOrcObjectLayerRef new_watched_layer(void *data, LLVMOrcExecutionSessionRef session,
                                               const char *triple) {
  (void)data, (void)triple;
  LLVMOrcObjectLayerRef layer =
      LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session);
  LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer,
                                                          LLVMCreateGDBRegistrationListener());
  LLVMJITEventListenerRef perf = getenv("JITDUMPDIR") ? LLVMCreatePerfJITEventListener() : NULL;
  if (perf)
    LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer, perf);
  return layer;
}

static Jit *start_jit(Arena *a, bool is_watched) {
  llvm_start();
  Jit *jit = MAKE(a, Jit, a);
  LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  if (is_watched)
    LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, new_watched_layer, NULL);
  llvm_check(arena_context(a), LLVMOrcCreateLLJIT(&jit->handle, builder), "start its JIT");
  arena_defer(a, dispose_jit, jit->handle);
  jit->session = LLVMOrcLLJITGetExecutionSession(jit->handle);
  LLVMOrcExecutionSessionSetErrorReporter(jit->session, note_complaint, jit);
  return jit;
}

static void *new_jit(Arena *a) {
  return start_jit(a, false);
}

static void *new_watched_jit(Arena *a) {
  return start_jit(a, true);
}

static void return_library(void *data) {
  Library *library = data;
  LLVMConsumeError(LLVMOrcResourceTrackerRemove(library->tracker));
  LLVMOrcReleaseResourceTracker(library->tracker);
  LLVMConsumeError(LLVMOrcJITDylibClear(library->dylib));
  library->next_idle = library->jit->idle;
  library->jit->idle = library;
}

// Objects with line tables have a JIT of their own, which debuggers hear from.
static Library *borrow_library(Arena *a, Bytes object) {
  static const char section[] = ".debug_line";
  bool has_lines = memmem(object.at, object.size, section, sizeof section);
  Jit *jit = context_state(arena_context(a), has_lines ? new_watched_jit : new_jit);
  Library *library = jit->idle;
  if (library) {
    jit->idle = library->next_idle;
  } else {
    library = MAKE(jit->arena, Library, jit);
    const char *name = format(a, "kernel %d", ++jit->library_count);
    library->dylib = LLVMOrcExecutionSessionCreateBareJITDylib(jit->session, name);
  }
  library->tracker = LLVMOrcJITDylibCreateResourceTracker(library->dylib);
  arena_defer(a, return_library, library);
  return library;
}

typedef struct {
  LLVMMemoryBufferRef buffer;
  LLVMBinaryRef binary;
  LLVMSymbolIteratorRef symbol;
  LLVMSectionIteratorRef section;
} ObjectReader;

static void close_reader(void *data) {
  ObjectReader *r = data;
  LLVMDisposeSymbolIterator(r->symbol);
  LLVMDisposeSectionIterator(r->section);
  LLVMDisposeBinary(r->binary);
  LLVMDisposeMemoryBuffer(r->buffer);
}

static StringList undefined_symbols(Arena *a, Bytes object) {
  ObjectReader *r = NEW(a, ObjectReader);
  arena_defer(a, close_reader, r);
  r->buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.at, object.size, "kernel");
  char *message = NULL;
  r->binary = LLVMCreateBinary(r->buffer, NULL, &message);
  LLVMDisposeMessage(message);
  if (!r->binary)
    fail(arena_context(a), FT_INVALID, "the kernel's code is not an object file");
  StringList names = {0};
  r->symbol = LLVMObjectFileCopySymbolIterator(r->binary);
  r->section = LLVMObjectFileCopySectionIterator(r->binary);
  for (; !LLVMObjectFileIsSymbolIteratorAtEnd(r->binary, r->symbol);
       LLVMMoveToNextSymbol(r->symbol)) {
    LLVMMoveToContainingSection(r->section, r->symbol);
    const char *name = LLVMGetSymbolName(r->symbol);
    if (LLVMObjectFileIsSectionIteratorAtEnd(r->binary, r->section) && *name &&
        strcmp(name, "_GLOBAL_OFFSET_TABLE_") != 0)
      PUSH(a, names, name);
  }
  return names;
}

static uintptr_t resolve(ft_context *ctx, const char *name, JitSymbolList given) {
  EACH (symbol, given)
    if (strcmp(symbol.name, name) == 0)
      return symbol.address;
  if (strcmp(name, TEAM_SIZE_FUNCTION) == 0)
    return (uintptr_t)openmp_team_size;
  void *address = outside_symbol(ctx, name).address;
  if (!address)
    address = libmvec_symbol(ctx, name);
  if (!address)
    fail(ctx, FT_UNSUPPORTED,
         "the kernel uses '%s', which this process does not export; link its library, or give its "
         "address to ft_register_function or ft_register_global",
         name);
  return (uintptr_t)address;
}

// The list lives in `a`, for code that is compiled later and must not ask the context.
static JitSymbolList resolve_all(Arena *a, StringList names, JitSymbolList given) {
  JitSymbolList *imports = NEW(a, JitSymbolList);
  EACH (name, names) {
    uintptr_t address = !strcmp(name, JIT_OPTIMIZED)  ? (uintptr_t)deferred_code
                        : !strcmp(name, JIT_DEFERRED) ? (uintptr_t)deferred_new(a, imports)
                                                      : resolve(arena_context(a), name, given);
    PUSH(a, *imports, (JitSymbol){arena_string(a, name), address});
  }
  return *imports;
}

static void define_imports(Arena *a, Library *library, JitSymbolList imports) {
  if (!imports.count)
    return;
  LLVMOrcCSymbolMapPair *pairs = NEW_ARRAY(a, LLVMOrcCSymbolMapPair, imports.count);
  for (int i = 0; i < imports.count; i++)
    pairs[i] = (LLVMOrcCSymbolMapPair){
        LLVMOrcExecutionSessionIntern(library->jit->session, imports.at[i].name),
        {imports.at[i].address, {LLVMJITSymbolGenericFlagsExported}}};
  LLVMOrcMaterializationUnitRef unit = LLVMOrcAbsoluteSymbols(pairs, imports.count);
  LLVMErrorRef error = LLVMOrcJITDylibDefine(library->dylib, unit);
  if (error)
    LLVMOrcDisposeMaterializationUnit(unit);
  llvm_check(arena_context(a), error, "define the kernel's imports");
}

typedef struct {
  LLVMErrorRef error;
  uintptr_t address;
} Lookup;

static void note_lookup(LLVMErrorRef error, LLVMOrcCSymbolMapPairs found, size_t count,
                        void *data) {
  *(Lookup *)data = (Lookup){error, count ? found[0].Sym.Address : 0};
}

// The JIT has no threads, so the answer has come when the call returns. It takes over the name.
static uintptr_t look_up(ft_context *ctx, Library *library, const char *name) {
  Jit *jit = library->jit;
  LLVMOrcCJITDylibSearchOrderElement order = {library->dylib,
                                              LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
  LLVMOrcCLookupSetElement symbol = {LLVMOrcExecutionSessionIntern(jit->session, name),
                                     LLVMOrcSymbolLookupFlagsRequiredSymbol};
  Lookup lookup = {0};
  jit->complaint[0] = '\0';
  LLVMOrcExecutionSessionLookup(jit->session, LLVMOrcLookupKindStatic, &order, 1, &symbol, 1,
                                note_lookup, &lookup);
  if (!lookup.address && !jit->complaint[0])
    llvm_check(ctx, lookup.error, "link the kernel");
  LLVMConsumeError(lookup.error);
  if (!lookup.address)
    fail(ctx, FT_INTERNAL, "LLVM could not link the kernel: %s", jit->complaint);
  return lookup.address;
}

void jit_load(Arena *a, Bytes object, JitSymbolList given, JitSymbolList wanted) {
  ft_context *ctx = arena_context(a);
  Library *library = borrow_library(a, object);
  SCRATCH(scratch, ctx);
  define_imports(scratch, library, resolve_all(a, undefined_symbols(scratch, object), given));
  LLVMMemoryBufferRef copy =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(object.at, object.size, "kernel");
  llvm_check(ctx, LLVMOrcLLJITAddObjectFileWithRT(library->jit->handle, library->tracker, copy),
             "load the kernel");
  for (int i = 0; i < wanted.count; i++)
    wanted.at[i].address = look_up(ctx, library, wanted.at[i].name);
}

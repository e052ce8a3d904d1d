// Line tables. While a function is translated, each statement leaves a mark where its code begins.
// Afterwards every instruction takes the line of the mark before it, so the code that builds
// instructions need not know of lines.
#include "codegen/llvm/llvm.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  IrWriter *ir;
  LLVMDIBuilderRef builder;
  const char *folder;
  Map files;
} LineWriter;

// The mark is on the instruction before, or on the block if that is empty so far.
void llvm_mark_line(IrWriter *t, const Place *place) {
  if (!t->has_lines || !place || !place->file)
    return;
  LLVMBasicBlockRef block = LLVMGetInsertBlock(t->builder);
  LLVMValueRef last = LLVMGetLastInstruction(block);
  map_put(t->arena, &t->line_marks, last ? (void *)last : (void *)block, place);
}

static LLVMMetadataRef file_for(LineWriter *w, const char *path) {
  if (!map_get_string(&w->files, path))
    map_put_string(
        w->ir->arena, &w->files, path,
        LLVMDIBuilderCreateFile(w->builder, path, strlen(path), w->folder, strlen(w->folder)));
  return map_get_string(&w->files, path);
}

static LLVMMetadataRef location(LineWriter *w, LLVMMetadataRef function, Place home, Place place) {
  LLVMMetadataRef scope =
      strcmp(place.file, home.file) == 0
          ? function
          : LLVMDIBuilderCreateLexicalBlockFile(w->builder, function, file_for(w, place.file), 0);
  return LLVMDIBuilderCreateDebugLocation(w->ir->context, place.line, place.column, scope, NULL);
}

// All of a kernel's functions go by its name, which is the one that its author knows.
static void describe_function(LineWriter *w, LLVMValueRef f, Place home) {
  LLVMMetadataRef file = file_for(w, home.file);
  const char *name = w->ir->kernel_name;
  LLVMMetadataRef function = LLVMDIBuilderCreateFunction(
      w->builder, file, name, strlen(name), "", 0, file, home.line,
      LLVMDIBuilderCreateSubroutineType(w->builder, file, NULL, 0, LLVMDIFlagZero),
      LLVMGetLinkage(f) == LLVMInternalLinkage, true, home.line, LLVMDIFlagZero, true);
  LLVMSetSubprogram(f, function);
  LLVMMetadataRef now = location(w, function, home, home);
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(f); block;
       block = LLVMGetNextBasicBlock(block)) {
    const Place *mark = map_get(&w->ir->line_marks, block);
    for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i)) {
      now = mark ? location(w, function, home, *mark) : now;
      LLVMInstructionSetDebugLoc(i, now);
      mark = map_get(&w->ir->line_marks, i);
    }
  }
}

static void dispose_builder(void *builder) {
  LLVMDisposeDIBuilder(builder);
}

void llvm_add_flag(IrWriter *t, const char *name, int value) {
  LLVMAddModuleFlag(t->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                    LLVMValueAsMetadata(llvm_int(t, FT_I32, value)));
}

void llvm_write_lines(IrWriter *t) {
  static const char producer[] = "Finetile " FT_VERSION;
  Place home = t->has_lines && t->lowered ? t->lowered->source->root->tag->place : (Place){0};
  if (!home.file)
    return;
  char *folder = getcwd(NULL, 0);
  arena_defer(t->arena, free, folder);
  LineWriter w = {t, LLVMCreateDIBuilder(t->module), folder ? folder : ""};
  arena_defer(t->arena, dispose_builder, w.builder);
  LLVMDIBuilderCreateCompileUnit(w.builder, LLVMDWARFSourceLanguageC11, file_for(&w, home.file),
                                 producer, strlen(producer), true, "", 0, 0, "", 0,
                                 LLVMDWARFEmissionFull, 0, false, false, "", 0, "", 0);
  for (LLVMValueRef f = LLVMGetFirstFunction(t->module); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f))
      describe_function(&w, f, home);
  LLVMDIBuilderFinalize(w.builder);
  llvm_add_flag(t, "Dwarf Version", 4);
  llvm_add_flag(t, "Debug Info Version", (int)LLVMDebugMetadataVersion());
}

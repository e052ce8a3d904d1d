#include "harness/emitted.h"
#include "support/text.h"

#include <dlfcn.h>
#include <ffi.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

static void remove_folder(void *path) {
  nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temporary_folder(Arena *a) {
  const char *parent = getenv("TMPDIR");
  char *path = arena_string(a, format(a, "%s/finetile-XXXXXX", parent ? parent : "/tmp"));
  if (!mkdtemp(path))
    fail(arena_context(a), FT_IO, "cannot make %s", path);
  arena_defer(a, remove_folder, path);
  return path;
}

const char *run_quietly(Arena *a, const char *command) {
  FILE *pipe = popen(format(a, "(%s) 2>&1", command), "r");
  if (!pipe)
    return format(a, "cannot start: %s", command);
  Text output = {a};
  char block[4096];
  for (size_t size; (size = fread(block, 1, sizeof block, pipe)) > 0;)
    text_add_bytes(&output, block, size);
  int status = pclose(pipe);
  return status || output.length ? format(a, "%s\n%s", command, text_string(&output)) : NULL;
}

static void close_library(void *library) {
  dlclose(library);
}

void *emitted_load(Arena *a, ProgramList programs, ft_format kind, const ft_options *options,
                   const char *compiler) {
  static const char *const extensions[] = {
      [FT_EMIT_OBJECT] = "o", [FT_EMIT_C] = "c", [FT_EMIT_LLVM] = "ll", [FT_EMIT_ASSEMBLY] = "s"};
  ft_context *ctx = arena_context(a);
  const char *folder = temporary_folder(a);
  EACH (program, programs) {
    const char *path = format(a, "%s/%s.%s", folder, ft_program_name(program), extensions[kind]);
    if (ft_emit_file(program, kind, options, path) != FT_OK)
      fail_again(ctx);
  }
  const char *compile = kind == FT_EMIT_OBJECT ? "true"
                                               : format(a, "%s -Wall -Wextra -fPIC -c *.%s",
                                                        compiler, extensions[kind]);
  const char *problem = run_quietly(
      a, format(a, "cd '%s' && %s && gcc -shared -Wl,--no-undefined *.o -fopenmp -lm -o kernels.so",
                folder, compile));
  if (problem)
    fail(ctx, FT_MISMATCH, "%s", problem);
  void *library = dlopen(format(a, "%s/kernels.so", folder), RTLD_NOW);
  if (!library)
    fail(ctx, FT_MISMATCH, "%s", dlerror());
  arena_defer(a, close_library, library);
  return library;
}

static ffi_type *ffi_type_of(Type type) {
  ffi_type *types[] = {
      [FT_VOID] = &ffi_type_void,      [FT_BOOL] = &ffi_type_uint8, [FT_I8] = &ffi_type_sint8,
      [FT_I16] = &ffi_type_sint16,     [FT_I32] = &ffi_type_sint32, [FT_I64] = &ffi_type_sint64,
      [FT_U8] = &ffi_type_uint8,       [FT_U16] = &ffi_type_uint16, [FT_U32] = &ffi_type_uint32,
      [FT_U64] = &ffi_type_uint64,     [FT_F32] = &ffi_type_float,  [FT_F64] = &ffi_type_double,
      [FT_POINTER] = &ffi_type_pointer};
  return types[type];
}

void typed_call(Arena *a, void (*function)(void), Trial *trial) {
  Func *f = trial->func;
  ffi_type **types = NEW_ARRAY(a, ffi_type *, f->params.count);
  void **args = NEW_ARRAY(a, void *, f->params.count);
  for (int i = 0; i < f->params.count; i++) {
    Type type = f->params.at[i].var->type;
    types[i] = ffi_type_of(type);
    args[i] = NEW(a, Value);
    value_store(type, args[i], trial->args[i]);
  }
  ffi_cif signature;
  ffi_prep_cif(&signature, FFI_DEFAULT_ABI, f->params.count, ffi_type_of(f->result), types);
  Value result = {0};
  ffi_call(&signature, function, &result, args);
  if (f->result != FT_VOID)
    trial->result = value_load(f->result, &result);
}

void emitted_call(Arena *a, void *library, Trial *trial) {
  void *function = dlsym(library, trial->func->name);
  if (!function)
    fail(arena_context(a), FT_MISMATCH, "the emitted code does not define %s", trial->func->name);
  typed_call(a, (void (*)(void))function, trial);
}

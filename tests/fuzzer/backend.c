// Compiles a scheduled program: by the JIT, or to a file that the system's C compiler links.
#include "ast/walk.h"
#include "fuzzer.h"
#include "support/file.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *value_field(Type type) {
  return type == FT_POINTER ? "p" : type_is_float(type) ? "f" : type_is_unsigned(type) ? "u" : "i";
}

// C for a function that takes the kernel's arguments as an array of ft_value.
static const char *caller_text(Arena *a, Func *f) {
  StringList types = {0}, args = {0};
  for (int i = 0; i < f->params.count; i++) {
    Type type = f->params.at[i].var->type;
    PUSH(a, types, type == FT_POINTER ? "void *" : ft_type_name(type));
    PUSH(a, args, format(a, "args[%d].%s", i, value_field(type)));
  }
  return format(a,
                "#include <stdbool.h>\n#include <stdint.h>\n"
                "typedef union { int64_t i; uint64_t u; double f; void *p; } Value;\n"
                "%s %s(%s);\n"
                "void fuzzer_call(const Value *args, Value *result) { %s%s(%s); }\n",
                ft_type_name(f->result), f->name, join(a, types, ", "),
                f->result ? format(a, "result->%s = ", value_field(f->result)) : "", f->name,
                join(a, args, ", "));
}

static bool runs(const char *const *command) {
  pid_t child;
  int status;
  return posix_spawnp(&child, command[0], NULL, NULL, (char *const *)command, environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

static void unload(void *library) {
  dlclose(library);
}

static Compiled link_emitted(Arena *a, Record *record, ft_program *program,
                             const ft_options *options) {
  ft_context *ctx = arena_context(a);
  bool is_c = record->subject.backend == BACKEND_C;
  ft_output *output = ft_emit(program, is_c ? FT_EMIT_C : FT_EMIT_OBJECT, options);
  if (!output)
    return (Compiled){0};
  const char *temporary = getenv("TMPDIR");
  char *folder = arena_string(a, format(a, "%s/fuzzer-XXXXXX", temporary ? temporary : "/tmp"));
  if (!mkdtemp(folder))
    convict(record, FAULT_INTERNAL, "cannot make the folder %s", folder);
  const char *kernel = format(a, "%s/kernel.%s", folder, is_c ? "c" : "o");
  const char *caller = format(a, "%s/caller.c", folder), *text = caller_text(a, program->func);
  const char *library = format(a, "%s/kernel.so", folder);
  file_write(ctx, kernel, output->data, output->size);
  file_write(ctx, caller, text, strlen(text));
  ft_output_free(output);
  bool is_linked = runs((const char *[]){"cc", "-O1", "-shared", "-fPIC", "-Wl,-Bsymbolic", kernel,
                                         caller, "-o", library, "-fopenmp", "-lm", NULL});
  void *handle = is_linked ? dlopen(library, RTLD_NOW) : NULL;
  unlink(kernel);
  unlink(caller);
  unlink(library);
  rmdir(folder);
  if (!handle)
    convict(record, FAULT_INTERNAL, "the emitted file does not %s",
            is_linked ? dlerror() : "build");
  arena_defer(a, unload, handle);
  Compiled compiled = {0};
  *(void **)&compiled.call = dlsym(handle, "fuzzer_call");
  return compiled;
}

static void free_kernel(void *kernel) {
  ft_kernel_free(kernel);
}

Compiled compile_subject(Arena *a, Record *record, ft_program *program) {
  const Subject *subject = &record->subject;
  ft_options options = {.fp = subject->fp, .poison = true, .effort = subject->effort};
  Compiled compiled = {0};
  if (subject->backend == BACKEND_JIT)
    compiled.kernel = ft_compile(program, &options);
  else if (stmts_contain_kind(program->func->root->body, FT_STMT_MATMUL))
    return compiled; // it would need a BLAS to link with
  else
    compiled = link_emitted(a, record, program, &options);
  if (compiled.kernel)
    arena_defer(a, free_kernel, compiled.kernel);
  // Several unrolls together may pass the stated limit on the size of code.
  ft_context *ctx = arena_context(a);
  if (!compiled.kernel && !compiled.call && ft_error_status(ctx) != FT_LIMIT)
    convict(record, FAULT_INTERNAL, "%s", ft_error_message(ctx));
  return compiled;
}

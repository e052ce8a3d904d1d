#include "driven.h"
#include "harness/emitted.h"
#include "harness/paths.h"
#include "support/file.h"
#include "support/text.h"

#include <dlfcn.h>
#include <ffi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void Function(void);
typedef void Driver(Function *kernel, FILE *out);

static const char headers[] = "#include <complex.h>\n#include <math.h>\n#include <stdint.h>\n"
                              "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

static const char macros[] =
    "#define SHOW(x) do { for (size_t b = 0; b < sizeof(x); b++) "
    "fprintf(out, \"%02x\", ((unsigned char *)&(x))[b]); fputc(' ', out); } while (0)\n"
    "#define FILL(a) for (size_t e = 0; e < sizeof(a) / sizeof *(a); e++) "
    "(a)[e] = (int)((e * e * 7 + e * 5 + sizeof #a) % 23) - 9\n";

static void *load_drivers(Arena *a, const Driven *samples, int count) {
  Text text = {a};
  text_printf(&text, "%s%s", headers, macros);
  for (const Driven *s = samples; s < samples + count; s++)
    text_printf(&text, "%s\nvoid drive_%s(__typeof__(%s) *k, FILE *out) { %s }\n", s->text, s->name,
                s->name, s->driver);
  const char *stem = format(a, "%s/drivers", temporary_folder(a));
  file_write(arena_context(a), format(a, "%s.c", stem), text.at, text.length);
  const char *problem = run_quietly(
      a, format(a, "gcc -w -Wno-psabi -O0 -ffp-contract=off -shared -fPIC '%s.c' -o '%s.so' -lm",
                stem, stem));
  cr_assert(!problem, "%s", problem);
  void *library = dlopen(format(a, "%s.so", stem), RTLD_NOW | RTLD_GLOBAL);
  cr_assert(library, "%s", dlerror());
  return library;
}

static Function *function_in(void *library, const char *name) {
  Function *function;
  memcpy(&function, &(void *){dlsym(library, name)}, sizeof function);
  cr_assert(function, "%s", dlerror());
  return function;
}

static const char *output_of(Arena *a, Driver *driver, Function *kernel) {
  char *printed;
  size_t size;
  FILE *out = open_memstream(&printed, &size);
  driver(kernel, out);
  fclose(out);
  const char *copy = arena_string(a, printed);
  free(printed);
  return copy;
}

static void interpret_call(ffi_cif *signature, void *result, void **pointers, void *data) {
  ft_program *program = data;
  Func *f = program->func;
  ft_value args[signature->nargs + 1], value;
  for (unsigned i = 0; i < signature->nargs; i++)
    args[i] = value_load(f->params.at[i].var->type, pointers[i]);
  cr_assert_eq(ft_interpret(program, args, &value), FT_OK, "%s",
               ft_error_message(ft_program_context(program)));
  if (type_is_float(f->result))
    value_store(f->result, result, value);
  else if (f->result)
    memcpy(result, &value, sizeof value);
}

static ffi_type *word_type(Type type) {
  return type == FT_F32 ? &ffi_type_float : type == FT_F64 ? &ffi_type_double : &ffi_type_uint64;
}

static void free_closure(void *closure) {
  ffi_closure_free(closure);
}

// A function that interprets the program; null if that takes structs by value.
static Function *interpreter_for(Arena *a, ft_program *program) {
  Func *f = program->func;
  ffi_type **types = NEW_ARRAY(a, ffi_type *, f->params.count + 1);
  for (int i = 0; i < f->params.count; i++) {
    if (f->params.at[i].by_value)
      return NULL;
    types[i] = word_type(f->params.at[i].var->type);
  }
  ffi_cif *signature = NEW(a, ffi_cif);
  void *code;
  ffi_closure *closure = ffi_closure_alloc(sizeof *closure, &code);
  arena_defer(a, free_closure, closure);
  ffi_prep_cif(signature, FFI_DEFAULT_ABI, f->params.count, word_type(f->result), types);
  ffi_prep_closure_loc(closure, signature, interpret_call, program, code);
  Function *function;
  memcpy(&function, &code, sizeof code);
  return function;
}

typedef struct {
  const Driven *sample;
  Driver *driver;
  const char *text, *expected;
} Subject;

static ft_program *parse(ft_context *ctx, Subject s) {
  ft_program *program = ft_parse(ctx, s.text, &(ft_source_options){.function = s.sample->name});
  cr_assert(program, "%s\n%s", ft_error_message(ctx), s.sample->text);
  return program;
}

static ft_options options_for(Subject s) {
  return (ft_options){.script = s.sample->script ? s.sample->script : "auto_schedule()",
                      .fp = FT_FP_STRICT,
                      .poison = true,
                      .threads = 3};
}

static void expect_same(Arena *a, Subject s, const char *who, Function *kernel) {
  cr_assert(kernel, "%s: %s", s.sample->name, ft_error_message(arena_context(a)));
  const char *actual = output_of(a, s.driver, kernel);
  size_t same = 0;
  while (actual[same] && actual[same] == s.expected[same])
    same++;
  size_t shown = same > 40 ? same - 40 : 0;
  cr_expect(actual[same] == s.expected[same], "%s, by %s, from byte %zu:\n%.100s\nand not\n%.100s",
            s.sample->name, who, shown, actual + shown, s.expected + shown);
}

// Static locals belong to a program, so each way gets its own.
static ft_program *check_in_process(Arena *a, Subject s) {
  ft_context *ctx = arena_context(a);
  ft_program *program = parse(ctx, s);
  const char *text = ft_program_text(program);
  cr_expect(!s.sample->shows || strstr(text, s.sample->shows), "no `%s` in\n%s", s.sample->shows,
            text);
  Function *interpreter = interpreter_for(a, program);
  if (interpreter)
    expect_same(a, s, "the interpreter", interpreter);
  bool has_state = strstr(s.sample->text, "static");
  ft_options plain = {.fp = FT_FP_STRICT, .poison = true}, scheduled = options_for(s);
  expect_same(a, s, "the JIT",
              ft_kernel_entry(ft_compile(has_state ? parse(ctx, s) : program, &plain)));
  ft_kernel *kernel = ft_compile(has_state ? parse(ctx, s) : program, &scheduled);
  expect_same(a, s, "the JIT, scheduled", ft_kernel_entry(kernel));
  return ft_kernel_program(kernel);
}

// The globals and the functions that the kernels use are those of the drivers' library.
static void *load_emitted(Arena *a, ProgramList programs, ft_format kind) {
  const char *folder = temporary_folder(a), *ending = kind == FT_EMIT_C ? "c" : "o";
  EACH (program, programs)
    if (ft_emit_file(program, kind, NULL,
                     format(a, "%s/%s.%s", folder, ft_program_name(program), ending)))
      fail_again(arena_context(a));
  const char *problem = run_quietly(
      a, format(a, "cd '%s' && gcc -O2 -Wall -Wextra -fopenmp -fPIC -shared *.%s -lm -o all.so",
                folder, ending));
  cr_assert(!problem, "%s", problem);
  void *library = dlopen(format(a, "%s/all.so", folder), RTLD_NOW);
  cr_assert(library, "%s", dlerror());
  return library;
}

static void abandon(ft_context *ctx) {
  cr_assert_fail("%s", ft_error_message(ctx));
}

static void check_all(ft_context *ctx, const Driven *samples, int count) {
  GUARD(ctx, abandon(ctx));
  SCRATCH(a, ctx);
  void *drivers = load_drivers(a, samples, count);
  LIST(Subject) subjects = {0};
  ProgramList programs = {0};
  for (const Driven *sample = samples; sample < samples + count; sample++) {
    Subject s = {sample, (Driver *)function_in(drivers, format(a, "drive_%s", sample->name)),
                 format(a, "%s%s", headers, sample->text)};
    s.expected = output_of(a, s.driver, function_in(drivers, sample->name));
    cr_assert(*s.expected, "%s prints nothing", sample->name);
    PUSH(a, subjects, s);
    PUSH(a, programs, check_in_process(a, s));
  }
  for (ft_format kind = FT_EMIT_OBJECT; kind <= FT_EMIT_C; kind++) {
    void *library = load_emitted(a, programs, kind);
    EACH (s, subjects)
      expect_same(a, s, ft_format_name(kind), function_in(library, s.sample->name));
  }
}

void check_driven(const Driven *samples, int count) {
  ft_context *ctx = ft_context_new();
  check_all(ctx, samples, count);
  ft_context_free(ctx);
}

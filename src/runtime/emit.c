// Programs as files: the table of formats, and what makes each.
#include "codegen/codegen.h"
#include "dataflow/graph.h"
#include "program/print.h"
#include "runtime/options.h"

#include <ft/emit.h>
#include <string.h>

// The result lives in `a`.
typedef Bytes Emitter(Arena *a, ft_program *scheduled, const ft_options *options);

static Bytes as_bytes(const char *text) {
  return (Bytes){text, strlen(text)};
}

// For a file that is to be linked with the rest of the program.
static const Lowered *lower_for_linking(Arena *a, ft_program *scheduled,
                                        const ft_options *options) {
  const char *only_for = scheduled->func->only_for;
  const char *triple = options_target(arena_context(a), options)->triple;
  if (only_for && strcmp(only_for, triple) != 0)
    fail(arena_context(a), FT_INVALID,
         "'%s' was parsed for %s, and `char` or a macro may differ on %s; give that triple when "
         "parsing too",
         scheduled->func->name, only_for, triple);
  const Lowered *lowered = plan_lower(a, scheduled, options);
  EACH (buffer, lowered->globals)
    if (buffer->definition && buffer->definition->linkage == LINKAGE_UNREACHABLE)
      fail_at(
          arena_context(a), FT_UNSUPPORTED, buffer->definition->place,
          "`%s` is static and the kernel is not its only user, so no other file could link to it; "
          "make it a global without `static`, or a parameter",
          buffer->var->name);
  return lowered;
}

static Bytes through_llvm(Arena *a, ft_program *scheduled, const ft_options *options,
                          LlvmFormat format) {
  return llvm_compile(a, lower_for_linking(a, scheduled, options),
                      (LlvmOptions){.target = options_target(arena_context(a), options),
                                    .effort = options->effort,
                                    .format = format,
                                    .print_ir = options->verbose > 0});
}

static Bytes emit_object(Arena *a, ft_program *scheduled, const ft_options *options) {
  return through_llvm(a, scheduled, options, LLVM_OBJECT);
}

static Bytes emit_llvm(Arena *a, ft_program *scheduled, const ft_options *options) {
  return through_llvm(a, scheduled, options, LLVM_IR);
}

static Bytes emit_assembly(Arena *a, ft_program *scheduled, const ft_options *options) {
  return through_llvm(a, scheduled, options, LLVM_ASSEMBLY);
}

static Bytes emit_c(Arena *a, ft_program *scheduled, const ft_options *options) {
  const Lowered *lowered = lower_for_linking(a, scheduled, options);
  return as_bytes(c_source(a, lowered, options_target(arena_context(a), options)));
}

static Bytes emit_header(Arena *a, ft_program *scheduled, const ft_options *options) {
  const Lowered *lowered = plan_lower(a, scheduled, options);
  return as_bytes(c_header(a, lowered, options_target(arena_context(a), options)));
}

static Bytes emit_ir(Arena *a, ft_program *scheduled, const ft_options *options) {
  (void)options;
  return as_bytes(print_func(a, scheduled->func));
}

static Bytes emit_script(Arena *a, ft_program *scheduled, const ft_options *options) {
  (void)a, (void)options;
  return as_bytes(scheduled->script ? scheduled->script : "");
}

static Bytes emit_dot(Arena *a, ft_program *scheduled, const ft_options *options) {
  ft_dataflow_options plain = {.fp = options->fp};
  return as_bytes(dataflow_dot(dataflow_new(a, scheduled, plain, false)));
}

static Bytes emit_sdfg(Arena *a, ft_program *scheduled, const ft_options *options) {
  return as_bytes(dataflow_sdfg(a, scheduled, (ft_dataflow_options){.fp = options->fp}));
}

static const struct {
  const char *name;
  Emitter *emit;
} formats[] = {
    [FT_EMIT_OBJECT] = {"obj", emit_object},     [FT_EMIT_C] = {"c", emit_c},
    [FT_EMIT_HEADER] = {"header", emit_header},  [FT_EMIT_LLVM] = {"llvm", emit_llvm},
    [FT_EMIT_ASSEMBLY] = {"asm", emit_assembly}, [FT_EMIT_IR] = {"ir", emit_ir},
    [FT_EMIT_SCRIPT] = {"sched", emit_script},   [FT_EMIT_DOT] = {"dot", emit_dot},
    [FT_EMIT_SDFG] = {"sdfg", emit_sdfg},
};

const char *ft_format_name(ft_format format) {
  return (unsigned)format < COUNT_OF(formats) ? formats[format].name : NULL;
}

static Bytes emit(Arena *a, ft_program *program, ft_format format, const ft_options *given) {
  ft_context *ctx = arena_context(a);
  if (!ft_format_name(format))
    fail(ctx, FT_INVALID, "%d is no ft_format", (int)format);
  ft_options options = options_copy(a, given);
  if (options.specialize)
    fail(ctx, FT_UNSUPPORTED,
         "emitted code cannot compile versions of itself; fix a parameter with ft_program_bind "
         "instead of `specialize`");
  options_target(ctx, &options); // a bad one is refused for every format
  // A file outlives the machine that builds it, which may well have one CPU.
  if (!options.threads)
    options.threads = ANY_THREADS;
  ft_program *scheduled = plan_schedule(a, program, &options);
  if (options.verbose > 0)
    print_verbose(ctx, print_func(a, scheduled->func));
  return formats[format].emit(a, scheduled, &options);
}

typedef struct {
  ft_output output;
  Arena *arena;
} OwnedOutput;

ft_output *ft_emit(ft_program *program, ft_format format, const ft_options *options) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  SCRATCH(scratch, ctx);
  Bytes bytes = emit(scratch, program, format, options);
  Arena *a = arena_new(ctx);
  return &MAKE(a, OwnedOutput, {arena_substring(a, bytes.at, bytes.size), bytes.size}, a)->output;
}

void ft_output_free(ft_output *output) {
  if (output)
    arena_release(((OwnedOutput *)output)->arena);
}

ft_status ft_emit_file(ft_program *program, ft_format format, const ft_options *options,
                       const char *path) {
  if (!program)
    return FT_INVALID;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, ft_error_status(ctx));
  REQUIRE(ctx, path);
  SCRATCH(scratch, ctx);
  Bytes bytes = emit(scratch, program, format, options);
  file_write(ctx, path, bytes.at, bytes.size);
  return FT_OK;
}

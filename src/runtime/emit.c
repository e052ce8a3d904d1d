// Programs as files: the table of formats, and what makes each.
#include "codegen/codegen.h"
#include "dataflow/graph.h"
#include "program/print.h"
#include "runtime/code_file.h"
#include "runtime/options.h"

#include <ft/emit.h>
#include <string.h>

// Of a form that shows one program. The result lives in `a`.
typedef Bytes Emitter(Arena *a, ft_program *scheduled, const ft_options *options);

static Bytes as_bytes(const char *text) {
  return (Bytes){text, strlen(text)};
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

static Bytes emit_ptx(Arena *a, ft_program *scheduled, const ft_options *options) {
  if (options->device == FT_DEVICE_CPU)
    fail(arena_context(a), FT_INVALID, "PTX is code for a GPU, and the device is the CPU");
  return llvm_compile_ptx(a, plan_lower(a, scheduled, options),
                          (LlvmOptions){.print_ir = options->verbose > 0});
}

static const struct {
  const char *name;
  Emitter *emit; // null for code
} formats[] = {
    [FT_EMIT_OBJECT] = {"obj"},
    [FT_EMIT_C] = {"c"},
    [FT_EMIT_HEADER] = {"header"},
    [FT_EMIT_LLVM] = {"llvm"},
    [FT_EMIT_ASSEMBLY] = {"asm"},
    [FT_EMIT_IR] = {"ir", emit_ir},
    [FT_EMIT_SCRIPT] = {"sched", emit_script},
    [FT_EMIT_DOT] = {"dot", emit_dot},
    [FT_EMIT_SDFG] = {"sdfg", emit_sdfg},
    [FT_EMIT_PTX] = {"ptx", emit_ptx},
};

const char *ft_format_name(ft_format format) {
  return (unsigned)format < COUNT_OF(formats) ? formats[format].name : NULL;
}

static ScheduledItem schedule_item(Arena *a, ft_program *program, ft_options options) {
  ft_context *ctx = arena_context(a);
  if (options.specialize)
    fail(ctx, FT_UNSUPPORTED,
         "emitted code cannot compile versions of itself; fix a parameter with ft_program_bind "
         "instead of `specialize`");
  options_target(ctx, &options); // a bad one is refused for every format
  // A file outlives the machine that builds it, which may well have one CPU.
  if (!options.threads)
    options.threads = FT_ANY_THREADS;
  ft_program *scheduled = plan_schedule(a, program, &options);
  if (options.verbose > 0)
    print_verbose(ctx, print_func(a, scheduled->func));
  return (ScheduledItem){scheduled, options};
}

// One for each CPU that the item lists.
static void add_item(Arena *a, ScheduledItemList *list, ft_emit_item item) {
  ft_context *ctx = arena_context(a);
  REQUIRE(ctx, item.program);
  if (ft_program_context(item.program) != ctx)
    fail(ctx, FT_INVALID, "the programs of one file must belong to one context");
  ft_options options = options_copy(a, item.options);
  const char *cpus = options.cpu, *next = cpus;
  do {
    const char *comma = next ? strchr(next, ',') : NULL;
    options.cpu = comma ? arena_substring(a, next, comma - next) : next;
    if (cpus && !*options.cpu)
      fail(ctx, FT_INVALID, "the list of CPUs `%s` has an empty name", cpus);
    PUSH(a, *list, schedule_item(a, item.program, options));
    next = comma ? comma + 1 + strspn(comma + 1, " ") : NULL;
  } while (next);
}

static Bytes emit(Arena *a, const ft_emit_item *items, int count, ft_format format) {
  ft_context *ctx = arena_context(a);
  if (!ft_format_name(format))
    fail(ctx, FT_INVALID, "%d is no ft_format", (int)format);
  ScheduledItemList list = {0};
  for (int i = 0; i < count; i++)
    add_item(a, &list, items[i]);
  if (!formats[format].emit)
    return emit_code_file(a, list, format);
  if (list.count > 1)
    fail(ctx, FT_UNSUPPORTED, "the form `%s` shows one kernel for one CPU", formats[format].name);
  return formats[format].emit(a, list.at[0].program, &list.at[0].options);
}

typedef struct {
  ft_output output;
  Arena *arena;
} OwnedOutput;

ft_output *ft_emit(ft_program *program, ft_format format, const ft_options *options) {
  return ft_emit_all(&(ft_emit_item){program, options}, 1, format);
}

ft_output *ft_emit_all(const ft_emit_item *items, int count, ft_format format) {
  if (!items || count < 1 || !items[0].program)
    return NULL;
  ft_context *ctx = ft_program_context(items[0].program);
  GUARD(ctx, NULL);
  SCRATCH(scratch, ctx);
  Bytes bytes = emit(scratch, items, count, format);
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
  Bytes bytes = emit(scratch, &(ft_emit_item){program, options}, 1, format);
  file_write(ctx, path, bytes.at, bytes.size);
  return FT_OK;
}

// The public ways from C text to a program.
#include "frontend/annotations.h"
#include "frontend/instructions.h"
#include "frontend/translator.h"
#include "support/file.h"
#include "support/text.h"

#include <string.h>

enum { MAX_SOURCE_BYTES = 1 << 25, MAX_DEFINITION_DEPTH = 256 };

static Func *translate_unit(Unit *u) {
  unit_parse(u);
  heed_gcc_extensions(u);
  InstructionList instructions = read_instructions(u);
  u->kernel = unit_find_kernel(u);
  struct Func *f = arena_copy(u->lasting, translate_kernel(u, read_kernel(u)), 1, sizeof *f);
  f->instructions = instructions;
  return f;
}

static bool try_unit(Unit *u, Func **f) {
  GUARD(u->ctx, false);
  *f = translate_unit(u);
  return true;
}

// Code under `#ifdef __AVX2__` is often made of intrinsics. Unless a CPU was named, the code beside
// it is as much the user's C, so that is taken if the first is refused.
static Func *translate_for_cpu(Unit unit) {
  Unit first = unit;
  Func *f;
  if (try_unit(&first, &f))
    return f;
  if (ft_error_status(unit.ctx) != FT_UNSUPPORTED || unit.dialect.is_cpu_named || !first.parsed ||
      !unit_names_target(&first))
    fail_again(unit.ctx);
  ft_error_clear(unit.ctx);
  unit.dialect.cpu_flag = NULL;
  return translate_unit(&unit);
}

static ft_program *parse(ft_context *ctx, Arena *scratch, const char *text,
                         ft_source_options options, SourceList macros) {
  if (strnlen(text, MAX_SOURCE_BYTES + 1) > MAX_SOURCE_BYTES)
    fail(ctx, FT_LIMIT, "the source is longer than %d bytes", MAX_SOURCE_BYTES);
  if (!options.file || !*options.file)
    options.file = "<kernel>";
  Unit unit = {ctx,
               scratch,
               arena_new(ctx),
               skip_byte_order_mark(text),
               options,
               macros,
               dialect_of(scratch, &options)};
  return program_new(unit.lasting, translate_for_cpu(unit));
}

ft_program *ft_parse(ft_context *ctx, const char *text, const ft_source_options *options) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, text);
  SCRATCH(scratch, ctx);
  return parse(ctx, scratch, text, options ? *options : (ft_source_options){0}, (SourceList){0});
}

ft_program *ft_parse_file(ft_context *ctx, const char *path, const ft_source_options *options) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, path);
  SCRATCH(scratch, ctx);
  ft_source_options own = options ? *options : (ft_source_options){0};
  own.file = own.file ? own.file : path;
  return parse(ctx, scratch, file_read_text(scratch, path, MAX_SOURCE_BYTES), own, (SourceList){0});
}

static bool is_rules(const ft_source *source) {
  return source->name && !strcmp(source->name, FT_RULES_NAME_);
}

// Null if no macro made the source.
static const ft_source_rules_ *rules_of(const ft_source *source) {
  for (const ft_source *const *used = source->uses; used && *used; used++)
    if (is_rules(*used))
      return (const ft_source_rules_ *)*used;
  return NULL;
}

// Each definition may stand under a `#pragma pack` of its own.
static const char *line_of(Arena *a, const ft_source *source) {
  const ft_source_rules_ *rules = rules_of(source);
  if (!rules || rules->packing >= (int)_Alignof(long double))
    return source->text;
  return format(a, "_Pragma(\"pack(push, %d)\"); %s _Pragma(\"pack(pop)\")", rules->packing,
                source->text);
}

// Ending with a null.
static const char *const *flags_of(Arena *a, const ft_source_rules_ *rules) {
  if (!rules)
    return NULL;
  const char *flags[] = {rules->is_char_unsigned ? "-funsigned-char" : "-fsigned-char",
                         rules->are_enums_short ? "-fshort-enums" : "-fno-short-enums",
                         rules->may_wrap(0) ? "-fwrapv" : "-fno-wrapv",
                         rules->may_alias(&(int){0}, &(float){0}) ? "-fno-strict-aliasing"
                                                                  : "-fstrict-aliasing",
                         NULL};
  return arena_copy(a, flags, COUNT_OF(flags), sizeof *flags);
}

// Each definition comes once, after those that it uses.
static void gather(Arena *a, const ft_source *source, SourceList *list, int depth) {
  ft_context *ctx = arena_context(a);
  if (CONTAINS(*list, source) || is_rules(source))
    return;
  if (depth > MAX_DEFINITION_DEPTH)
    fail(ctx, FT_LIMIT, "definitions use one another more than %d deep", MAX_DEFINITION_DEPTH);
  REQUIRE(ctx, source->text);
  if (strpbrk(source->text, "\r\n"))
    fail(ctx, FT_INVALID, "the text of an ft_source is one line; give other text to ft_parse");
  for (const ft_source *const *used = source->uses; used && *used; used++)
    gather(a, *used, list, depth + 1);
  PUSH(a, *list, source);
}

ft_program *ft_parse_source(ft_context *ctx, const ft_source *source) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, source);
  SCRATCH(scratch, ctx);
  SourceList macros = {0};
  gather(scratch, source, &macros, 0);
  StringList lines = {0};
  EACH (macro, macros)
    PUSH(scratch, lines, line_of(scratch, macro));
  ft_source_options options = {.function = source->name,
                               .file = source->file,
                               .arguments = flags_of(scratch, rules_of(source))};
  return parse(ctx, scratch, join(scratch, lines, "\n"), options, macros);
}

const char *ft_program_file(const ft_program *program, int index) {
  StringList files = program ? program->func->files : (StringList){0};
  return index >= 0 && index < files.count ? files.at[index] : NULL;
}

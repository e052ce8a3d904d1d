// The public ways from C text to a program.
#include "frontend/translator.h"
#include "support/file.h"
#include "support/text.h"

#include <string.h>

enum { MAX_SOURCE_BYTES = 1 << 25, MAX_DEFINITION_DEPTH = 256 };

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
  unit_parse(&unit);
  Function *kernel = read_kernel(&unit, unit_find_kernel(&unit));
  return program_new(unit.lasting, translate_kernel(&unit, kernel));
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

// Each definition comes once, after those that it uses.
static void gather(Arena *a, const ft_source *source, SourceList *list, int depth) {
  ft_context *ctx = arena_context(a);
  if (CONTAINS(*list, source))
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
    PUSH(scratch, lines, macro->text);
  ft_source_options options = {.function = source->name, .file = source->file};
  return parse(ctx, scratch, join(scratch, lines, "\n"), options, macros);
}

const char *ft_program_file(const ft_program *program, int index) {
  StringList files = program ? program->func->files : (StringList){0};
  return index >= 0 && index < files.count ? files.at[index] : NULL;
}

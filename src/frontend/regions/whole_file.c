// The public way from a preprocessed file to its regions, and from a region to a program.
#include "frontend/regions/outline.h"

#include <string.h>

enum { MAX_FILE_BYTES = 1 << 25 };

static void dispose_unit(void *parsed) {
  clang_disposeTranslationUnit(parsed);
}

// Pragmas are read from the listing. Clang would wrap loops in nodes for some of them.
static const char *without_pragmas(ft_unit *u) {
  char *text = arena_string(u->arena, u->text);
  EACH (d, u->listing.directives)
    if (!d.is_marker && !is_pack_pragma(&d))
      memset(text + d.at.begin, ' ', d.at.end - d.at.begin);
  return text;
}

static void parse(ft_unit *u) {
  // The C library's headers use GCC's own floating types if GCC preprocessed them.
  static const char *fixed[] = {"-xc",
                                "-std=gnu17",
                                "-w",
                                "-undef",
                                "-nostdinc",
                                "-ferror-limit=0",
                                "-fno-spell-checking",
                                "-D_Float32=float",
                                "-D_Float64=double",
                                "-D_Float32x=double",
                                "-D_Float64x=long double",
                                "-D_Float128=long double"};
  Unit *clang = &u->clang;
  StringList args = {fixed, COUNT_OF(fixed)};
  PUSH(u->arena, args, format(u->arena, "--target=%s", clang->dialect.target->triple));
  APPEND(u->arena, args, clang->dialect.flags);
  check_nesting(clang);
  struct CXUnsavedFile file = {"unit.c", clang->text, strlen(clang->text)};
  if (clang_parseTranslationUnit2(unit_index(clang), file.Filename, args.at, args.count, &file, 1,
                                  CXTranslationUnit_KeepGoing, &clang->parsed))
    fail(clang->ctx, FT_INVALID, "libclang could not parse `%s`", clang->options.file);
  arena_defer(u->arena, dispose_unit, clang->parsed);
}

static void find_definitions(ft_unit *u) {
  EACH (cursor, cursor_children(&u->clang, clang_getTranslationUnitCursor(u->clang.parsed))) {
    if (cursor.kind != CXCursor_FunctionDecl || !clang_isCursorDefinition(cursor))
      continue;
    Definition *d = MAKE(u->arena, Definition, cursor_word(u, cursor), cursor,
                         cursor_stretch(cursor), .has_errors = clang_isInvalidDeclaration(cursor));
    PUSH(u->arena, u->definitions, d);
    map_put(u->arena, &u->definitions_by_identity, cursor_identity(cursor), d);
  }
  for (unsigned i = 0, count = clang_getNumDiagnostics(u->clang.parsed); i < count; i++) {
    CXDiagnostic diagnostic = clang_getDiagnostic(u->clang.parsed, i); // the unit owns it
    CXSourceLocation location = clang_getDiagnosticLocation(diagnostic);
    if (clang_getDiagnosticSeverity(diagnostic) < CXDiagnostic_Error)
      continue;
    unsigned offset;
    clang_getFileLocation(location, NULL, NULL, NULL, &offset);
    EACH (d, u->definitions)
      d->has_errors |= stretch_has(d->at, (int)offset);
  }
}

// The text is preprocessed already, so flags that would do it again are left out.
static const char *const *language_arguments(ft_unit *u, const char *const *arguments) {
  StringList kept = {0};
  bool wants_simd = false;
  for (; arguments && *arguments; arguments++) {
    const char *word = *arguments;
    if (is_among(word, "-fopenmp -fopenmp=libomp -fopenmp=libiomp5 -fno-openmp"))
      u->has_openmp = strcmp(word, "-fno-openmp") != 0;
    else if (is_among(word, "-fopenmp-simd -fno-openmp-simd"))
      wants_simd = !strcmp(word, "-fopenmp-simd");
    else if (!strncmp(word, "-f", 2) || !strncmp(word, "-m", 2) || !strncmp(word, "-std=", 5) ||
             !strcmp(word, "-ansi"))
      PUSH(u->arena, kept, arena_string(u->arena, word));
  }
  u->has_simd = wants_simd || u->has_openmp;
  PUSH(u->arena, kept, "-Ulinux"); // which are ordinary names under -std=c11
  PUSH(u->arena, kept, "-Uunix");
  PUSH(u->arena, kept, NULL);
  return kept.at;
}

ft_unit *ft_unit_parse(ft_context *ctx, const char *text, const ft_unit_options *options) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, text);
  if (strnlen(text, MAX_FILE_BYTES + 1) > MAX_FILE_BYTES)
    fail(ctx, FT_LIMIT, "the preprocessed file is longer than %d bytes", MAX_FILE_BYTES);
  ft_unit_options given = options ? *options : (ft_unit_options){0};
  Arena *a = arena_new(ctx);
  ft_unit *u = MAKE(a, ft_unit, .arena = a, .text = arena_string(a, text));
  ft_source_options source = {.file = arena_string(a, given.file ? given.file : "<unit>"),
                              .arguments = language_arguments(u, given.arguments),
                              .triple = arena_string(a, given.triple),
                              .cpu = "generic"};
  u->is_from_gcc = given.is_from_gcc;
  u->listing = listing_new(a, u->text, source.file);
  u->clang = (Unit){ctx, a, a, without_pragmas(u), source, .dialect = dialect_of(a, &source)};
  parse(u);
  find_definitions(u);
  find_regions(u);
  return u;
}

void ft_unit_free(ft_unit *unit) {
  if (unit)
    arena_release(unit->arena);
}

const ft_loop_region *ft_unit_region(const ft_unit *unit, int index) {
  return unit && index >= 0 && index < unit->regions.count ? &unit->regions.at[index]->public
                                                           : NULL;
}

static void check_function(ft_unit *u, FileRegion *r, Definition *d) {
  const Directive *pragma = unsafe_pragma_over(u, d);
  if (pragma)
    refuse_at(u, pragma->at.begin,
              format(u->arena, "a kernel cannot follow `#pragma %s`", pragma->pragma));
  const char *attribute = declared_with(
      u, d->name,
      "optimize __optimize__ optnone __optnone__ target __target__ target_clones __target_clones__ "
      "naked __naked__ interrupt section __section__ cold __cold__");
  if (!attribute && d != r->owner)
    attribute = declared_with(u, d->name, "weak __weak__ gnu_inline __gnu_inline__");
  if (attribute)
    refuse_at(u, r->at.begin, format(u->arena, "`%s` has the attribute `%s`", d->name, attribute));
}

static void check_surroundings(ft_unit *u, FileRegion *r) {
  if (r->bad_pragma)
    fail_at(u->clang.ctx, FT_INVALID, listing_place(u->arena, &u->listing, r->bad_pragma->at.begin),
            "`#pragma ft` takes `off`, `sizes NAME=VALUE...`, `script FILE` or `step STEP`");
  if (r->owner->has_errors)
    refuse_at(u, r->at.begin, format(u->arena, "Clang cannot read all of `%s`", r->owner->name));
  if (definition_mentions(u, r->owner, "setjmp") || definition_mentions(u, r->owner, "getcontext"))
    refuse_at(u, r->at.begin, "its function may return twice, through `setjmp`");
}

static void list_sizes(ft_unit *u, CaptureList captures, ft_outline *outline) {
  Arena *a = u->arena;
  LIST(ft_outline_size) sizes = {0};
  StringList known = {0};
  EACH (c, captures) {
    int64_t value;
    if (c->passing != PASS_VALUE || !is_integer_type(c->type) || c->type.kind == CXType_Bool)
      continue;
    PUSH(a, sizes, (ft_outline_size){c->name, capture_copy(a, c), c->bounds_loop});
    if (c->variable && is_integer_type(c->variable->type) && typical_value(u, c->variable, &value))
      PUSH(a, known, format(a, "%s=%lld", c->name, (long long)value));
  }
  outline->sizes = sizes.at;
  outline->size_count = sizes.count;
  outline->known_sizes = join(a, known, " ");
}

static const char *const *exported_helpers(ft_unit *u, DefinitionList helpers) {
  StringList names = {0};
  EACH (d, helpers)
    if (clang_getCursorLinkage(d->cursor) == CXLinkage_External &&
        !clang_Cursor_isFunctionInlined(d->cursor) &&
        clang_getCursorVisibility(d->cursor) == CXVisibility_Default)
      PUSH(u->arena, names, d->name);
  PUSH(u->arena, names, NULL);
  return names.at;
}

typedef struct {
  ft_outline public;
  const char *name;
} NamedOutline;

const ft_outline *ft_unit_outline(ft_unit *u, int region, const char *name) {
  if (!u)
    return NULL;
  ft_context *ctx = u->clang.ctx;
  GUARD(ctx, NULL);
  REQUIRE(ctx, name);
  if (!ft_unit_region(u, region))
    fail(ctx, FT_INVALID, "there is no region %d; the file has %d", region, u->regions.count);
  if (!is_identifier(name))
    fail(ctx, FT_INVALID, "`%s` cannot be the name of a function", name);
  FileRegion *r = u->regions.at[region];
  check_surroundings(u, r);
  Inspection s = inspect_statements(u, r->statements);
  if (s.obstacle)
    refuse_at(u, s.obstacle_at, s.obstacle);
  check_function(u, r, r->owner);
  EACH (helper, s.helpers)
    check_function(u, r, helper);
  check_openmp(&s);

  CaptureList captures = find_captures(&s, r);
  NamedOutline *outline = MAKE(u->arena, NamedOutline, s.facts, arena_string(u->arena, name));
  outline->public.text = function_text(&s, captures, name);
  outline->public.work = work_expression(&s, r, captures);
  outline->public.counted_depth = s.facts.counted_depth;
  write_call(&s, captures, name, &outline->public);
  list_sizes(u, captures, &outline->public);
  outline->public.exported = exported_helpers(u, s.helpers);
  return &outline->public;
}

ft_program *ft_unit_program(ft_unit *u, const ft_outline *outline) {
  if (!u || !outline)
    return NULL;
  ft_source_options options = u->clang.options;
  options.function = ((const NamedOutline *)outline)->name;
  return ft_parse(u->clang.ctx, outline->text, &options);
}

// Runs libclang, reports its errors, and finds the kernel among the functions.
#include "frontend/unit.h"
#include "frontend/prelude.h"
#include "support/context.h"
#include "support/file.h"
#include "support/startup.h"
#include "support/text.h"

#include <string.h>

// Where the files that exist only in memory seem to be.
#define BUILT_IN "/<finetile>"

typedef LIST(struct CXUnsavedFile) FileList;

static void dispose_index(void *index) {
  clang_disposeIndex(index);
}

static void dispose_unit(void *parsed) {
  clang_disposeTranslationUnit(parsed);
}

static void dispose_string(void *string) {
  clang_disposeString(*(CXString *)string);
}

static void *create_index(Arena *a) {
  startup_lock();
  CXIndex index = clang_createIndex(0, 0);
  clang_toggleCrashRecovery(0); // it would take over the process's signals
  startup_unlock();
  arena_defer(a, dispose_index, index);
  return index;
}

CXIndex unit_index(Unit *u) {
  return context_state(u->ctx, create_index);
}

const char *unit_string(Unit *u, CXString string) {
  char brief[256];
  const char *text = clang_getCString(string) ? clang_getCString(string) : "";
  size_t size = strlen(text) + 1;
  if (size > sizeof brief) {
    arena_defer(u->arena, dispose_string, arena_copy(u->arena, &string, 1, sizeof string));
    return arena_string(u->lasting, text);
  }
  memcpy(brief, text, size);
  clang_disposeString(string);
  return arena_string(u->lasting, brief);
}

// A visitor may not allocate, so it fills what room it is given and counts the rest.
static enum CXChildVisitResult note_child(CXCursor child, CXCursor parent, void *data) {
  (void)parent;
  CursorList *list = data;
  if (list->count < list->capacity)
    list->at[list->count] = child;
  list->count++;
  return CXChildVisit_Continue;
}

CursorList cursor_children(Unit *u, CXCursor parent) {
  CXCursor few[8];
  CursorList list = {few, 0, COUNT_OF(few)};
  clang_visitChildren(parent, note_child, &list);
  if (list.count <= list.capacity)
    return LIST_COPY(u->arena, list);
  list = (CursorList){NEW_ARRAY(u->arena, CXCursor, list.count), 0, list.count};
  clang_visitChildren(parent, note_child, &list);
  return list;
}

const void *cursor_identity(CXCursor declaration) {
  return clang_getCanonicalCursor(declaration).data[0];
}

const char *cursor_symbol(Unit *u, CXCursor declaration) {
  EACH (child,
        clang_Cursor_hasAttrs(declaration) ? cursor_children(u, declaration) : (CursorList){0})
    if (child.kind == CXCursor_AsmLabelAttr) {
      const char *symbol = unit_string(u, clang_getCursorSpelling(child));
      if (!is_identifier(symbol))
        fail_at(u->ctx, FT_UNSUPPORTED, cursor_place(u, declaration),
                "the assembler's name `%s` is no C identifier; give it one that is", symbol);
      return symbol;
    }
  return unit_string(u, clang_getCursorSpelling(declaration));
}

static void add_file(Unit *u, FileList *files, const char *name, const char *text) {
  PUSH(u->arena, *files, (struct CXUnsavedFile){name, text, strlen(text)});
}

// A wheel brings Clang's headers, and the C library's for a machine that has none.
static StringList arguments(Unit *u) {
  const char *resources = file_beside_library(u->arena, "headers/clang");
  const char *spare_headers = file_beside_library(u->arena, "headers/system");
  const char *fixed[] = {"-xc",
                         "-std=gnu17",
                         "-w",
                         "-Wno-implicit-int",
                         "-Wno-int-conversion",
                         "-Wno-incompatible-function-pointer-types",
                         "-Wno-return-type",
                         "-D__FINETILE__",
                         "-ferror-limit=1000",
                         "-fno-spell-checking",
                         "-resource-dir",
                         resources ? resources : CLANG_RESOURCE_DIR,
                         "-I",
                         BUILT_IN,
                         "-idirafter",
                         (BUILT_IN "/fallback"),
                         "-include",
                         (BUILT_IN "/prelude.h")};
  StringList args = LIST_COPY(u->arena, ((StringList){fixed, COUNT_OF(fixed)}));
  PUSH(u->arena, args, format(u->arena, "--target=%s", u->dialect.target->triple));
  if (spare_headers)
    PUSH(u->arena, args, format(u->arena, "-idirafter%s", spare_headers));
  // As GCC 12 does. In text without an #include, it is more likely a declaration that was
  // forgotten.
  if (has_include(u->text))
    PUSH(u->arena, args, "-Wno-implicit-function-declaration");
  if (u->dialect.cpu_flag)
    PUSH(u->arena, args, u->dialect.cpu_flag);
  APPEND(u->arena, args, u->dialect.flags);
  return args;
}

// The name that clang is given for the text, which must not look like an option.
static const char *main_file_name(Unit *u) {
  const char *name = u->options.file;
  return *name == '-' ? format(u->arena, "./%s", name) : name;
}

static void run_clang(Unit *u, StringList without) {
  StringList texts = {0};
  PUSH(u->arena, texts, u->text);
  APPEND(u->arena, texts, u->dialect.defines);

  FileList files = {0};
  add_file(u, &files, main_file_name(u), u->text);
  add_file(u, &files, BUILT_IN "/prelude.h", prelude_for(u->arena, texts, without));
  add_file(u, &files, BUILT_IN "/complex.h", complex_header);
  add_file(u, &files, BUILT_IN "/fallback/omp.h", openmp_header);
  for (const PublicHeader *header = public_headers; header->name; header++)
    add_file(u, &files, format(u->arena, BUILT_IN "/ft/%s", header->name), header->text);

  StringList args = arguments(u);
  int first_chosen = args.count - u->dialect.flags.count - (u->dialect.cpu_flag != NULL);
  CXIndex index = unit_index(u);
  u->files = (Map){0};
  if (clang_parseTranslationUnit2(index, main_file_name(u), args.at, args.count, files.at,
                                  files.count, CXTranslationUnit_None, &u->parsed))
    fail(u->ctx, FT_INVALID, "libclang could not parse `%s` with the flags `%s`", u->options.file,
         join(u->arena, SLICE(args, first_chosen, args.count), " "));
  arena_defer(u->arena, dispose_unit, u->parsed);
}

typedef LIST(Complaint) ComplaintList;

static const char *word_at(Unit *u, CXSourceLocation location) {
  CXFile file;
  unsigned offset;
  clang_getFileLocation(location, &file, NULL, NULL, &offset);
  if (!file)
    return "";
  const char *text = clang_getFileContents(u->parsed, file, NULL) + offset;
  return arena_substring(u->arena, text, identifier_length(text));
}

static bool is_within(CXSourceLocation location, CXSourceRange range) {
  CXFile files[3];
  unsigned offsets[3];
  CXSourceLocation all[] = {clang_getRangeStart(range), location, clang_getRangeEnd(range)};
  for (int i = 0; i < 3; i++)
    clang_getExpansionLocation(all[i], &files[i], NULL, NULL, &offsets[i]);
  return clang_File_isEqual(files[0], files[1]) && offsets[0] < offsets[1] &&
         offsets[1] <= offsets[2];
}

// The identity of the function whose body holds that place, or null.
static const void *function_around(Unit *u, CursorList declarations, CXSourceLocation location) {
  EACH (cursor, declarations)
    if (cursor.kind == CXCursor_FunctionDecl &&
        is_within(location, clang_getCursorExtent(cursor))) {
      CursorList parts = cursor_children(u, cursor);
      bool is_in_body = parts.count && LAST(parts).kind == CXCursor_CompoundStmt &&
                        is_within(location, clang_getCursorExtent(LAST(parts)));
      return is_in_body ? cursor_identity(cursor) : NULL;
    }
  return NULL;
}

// After a fatal error, or one of syntax, there is no telling what clang made of the rest.
static bool stays_local(Unit *u, CXDiagnostic diagnostic) {
  const char *category = unit_string(u, clang_getDiagnosticCategoryText(diagnostic));
  return clang_getDiagnosticSeverity(diagnostic) == CXDiagnostic_Error &&
         !strstr(category, "Parse") && !strstr(category, "Lexical");
}

static ComplaintList complaints(Unit *u) {
  ComplaintList list = {0};
  CursorList declarations = {0};
  for (unsigned i = 0, count = clang_getNumDiagnostics(u->parsed); i < count; i++) {
    CXDiagnostic diagnostic = clang_getDiagnostic(u->parsed, i); // the unit owns it
    if (clang_getDiagnosticSeverity(diagnostic) < CXDiagnostic_Error)
      continue;
    if (!list.count)
      declarations = cursor_children(u, clang_getTranslationUnitCursor(u->parsed));
    CXSourceLocation location = clang_getDiagnosticLocation(diagnostic);
    const char *message = unit_string(u, clang_getDiagnosticSpelling(diagnostic));
    PUSH(u->arena, list,
         (Complaint){unit_place(u, location), message, word_at(u, location),
                     stays_local(u, diagnostic) ? function_around(u, declarations, location)
                                                : NULL});
  }
  return list;
}

static _Noreturn void report(Unit *u, Complaint error) {
  bool is_unknown = strstr(error.message, "undeclared") || strstr(error.message, "unknown type") ||
                    strstr(error.message, "incomplete");
  const char *note =
      !is_unknown || !u->macros.count
          ? ""
          : "\nA kernel's macro sees nothing outside it. Put shared types, tables and "
            "functions in FT_DEFINE, and list them with FT_KERNEL_USING.";
  ft_status status = strstr(error.message, "nesting level") ? FT_LIMIT : FT_INVALID;
  fail_at(u->ctx, status, error.place, "%s%s", error.message, note);
}

static bool postpone(Unit *u, ComplaintList errors) {
  EACH (error, errors)
    if (!error.function)
      return false;
  APPEND(u->arena, u->postponed, errors);
  return true;
}

// Text may define `bool` or `size_t` for itself, and then an error points at that name. So after
// an error it is parsed again, without the prelude's meaning for the names that were pointed at.
void unit_parse(Unit *u) {
  check_nesting(u);
  run_clang(u, (StringList){0});
  ComplaintList errors = complaints(u);
  if (errors.count && !has_include(u->text)) {
    CXTranslationUnit first = u->parsed;
    StringList suspects = {0};
    EACH (error, errors)
      PUSH(u->arena, suspects, error.word);
    run_clang(u, suspects);
    ComplaintList second = complaints(u);
    bool is_mended = true;
    EACH (suspect, suspects)
      is_mended &= !second.count || strcmp(suspect, second.at[0].word) != 0;
    errors = is_mended ? second : errors;
    u->parsed = is_mended ? u->parsed : first;
  }
  if (!postpone(u, errors))
    report(u, errors.at[0]);
}

void require_no_errors(Unit *u, CXCursor function) {
  EACH (error, u->postponed)
    if (error.function == cursor_identity(function))
      report(u, error);
}

typedef struct {
  Map functions; // to the bool that says whether another calls it
  const void *caller;
} Calls;

static enum CXChildVisitResult note_call(CXCursor cursor, CXCursor parent, void *data) {
  (void)parent;
  Calls *calls = data;
  if (cursor.kind != CXCursor_DeclRefExpr)
    return CXChildVisit_Recurse;
  const void *callee = cursor_identity(clang_getCursorReferenced(cursor));
  bool *is_called = map_get(&calls->functions, callee);
  if (is_called && callee != calls->caller)
    *is_called = true;
  return CXChildVisit_Continue;
}

// A static helper that nothing uses is passed over, if there is anything else.
static CursorList uncalled(Unit *u, CursorList functions) {
  Calls calls = {0};
  EACH (function, functions)
    map_put(u->arena, &calls.functions, cursor_identity(function), NEW(u->arena, bool));
  EACH (function, functions) {
    calls.caller = cursor_identity(function);
    clang_visitChildren(function, note_call, &calls);
  }
  CursorList roots = {0}, exported = {0};
  EACH (function, functions)
    if (!*(bool *)map_get(&calls.functions, cursor_identity(function)))
      PUSH(u->arena, roots, function);
  EACH (root, roots)
    if (clang_getCursorLinkage(root) == CXLinkage_External)
      PUSH(u->arena, exported, root);
  return exported.count ? exported : roots.count ? roots : functions;
}

static bool is_in_main_file(Unit *u, CXCursor cursor) {
  CXFile file;
  clang_getExpansionLocation(clang_getCursorLocation(cursor), &file, NULL, NULL, NULL);
  return clang_File_isEqual(file, clang_getFile(u->parsed, main_file_name(u)));
}

CXCursor unit_find_kernel(Unit *u) {
  const char *wanted = u->options.function;
  CursorList own = {0};
  EACH (cursor, cursor_children(u, clang_getTranslationUnitCursor(u->parsed))) {
    if (cursor.kind != CXCursor_FunctionDecl || !clang_isCursorDefinition(cursor))
      continue;
    if (wanted && !strcmp(wanted, unit_string(u, clang_getCursorSpelling(cursor))))
      return cursor;
    if (is_in_main_file(u, cursor))
      PUSH(u->arena, own, cursor);
  }
  if (!wanted && own.count > 1)
    own = uncalled(u, own);
  if (!wanted && own.count == 1)
    return own.at[0];

  StringList names = {0};
  EACH (cursor, own)
    PUSH(u->arena, names, unit_string(u, clang_getCursorSpelling(cursor)));
  const char *listed = join(u->arena, names, ", ");
  Place place = {u->options.file, u->macros.count ? LAST(u->macros)->line : 0};
  if (!own.count)
    fail_at(u->ctx, FT_INVALID, place, "no function is defined");
  if (wanted)
    fail_at(u->ctx, FT_INVALID, place, "no function `%s` is defined; there are: %s", wanted,
            listed);
  fail_at(u->ctx, FT_INVALID, place, "name the function that is the kernel; it could be: %s",
          listed);
}

typedef LIST(CXFile) HandleList;

static void note_inclusion(CXFile file, CXSourceLocation *stack, unsigned depth, void *data) {
  (void)stack;
  HandleList *list = data;
  if (depth && list->count < list->capacity)
    list->at[list->count] = file;
  list->count += depth > 0;
}

static HandleList included_files(Unit *u) {
  HandleList handles = {0};
  clang_getInclusions(u->parsed, note_inclusion, &handles);
  handles = (HandleList){NEW_ARRAY(u->arena, CXFile, handles.count), 0, handles.count};
  clang_getInclusions(u->parsed, note_inclusion, &handles);
  return handles;
}

StringList unit_files(Unit *u) {
  StringList files = {0};
  PUSH(u->lasting, files, arena_string(u->lasting, u->options.file));
  EACH (handle, included_files(u)) {
    const char *name = unit_string(u, clang_getFileName(handle));
    if (strncmp(name, BUILT_IN, strlen(BUILT_IN)) != 0)
      PUSH(u->lasting, files, name);
  }
  return files;
}

StringList user_texts(Unit *u) {
  StringList texts = {0};
  PUSH(u->arena, texts, u->text);
  EACH (handle, included_files(u))
    if (!clang_Location_isInSystemHeader(clang_getLocationForOffset(u->parsed, handle, 0)))
      PUSH(u->arena, texts, clang_getFileContents(u->parsed, handle, NULL));
  return texts;
}

bool unit_names_target(Unit *u) {
  EACH (text, user_texts(u))
    if (names_target_macro(text))
      return true;
  return false;
}

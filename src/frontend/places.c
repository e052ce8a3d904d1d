// Places for messages, and the things that libclang's tree leaves out and the text shows, such as
// which clauses a `for` has.
#include "frontend/prelude.h"
#include "frontend/unit.h"

#include <string.h>

enum { MAX_QUOTE = 120 };

typedef struct {
  const char *name, *clang_name, *text;
  bool is_main;
} File;

// Places outlive libclang's copy of the file.
static const File *file_of(Unit *u, CXFile handle) {
  File *file = map_get(&u->files, handle);
  if (file)
    return file;
  size_t size;
  const char *text = clang_getFileContents(u->parsed, handle, &size);
  bool is_main = clang_Location_isFromMainFile(clang_getLocationForOffset(u->parsed, handle, 0));
  const char *name = is_main ? arena_string(u->lasting, u->options.file)
                             : unit_string(u, clang_getFileName(handle));
  file = MAKE(u->arena, File, name, unit_string(u, clang_getFileName(handle)),
              arena_substring(u->lasting, text, size), is_main);
  map_put(u->arena, &u->files, handle, file);
  return file;
}

// Places share one copy of each name.
static const char *file_name(Unit *u, CXString string) {
  const char *name = map_get_string(&u->file_names, clang_getCString(string));
  if (name) {
    clang_disposeString(string);
    return name;
  }
  name = unit_string(u, string);
  map_put_string(u->arena, &u->file_names, name, name);
  return name;
}

// A macro's string is one long line, so only the head of the statement is quoted.
static const char *quote_statement(Unit *u, const char *start) {
  int length = 0;
  for (int depth = 0; length < MAX_QUOTE && start[length] && start[length] != '\n';) {
    char c = start[length++];
    depth += (c == '(') - (c == ')');
    if (depth <= 0 && (c == ';' || c == '{'))
      break;
  }
  return arena_substring(u->lasting, start, length);
}

static const char *statement_start(const char *line, const char *at) {
  const char *start = at;
  while (start > line && at - start < MAX_QUOTE / 2 && !strchr(";{}", start[-1]))
    start--;
  return start + strspn(start, " ");
}

static Place place_of(Unit *u, CXSourceLocation location, bool starts_statement) {
  CXFile handle;
  unsigned line, column, offset;
  clang_getFileLocation(location, &handle, &line, &column, &offset);
  if (!handle)
    return (Place){arena_string(u->lasting, u->options.file)};
  const File *file = file_of(u, handle);
  const char *at = file->text + offset, *line_start = at - (column - 1);
  if (file->is_main && (int)line <= u->macros.count) {
    const ft_source *macro = u->macros.at[line - 1];
    const char *quote = quote_statement(u, starts_statement ? at : statement_start(line_start, at));
    return (Place){arena_string(u->lasting, macro->file), macro->line, 0, quote};
  }
  CXString presumed;
  unsigned presumed_line, own_line;
  clang_getExpansionLocation(location, NULL, &own_line, NULL, NULL);
  clang_getPresumedLocation(location, &presumed, &presumed_line, NULL);
  const char *name = file_name(u, presumed);
  if (presumed_line != own_line || strcmp(name, file->clang_name) != 0) // after a `#line`
    return (Place){name, (int)(line + presumed_line - own_line), (int)column, line_start};
  int skipped = file->is_main && u->options.line ? u->options.line - 1 : 0;
  return (Place){file->name, (int)line + skipped, (int)column, line_start};
}

Place unit_place(Unit *u, CXSourceLocation location) {
  return place_of(u, location, false);
}

static CXSourceLocation start_of(CXCursor cursor) {
  if (clang_isStatement(cursor.kind))
    return clang_getCursorLocation(cursor);
  return clang_getRangeStart(clang_getCursorExtent(cursor));
}

Place cursor_place(Unit *u, CXCursor cursor) {
  if (clang_isDeclaration(cursor.kind) && !u->macros.count)
    return place_of(u, clang_getCursorLocation(cursor), false);
  return place_of(u, start_of(cursor), true);
}

const char *next_token(const char *at) {
  for (;;) {
    at += strspn(at, " \t\r\n\f\v\\");
    const char *comment_end = strncmp(at, "/*", 2) ? NULL : strstr(at + 2, "*/");
    if (comment_end)
      at = comment_end + 2;
    else if (!strncmp(at, "//", 2))
      at += strcspn(at, "\r\n");
    else
      return at;
  }
}

const char *clause_end(const char *at) {
  for (int depth = 0; *at && (depth || !strchr(";)", *at)); at = next_token(at + 1)) {
    depth += (*at == '(') - (*at == ')');
    if (*at == '\'' && at[1] && at[2] == '\'')
      at += 2;
  }
  return at;
}

void find_for_clauses(Unit *u, CXCursor loop, bool present[3]) {
  CXFile handle;
  unsigned offset;
  clang_getSpellingLocation(start_of(loop), &handle, NULL, NULL, &offset);
  const char *at = handle ? file_of(u, handle)->text + offset : "";
  at = next_token(at + identifier_length(at));
  for (int clause = 0; clause < 3; clause++) {
    const char *start = *at ? next_token(at + 1) : at;
    at = clause_end(start);
    present[clause] = at > start;
  }
}

bool cursor_has_range(Unit *u, CXCursor designated) {
  CXFile handle;
  unsigned offset;
  clang_getSpellingLocation(start_of(designated), &handle, NULL, NULL, &offset);
  const char *at = handle ? file_of(u, handle)->text + offset : "";
  return memmem(at, strcspn(at, "="), "...", strlen("..."));
}

const char *cursor_text(Unit *u, CXCursor statement, const char **file) {
  CXFile handle;
  unsigned offset;
  clang_getFileLocation(start_of(statement), &handle, NULL, NULL, &offset);
  *file = handle ? file_of(u, handle)->text : "";
  return *file + (handle ? offset : 0);
}

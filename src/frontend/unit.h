// A translation unit: C text as libclang has parsed it, and places in that text.
#pragma once

#include "frontend/dialect.h"
#include "support/error.h"
#include "support/list.h"
#include "support/map.h"

#include <clang-c/Index.h>
#include <ft/source.h>

typedef LIST(const ft_source *) SourceList;
typedef LIST(CXCursor) CursorList;

typedef struct {
  ft_context *ctx;
  Arena *arena;   // for what is needed only until the program is made
  Arena *lasting; // the program's: for names, places and nodes
  const char *text;
  ft_source_options options;
  SourceList macros; // where the text came from macros: one for each of its lines
  Dialect dialect;
  CXTranslationUnit parsed;
  Map files, types, records, decls, functions; // what has been read so far
} Unit;

// Refuses text that is nested so deeply that clang would run out of stack.
void check_nesting(Unit *u);
// Parses `text` under `options`, and fails at clang's first error.
void unit_parse(Unit *u);
// The definition of the function that the options name, or of the one that no other calls.
CXCursor unit_find_kernel(Unit *u);

// The source's name, then those of the files that it includes, in the program's arena.
StringList unit_files(Unit *u);

CursorList cursor_children(Unit *u, CXCursor parent);
// What a declaration has in common with its redeclarations, as a key for maps.
const void *cursor_identity(CXCursor declaration);
// Moves a string of libclang's into the program's arena.
const char *unit_string(Unit *u, CXString string);

Place unit_place(Unit *u, CXSourceLocation location);
Place cursor_place(Unit *u, CXCursor cursor);
// Which of the three clauses a `for` has. libclang only lists those that are there.
void find_for_clauses(Unit *u, CXCursor loop, bool present[3]);
// Whether `#pragma omp parallel for` stands before the statement.
bool follows_parallel_pragma(Unit *u, CXCursor statement);
// Whether a variable has GNU's attribute `cleanup`.
bool cursor_has_cleanup(Unit *u, CXCursor variable);
// Whether a designated initialiser has GNU's form `[first ... last]`.
bool cursor_has_range(Unit *u, CXCursor designated);

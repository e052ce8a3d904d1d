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

// An error of clang's.
typedef struct {
  Place place;
  const char *message;
  const char *word;     // the identifier that it points at
  const void *function; // the identity of the one whose body it is in; else null
} Complaint;

typedef struct {
  ft_context *ctx;
  Arena *arena;   // for what is needed only until the program is made
  Arena *lasting; // the program's: for names, places and nodes
  const char *text;
  ft_source_options options;
  SourceList macros; // where the text came from macros: one for each of its lines
  Dialect dialect;
  CXTranslationUnit parsed;
  LIST(Complaint) postponed; // errors inside functions, which matter only if those are read
  CXCursor kernel;
  Map files, file_names, types, records, decls, functions; // what has been read so far
  Map mentions, static_functions;                          // for sharing.c
  bool hides_mention, hides_variable;                      // likewise
  int static_locals, function_types;                       // named so far
  Map aliasing_types;                                      // for `may_alias`
  const char *overaligned;                                 // some variable that has been read
  bool uses_plain_char, uses_errno;
} Unit;

CXIndex unit_index(Unit *u); // libclang's, of which a context has one
// Refuses text that is nested so deeply that clang would run out of stack.
void check_nesting(Unit *u);
// Parses `text` under `options`, and fails at clang's first error outside a function's body.
void unit_parse(Unit *u);
// Fails at the first error in the body of this one.
void require_no_errors(Unit *u, CXCursor function);
// The definition of the function that the options name, or of the one that no other calls.
CXCursor unit_find_kernel(Unit *u);

// The source's name, then those of the files that it includes, in the program's arena.
StringList unit_files(Unit *u);

StringList user_texts(Unit *u); // of the source, and of the headers that are not the system's
// Whether the user's own files test the architecture or the CPU.
bool unit_names_target(Unit *u);

// sharing.c, of a static variable: whether nothing in the file assigns it or lets its address out;
// and whether all that use it are the kernel and functions that only the kernel can reach.
bool is_never_changed(Unit *u, CXCursor variable);
bool is_kernels_alone(Unit *u, CXCursor variable);

// What the linker calls it, which `__asm__` may choose.
const char *cursor_symbol(Unit *u, CXCursor declaration);
CursorList cursor_children(Unit *u, CXCursor parent);
// What a declaration has in common with its redeclarations, as a key for maps.
const void *cursor_identity(CXCursor declaration);
// Moves a string of libclang's into the program's arena.
const char *unit_string(Unit *u, CXString string);

Place unit_place(Unit *u, CXSourceLocation location);
Place cursor_place(Unit *u, CXCursor cursor);
// Which of the three clauses a `for` has. libclang only lists those that are there.
void find_for_clauses(Unit *u, CXCursor loop, bool present[3]);
// Where the statement starts in the text of its file.
const char *cursor_text(Unit *u, CXCursor statement, const char **file);
const char *next_token(const char *at); // past white space, comments and joined lines
const char *clause_end(const char *at); // the `;` or `)` that ends it, or the end of the text
// Whether a designated initialiser has GNU's form `[first ... last]`.
bool cursor_has_range(Unit *u, CXCursor designated);

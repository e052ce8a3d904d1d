// Pragmas and attributes.
#pragma once

#include "frontend/unit.h"

enum { MAX_ALIGNMENT = 64 }; // of a kernel's variables

// The text of the OpenMP pragmas that stand before a statement; null if there are none.
typedef struct {
  const char *all;
  const char *certain; // those that no `#if` can have left out
  const char *place;   // of the statement, in its file
} Pragmas;

Pragmas openmp_pragma_over(Unit *u, CXCursor statement);
bool pragma_has(const char *pragma, const char *word); // which may be null
// Whether `name` is in the brackets of such a clause.
bool pragma_lists(const char *pragma, const char *clause, const char *name);
const char *skip_token(const char *at);

bool cursor_has_attribute(Unit *u, CXCursor declaration, const char *name);
bool cursor_is_weak(Unit *u, CXCursor declaration);
bool is_overaligned(Unit *u, CXCursor variable);
// Follows or refuses those that change what GCC makes of the text, and that clang passes over.
void heed_gcc_extensions(Unit *u);

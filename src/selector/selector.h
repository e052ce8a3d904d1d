// Selectors: the language in which steps name statements and variables. See docs/selectors.md.
//
// A selector that does not parse fails with FT_INVALID or FT_LIMIT, at a place whose text is the
// selector and whose column is the fault's; that place has no file and no line.
#pragma once

#include "ast/func.h"

enum { MAX_SELECTOR_LENGTH = 16384, MAX_SELECTOR_DEPTH = 256 };

// The matches in source order, parents first. A hidden statement never matches.
StmtList select_all(Arena *a, Func *f, const char *selector);
// Fails unless exactly one matches. The message lists the matches, or says what became of a label,
// or names the nearest one.
Stmt *select_one(Arena *a, Func *f, const char *selector);

// A local or a buffer, given by its name or by a selector that matches its <VarDef>. A name means
// what it would in C at `from`; failing that, or if `from` is null, it must be unique, first inside
// `from` and then in the kernel. Scalar parameters and iterators are refused.
Var *select_var(Arena *a, Func *f, Stmt *from, const char *name);

// For logs: a short selector that matches this visible statement alone, and has no generated ID.
const char *selector_naming(Arena *a, Func *f, Stmt *s);
// Likewise, a text for which select_var gives `var`.
const char *selector_naming_var(Arena *a, Func *f, Stmt *from, Var *var);

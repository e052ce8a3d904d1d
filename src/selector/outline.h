// A kernel as selectors see it: one array of everything that a selector can be asked about.
#pragma once

#include "ast/func.h"
#include "selector/syntax.h"

// A statement, a tag that one was derived from, or a call site. Links are positions, or -1.
typedef struct {
  Stmt *stmt; // null for the other two
  Tag *tag;   // of a call site, a tag with only its labels, place and caller
  Tag *live;  // of a source that is still a statement, its tag now, which may have more labels
  int call;
  int *sources; // one for each of the tag's
  // Of a statement. Leaves are counted in source order.
  int parent, first_leaf, last_leaf;
  bool is_leaf;
} Subject;

// First the visible statements in preorder, then the sources, then the calls with callers first.
typedef struct {
  LIST(Subject) subjects;
  int stmt_count, first_call;
} Outline;

Outline outline_of(Arena *a, Func *f);

// Whether each subject matches.
bool *outline_test(Arena *a, const Outline *outline, Selector *selector);
// The positions of the statements that match.
IntList outline_select(Arena *a, const Outline *outline, Selector *selector);
// Likewise, but fails as select_one does unless there is exactly one.
int outline_select_one(Arena *a, const Outline *outline, const char *selector);

// selector_naming, for the statement at this position.
const char *outline_naming(Arena *a, const Outline *outline, int position);
// `$step{...}`, with its sources spelled as people would; null for a source statement.
const char *derived_label(Arena *a, const Outline *outline, int position);

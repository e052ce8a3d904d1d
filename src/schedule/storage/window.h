// A window: a local that stands in for the box of a variable's cells that a region uses, and the
// loops that copy between the two.
#pragma once

#include "analysis/footprint.h"
#include "arith/simplify.h"

typedef struct {
  Tags *tags;
  Facts *known; // at the start of the region
  Var *var;
  ExprList origin;  // local[0]...[0] stands for var[origin...]
  ExprList extents; // constant wherever that will do
  Stmt *def;        // of the local; set by window_declare
} Window;

// For a footprint that is bounded.
Window window_over(Tags *tags, Func *f, StmtList region, Var *var, const Footprint *cells);
void window_declare(Window *w, Tag *tag, const char *name);
// Subscripts of the variable as subscripts of the local. An IndexMap, whose data is the Window.
ExprList window_index(Arena *a, ExprList index, void *window);
// The list, using the local in place of the variable.
StmtList window_redirect(const Window *w, StmtList list);
// `e - origin`, taken inside minima and maxima: min(n, io*6 + 6) becomes min(n - io*6, 6).
Expr *relative_to(Arena *a, Facts *known, Expr *e, Expr *origin);

// The cell that the body of a copy nest is at.
typedef struct {
  VarList iterators;
  ExprList inside, outside; // its subscripts in the local, and in the variable
} WindowCell;

WindowCell window_cell(const Window *w);
// Runs `body` at the cells of `part`, or at its whole box if it has no `member`. With a null
// `part`, at every cell of the local. The loops are labelled `$derivation.D{local}`.
Stmt *window_nest(const Window *w, const Footprint *part, const WindowCell *cell,
                  const char *derivation, Stmt *body);
// The nests that copy `part` into the local and back. A null `cond` is true.
Stmt *window_fill(const Window *w, const Footprint *part);
Stmt *window_flush(const Window *w, const Footprint *part, const WindowCell *cell, Expr *cond);

// Whether window_nest visits only cells that are accessed.
bool footprint_is_known(const Footprint *part);
// `region` with `epilogue` run on every way out: at its end, and before each jump that leaves it.
StmtList stmts_finally(Tags *tags, StmtList region, Stmt *epilogue);
// A copy of exactly the cells that `s` accesses keeps the promises of `s` about that variable.
Stmt *copy_with_promises(Arena *a, Stmt *copy, Stmt *s, Var *var);

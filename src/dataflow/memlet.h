// Descriptors of data, and memlets: which cells of it something accesses, and how often.
#pragma once

#include "arith/simplify.h"
#include "ast/func.h"

#include <ft/dataflow.h>

typedef struct Data {
  Var *var;
  const char *name;
  ft_data_kind kind;
  bool transient;
  bool is_optional;        // the kernel compares its address
  bool is_passed;          // to an outside function, by address
  ExprList shape, strides; // an extent is null where it is unknown
  const Buffer *buffer;
  const struct Item *home; // the innermost map or library call that declares it; else null
} Data;
typedef LIST(Data *) DataList;

// Both ends are included. An end that has no bound is null.
typedef struct {
  Expr *first, *last;
  int64_t step;
} Range;

typedef const struct Memlet {
  Data *data;
  Range *subset;
  Expr *volume; // null if it has no known bound
  bool dynamic;
  Op reduction;
  Facts *facts; // what holds where the subset is evaluated
  Expr *access; // at a tasklet: the load, address or symbol that it stands for
} Memlet;
typedef LIST(Memlet *) MemletList;

// symbolic.c: the expressions that subsets, ranges and transitions are made of.

// Sums, products, minima and maxima of integer symbols, and their quotients and remainders by
// positive constants.
bool expr_is_symbolic(Expr *e);
// The condition as comparisons of those, joined by logic; null if it has no such form.
Expr *symbolic_condition(Arena *a, Expr *e);
// The least or the greatest value of `e` while `symbol` stays in a range; null if none is found.
Expr *symbolic_bound(Arena *a, Facts *facts, Expr *e, Var *symbol, Range range, bool upper);
Expr *range_length(Arena *a, Facts *facts, Range range); // never negative; null if unbounded

// propagate.c

// The range, cut down to the extent of dimension `d`.
Range range_within(Arena *a, Facts *facts, const Data *data, int d, Range range);
// The accesses of all the values that `symbol` takes in `range`, as seen where `facts` hold.
Memlet *memlet_over(Arena *a, Facts *facts, Memlet *m, Var *symbol, Range range);
// The same accesses, made `times` times, or at most that; null for no bound.
Memlet *memlet_repeated(Arena *a, Facts *facts, Memlet *m, Expr *times, bool at_most);
// Adds to a list that has one memlet for each descriptor.
void memlets_merge(Arena *a, Facts *facts, MemletList *list, Memlet *m);
Memlet *memlets_find(MemletList list, const Data *data);
// False only if they are proved to share no cell.
bool memlets_overlap(Arena *a, Memlet *x, Memlet *y);
// Whether it is a single cell that symbols alone determine, and is certain to be accessed.
bool memlet_is_cell(Memlet *m);

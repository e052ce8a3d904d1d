// A contraction as tile_product lays it over a GPU.
#pragma once

#include "ast/instruction.h"
#include "schedule/device/contraction.h"
#include "schedule/step.h"

enum { WOVEN_THREADS = 8 };

// The rows or the columns. A block takes `block` of them, and a thread `each`, in runs of `run`.
typedef struct {
  StmtList loops;
  Expr *count;
  int block, each, run;
  int threads;        // that take runs in turn
  bool is_woven;      // see line_at
  Expr *first;        // of this block
  Expr *start, *lane; // the first of those threads in the block, and which of them this one is
} ProductSide;

// The cells of a factor that a block needs for one step of the sum, in shared memory.
typedef struct {
  Var *var;
  bool terms_last; // its last subscript counts the terms, and not the rows or columns
} FactorTile;

typedef struct {
  Step *step;
  Arena *arena;
  Tag *tag; // of the nest
  Contraction c;
  Instruction *instruction; // may be null
  ProductSide sides[SIDES];
  Expr *batch;   // the number of the block along z, if there are loops for that
  StmtList deep; // the loops of the sum of which a step takes `depth` trips
  int depth;
  Expr *terms_left; // from the start of this step on; null if those past the end may be added too
  LIST(FactorTile) tiles;
  Var *sums; // a thread's
} Product;

static inline Expr *is_below(Arena *a, Expr *number, Expr *count) {
  return expr_compare(a, FT_OP_LT, number, count);
}

// product_tiles.c

typedef struct {
  VarList iterators;
  ExprList values;
} Iteration;

// Of nested loops together; 0 or less if there are none.
Expr *trips_of_all(const Product *p, StmtList loops);
// Adds the iteration of those that has this number. Returns what is left over for a loop around
// them, if `has_outer`.
Expr *add_iteration(Product *p, Iteration *it, StmtList loops, Expr *number, bool has_outer);
Stmt *sum_in_steps(Product *p);

// product_steps.c

// A new loop from 0, with its body still to come.
Stmt *product_loop(Product *p, const char *name, Expr *trips, LoopMarks marks);
// The place in the block of a thread's cell: which run it is in, and where in that.
Expr *place_in_block(const Product *p, Side side, Expr *run, Expr *within);
// The row or column of the block that a place stands for.
Expr *line_at(const Product *p, Side side, Expr *place);
// The loops over a thread's cells, around the statement that `body` makes from their subscripts.
typedef StmtList CellBody(Product *p, ExprList cell);
Stmt *over_cells(Product *p, CellBody *body);

// What a thread adds to its sums in one step.
Stmt *multiply_tiles(Product *p);

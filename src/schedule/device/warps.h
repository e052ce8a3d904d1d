// A nest that the threads of a warp run together, as one instruction of the tensor cores.
#pragma once

#include "ast/instruction.h"
#include "schedule/device/plan.h"

// The threads of a warp along x and y, and the trips of each along the rows and the columns.
enum { WARP_ACROSS = 4, WARP_DOWN = 8, CELLS_EACH_WAY = 2 };

// for rows: for columns: for depth: cell += a * b
typedef struct {
  Stmt *rows, *columns, *depth, *write;
  Stmt *across, *down; // the thread loops around
  Expr *a, *b;         // in the instruction's types
  // The same in all threads of a warp: whether they all get here, and the nest makes all its trips.
  Expr *is_whole;
} WarpProduct;

// The three loops and the factors alone, which need no thread loops yet. Both functions fail with
// the reason why the nest cannot be the instruction.
WarpProduct match_product_nest(Arena *a, Facts *known, Stmt *nest, Instruction *instruction);
WarpProduct match_warp_product(const LaunchPlan *plan, Stmt *nest);

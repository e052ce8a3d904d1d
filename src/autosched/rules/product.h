// A nest around a sum of products, seen as a matrix product. The lanes go along a loop that only
// one factor follows, and the rows of a register tile along one that only the other follows.
#pragma once

#include "autosched/rules/tensorize.h"

typedef struct {
  Auto *au;
  Stmt *write;
  Instruction *instruction; // null for floats that are multiplied lane by lane
  int width, group;         // the lanes of a vector, and the terms that each takes at once
  // The rows and the lanes of the tile that one use of the instruction covers. If it has several
  // rows it multiplies small matrices, and either side may be that of its first input.
  int use_rows, use_lanes;
  bool lanes_come_first;
  Expr *by_lanes, *by_rows; // the factors of the first term
  Type lane_type, row_type; // in which they are wanted
  int term_count;           // in the write
  bool is_plain;            // each is a load, perhaps converted
  // The loops around the write, outermost first: those over the results, those over groups of terms
  // with a sum each, and those of one such sum.
  StmtList free, groups, summed;
  Stmt *lanes, *rows, *terms;
  int tile_lanes, tile_rows;
  bool packs_whole; // all panels are packed at once
} Product;

// product_shape.c. False unless it is a product that is large enough to pay for packing.
bool find_product(Auto *au, Stmt *write, Pick pick, Product *p);
double product_trips(const Product *p, Stmt *loop);
double product_depth(const Product *p); // the trips of the whole sum
// Whether it uses the loop's iterator, or an array that each trip has for itself.
bool follows(Expr *factor, Stmt *loop);
// The load that a factor is, perhaps converted; or null.
Expr *plain_load(Expr *factor);
// The dimension whose subscript is the loop's iterator plus what no other loop of the nest changes;
// or -1.
int own_dimension(const Product *p, Expr *load, Stmt *loop);

// product_packing.c. These make a factor ready ahead of a loop, while the tile's loops are still
// outside those of the sum. `lanes` and `group` are the inner parts of split loops.
void pack_lanes(const Product *p, const char *around, Stmt *lanes, Stmt *group,
                StringList *interleaved);
void pack_rows(const Product *p, const char *around);
void pack_row_blocks(const Product *p, const char *around, Stmt *rows, Stmt *group,
                     StringList *interleaved);
// Puts the sums that one use of a matrix instruction adds to side by side.
void arrange_sums(const Product *p, Stmt *rows, Stmt *lanes);
// Gives vectors to the loops that fill one of the `interleaved` copies.
void vectorize_interleaving(const Product *p, const char *copy);

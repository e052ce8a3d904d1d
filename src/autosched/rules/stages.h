// Pipelines: nests that hand large arrays to each other.
#pragma once

#include "autosched/auto.h"

// A direction in which a run of nests could be cut, so that each piece goes through them all.
typedef struct {
  IntList loops;       // that of each stage, in the order of the program
  VarList arrays;      // those that one stage hands to another
  double bytes;        // of those arrays
  double trips;        // of the last loop that has more than one
  int first;           // the position of the first stage in its list
  bool has_margins;    // a trip needs what the neighbouring trips of earlier stages compute
  bool shares_operand; // all trips of some stage read the same large operand, as in a product
  bool shrinks_locals; // some of those arrays are locals
  bool cuts_rows;      // it runs along the last dimension of one that has several
} Axis;
typedef LIST(Axis) AxisList;

// The axes of the nest `list[last]`, outermost first. Each has as many of the stages from
// `list[first]` on as seem to keep pace with it.
AxisList axes_of(const Auto *au, StmtList list, int first, int last);

// Whether all trips of the loop read the same large operand in that part of it, as in a product.
bool shares_operand(const Auto *au, Stmt *loop, Stmt *part);
// How many trips of such a loop to take at once.
enum { ROWS_OF_PRODUCT = 96 };
int64_t rows_for_products(Auto *au, Stmt *loop);

// The parts of rule_compute_at, in their order.
void unflatten_stages(Auto *au);          // stages.c
void join_pointwise_stages(Auto *au);     // pointwise.c
bool group_stages_with_borders(Auto *au); // borders.c; false if it has done nothing
void group_stages(Auto *au);              // stages.c
void rescale_long_sums(Auto *au);         // softmax.c
void block_rows_of_products(Auto *au);    // row_blocks.c

// Whether the loop's trips are independent, and each goes over a few windows and stores along a
// row.
bool holds_windows(const Auto *au, Stmt *row);
// padding.c: a part of rule_peel.
void peel_padded_windows(Auto *au);

// The loops that `slide` has made.
StmtList sliding_loops(const Auto *au);
// stage_lanes.c: comes before rule_tile.
void vectorize_sliding_stages(Auto *au);
// rows_ahead.c: a part of rule_prefetch. Returns the arrays that it has served.
VarList prefetch_rows_ahead(Auto *au);

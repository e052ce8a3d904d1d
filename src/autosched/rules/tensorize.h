// What the rules for sums of narrow numbers share.
#pragma once

#include "autosched/auto.h"
#include "instruction/match.h"

enum { LARGEST_GROUP = 256 }; // of weights that share a scale

// narrow_sums.c

void prepare_narrow_sums(Auto *au);
// The first sum of the innermost loop with this ID, as one statement, if it has narrow terms or the
// kernel declares instructions; else null.
Stmt *narrow_sum(const Auto *au, int id);
Stmt *loop_around(const Auto *au, Stmt *loop); // directly, and unmarked; or null
int outermost_around(const Auto *au, int id);

// pick.c

// An instruction that sums a group of terms into each lane, and what it makes of a sum's terms.
typedef struct {
  Instruction *instruction; // null if there is none
  InputsList terms;
} Pick;

// The fastest for the terms of a write along a loop of so many trips, of which `rows` run together.
Pick pick_for_rows(const Auto *au, Stmt *write, double trips, int rows);
// The fastest that takes any values of its inputs' types, as those of a packed copy are.
Pick pick_for_packing(const Auto *au, Stmt *write);
// The same, but it may also be one that multiplies small matrices.
Pick pick_for_tiles(const Auto *au, Stmt *write);

// The loads of arrays with cells of one or two bytes.
int narrow_loads(Expr *e);

// product.c: schedules the nest around a write as a packed matrix product, if it is one that is
// large enough.
bool try_packed_product(Auto *au, Stmt *write);

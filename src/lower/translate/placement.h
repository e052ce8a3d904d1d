// Decides where each local lives.
#pragma once

#include "ast/func.h"
#include "support/map.h"

typedef enum {
  AS_VALUE,     // a scalar that is set once, beside its declaration: it names that value
  IN_REGISTERS, // a scalar, or a small array whose subscripts are all constants or lanes
  IN_MEMORY
} PlacementKind;

typedef struct {
  PlacementKind kind;
  Var *source;      // the variable that this one is a copy of
  ExprList extents; // with one for the lanes, if the local is declared in a vector loop
  // A register holds `width` cells that are consecutive in dimension `lane_dim`.
  int lane_dim, width, register_count;
  // For each register: null, or a number of lanes such that those after them are never read.
  Expr **lanes_read;
} Placement;

// Gives each declaration a variable of its own, and puts its Placement in `placements`. A local
// that is declared inside a vector loop gains a last dimension, which the lane subscripts.
StmtList place_locals(Arena *a, StmtList list, Map *placements);

// Whether a vector of `count` lanes may spoil the register's other lanes.
bool has_spare_lanes(const Placement *placement, int number, Expr *count);

// Which register holds a cell, and in which lane; that is -1 where the subscripts follow the lanes.
// A read may instead run across `count` registers that are `step` apart, in one lane of each.
typedef struct {
  int number, lane;
  int step, count;
} RegisterCell;
RegisterCell register_cell(Arena *a, const Placement *placement, ExprList index);

// Sorts the floats of a kernel into kinds, such that two expressions which may be the same
// computation are of one kind, however steps have copied, renamed or inlined their parts.
#pragma once

#include "ast/func.h"
#include "support/map.h"

typedef struct Kind {
  struct Kind *merged; // into this one; null for a kind that stands for itself
} Kind;

typedef struct {
  Arena *arena;
  Map variables, operations; // their kinds
  Kind number;               // of constants, parameters and integers
} Likeness;

// Learns from these <Store>s that each variable holds what is stored in it.
Likeness *likeness_new(Arena *a, StmtList stores);
const Kind *kind_of(Likeness *l, Expr *e);

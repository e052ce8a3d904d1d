// Fused multiply-adds and approximate functions may change last digits, but not what a kernel
// decides. This finds the floats that its decisions depend on.
#pragma once

#include "lower/floats/likeness.h"
#include "lower/passes/passes.h"

typedef struct {
  Likeness *likeness;
  Map rounded;    // the kinds of product that are never fused
  ExprList exact; // calls whose results become integers, so that every digit counts
} Decisions;

// `lowered` is what the schedule and the passes have made of `source`.
Decisions find_decisions(Arena *a, Func *source, StmtList lowered);
// Whether the kernel compares floats, picks among them or makes integers of them at all.
bool floats_decide(Func *f);
// For a product in either.
bool must_be_rounded(const Decisions *d, Expr *product);

// approximate.c
Approximations choose_approximations(Pass *p, const Decisions *d, Func *source, StmtList lowered);

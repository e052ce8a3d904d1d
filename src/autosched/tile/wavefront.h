// Nests in which every loop carries a dependence still have independent iterations, along
// diagonals.
#pragma once

#include "autosched/auto.h"
#include "cost/nest.h"

// The least factor by which `inner` must be skewed against `outer` so that no dependence in one run
// of `outer` goes backwards along it; with `strictly`, so that those carried by `outer` go
// forwards. Negative if there is none of a sensible size.
int64_t skew_factor(const Auto *au, Stmt *outer, Stmt *inner, bool strictly);

// For a nest whose two innermost loops are serial: runs a few rows together, each a little behind
// the one before, so that their chains of dependent operations overlap.
bool try_wavefront(Auto *au, const Nest *nest, int first, IntList *finished);

// For two nested loops over tiles, along which no dependence goes backwards.
void share_diagonals(Auto *au, const char *outer, const char *inner);
// Where this loop and the next are recurrences and threads could do nothing else, tiles them so.
void tile_for_threads(Auto *au, Stmt *outer);

// Caches, for the steps that are built on them.
#pragma once

#include "schedule/step.h"
#include "schedule/storage/window.h"

// Does `cache(s, var)`, and returns the new declaration.
Stmt *cache_around(Step *step, Stmt *s, Var *var);

// The cells that the region accesses in this way. Refuses if there are none or they have no bounds.
Footprint require_footprint(Step *step, StmtList region, Var *var, AccessKinds kinds);
// Likewise, as footprint_by_scan finds them.
Footprint require_scanned_footprint(Step *step, StmtList region, Var *var, AccessKinds kinds,
                                    bool must_read, StmtList *scan);
// Declares the local of a window as `$derivation{s}`, named and labelled after the variable.
void declare_copy(Step *step, Window *w, const char *derivation, Stmt *s, const char *suffix);
// Gives a new declaration its memory type and tier, and makes it the step's result.
void place_copy(Step *step, Stmt *def, const Operand *memory, const Operand *tier);

// Does `cache_reduction(s, var)`. With a loop in `s`, each of its trips has its own partial
// results, of which there are `count`. Returns the new declaration.
Stmt *cache_reduction_around(Step *step, Stmt *s, Var *var, Stmt *loop, Expr *count);

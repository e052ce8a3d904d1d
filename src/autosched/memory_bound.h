// Loops that stand in one list, and what they would gain from running together.
#pragma once

#include "autosched/auto.h"
#include "cost/nest.h"

// The most that a nest bound by memory computes, in scalar cycles, which vectors divide by about
// ten.
enum { MOST_CYCLES_PER_BYTE = 4 };

// The next <For> in the same list with only declarations before it; or null.
Stmt *next_neighbour(const Auto *au, Stmt *loop);
// Whether the loop spends more time waiting for arrays beyond the second cache than computing.
bool is_memory_bound(const Auto *au, Stmt *loop);
// The same for a statement that has its vectors by now, whatever its size.
bool stays_memory_bound(const Auto *au, Stmt *s);
// Whether that holds for the whole kernel, and its data is too much for the last cache.
bool overflows_caches(const Auto *au);
// Whether its arguments alone are too much for the last cache, however its locals end up.
bool arguments_overflow_caches(const Auto *au);
// Whether its rows overlap, and are worth unrolling together for that.
bool nest_shares_rows(const Auto *au, const Nest *nest);
// A large array that both loops use, if both are bound by memory and unmarked; or null.
Var *shared_large_array(const Auto *au, Stmt *first, Stmt *second);

// slices.c: the part of rule_compute_at that needs no recomputation.
void fuse_slices(Auto *au);

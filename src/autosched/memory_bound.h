// Loops that stand in one list, and what they would gain from running together.
#pragma once

#include "autosched/auto.h"
#include "cost/nest.h"

// The next <For> in the same list with only declarations before it; or null.
Stmt *next_neighbour(const Auto *au, Stmt *loop);
// Whether the loop spends more time waiting for arrays beyond the second cache than computing.
bool is_memory_bound(const Auto *au, Stmt *loop);
// Whether it would wait for its arrays if they came from memory: at best, and as it is marked now.
bool does_little_per_byte(const Auto *au, Stmt *loop);
bool stays_memory_bound(const Auto *au, Stmt *s);
// Whether that holds for the whole kernel, and its data is too much for the last cache.
bool overflows_caches(const Auto *au);
// Whether its arguments alone are too much for the last cache, however its locals end up.
bool arguments_overflow_caches(const Auto *au);
// Whether the kernel touches enough of this argument to matter to the last cache.
bool is_large_argument(const Auto *au, Var *var);
// Whether its rows overlap, and are worth unrolling together for that.
bool nest_shares_rows(const Auto *au, const Nest *nest);
// A large array that both loops use, if both are bound by memory and unmarked; or null.
Var *shared_large_array(const Auto *au, Stmt *first, Stmt *second);

// Rewrites that put what the author wrote into the form that steps and gradients work on. Each
// keeps the meaning, and the tags of the statements that remain.
#pragma once

#include "ast/stmt.h"

// Replaces every <Continue> of a loop in `s`, and every <Return> from a call inlined in it, by
// branches. Returns the statement itself if it has none.
Stmt *structure_jumps(Tags *tags, Stmt *s);
// Replaces only those that C cannot spell without a goto.
Stmt *structure_for_c(Tags *tags, Stmt *s);
// The body of a <Block> with these `exits`, with branches in place of the <Return>s that leave it.
StmtList structure_exits(Tags *tags, CallSite *exits, StmtList body);

// Turns `if (e > m) m = e`, `m = e > m ? e : m` and their mirror images into a <ReduceTo> by MAX or
// MIN, which treats NaN as they do. It takes the tag of the <Store>.
Stmt *structure_extrema(Arena *a, Stmt *s);
// Whether that would take an `if` away from a store to `var`.
bool has_tested_extremum(Arena *a, StmtList list, Var *var);

// Reductions that are gathered in a partial result, or made atomic.
#pragma once

#include "ast/stmt.h"

// If all that the list does to `var` is to reduce into it, in any order, with one operator and one
// type of value: the first such statement. Otherwise null.
Stmt *sole_reduction(StmtList list, Var *var, unsigned fp);
// The variables that the list reduces into and does not declare.
VarList vars_reduced(Arena *a, StmtList list);
Expr *reduction_neutral(Arena *a, Stmt *reduce);
// Reduces `partial` into the cell as `reduce` would, unless it is neutral. So a cell that nothing
// was reduced into is not touched, and need not exist.
Stmt *reduction_flush(Tags *tags, Stmt *reduce, ExprList index, Expr *partial);
// For lowering: marks each <ReduceTo> of `var` with REDUCE_ATOMIC.
StmtList make_atomic(Arena *a, StmtList list, Var *var);

// The places where a variable is loaded or written.
#pragma once

#include "ast/stmt.h"

// One load or write.
typedef struct {
  Stmt *stmt;
  ExprList index;
  Expr *load; // null for the target of a <Store> or a <ReduceTo>
} Use;
typedef LIST(Use) UseList;

UseList uses_of(Arena *a, StmtList list, Var *var);

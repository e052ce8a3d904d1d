// Integer and boolean expressions that a step takes as text, in C's syntax: integers, names,
// + - * / %, comparisons, ! && || ?:, and min, max, floor_div, ceil_div and floor_mod. A divisor is
// a positive constant, so evaluating one never fails.
#pragma once

#include "ast/func.h"

// Names are looked up among `symbols`, last first. The result is FT_I64 or FT_BOOL.
Expr *parse_expression(Arena *a, const char *text, VarList symbols);
// The reverse, for an expression that reads no memory.
const char *expression_text(Arena *a, Expr *e);
// Several, divided at commas.
ExprList parse_expressions(Arena *a, const char *text, VarList symbols);

typedef struct {
  const char *name; // in any letter case
  int64_t value;
} NamedNumber;
typedef LIST(NamedNumber) NamedNumbers;
// The value of an expression over these names. Its numbers are decimal, even with a leading 0.
int64_t parse_constant(Arena *a, const char *text, NamedNumbers numbers);

// The integer parameters, then the iterators around the last statement of a path.
VarList symbols_in_scope(Arena *a, Func *f, StmtList path);

// Trees as C in the kernel language, which the front end reads back. Variables that share a name
// get suffixes; marks and derived labels are comments.
#pragma once

#include "ast/func.h"

const char *print_func(Arena *a, Func *f);
// For messages: names as they are.
const char *print_expr(Arena *a, Expr *e);
const char *print_access(Arena *a, Var *var, ExprList index);
const char *print_stmts(Arena *a, StmtList list);
const char *print_stmt_head(Arena *a, Stmt *s); // one line, without the bodies
// A constant as a C expression of exactly that value.
const char *print_value(Arena *a, Type type, Value value);
// The shortest name for people: its label, `@i.2`, `$split.0{Li}`, or else `#id`.
const char *print_tag(Arena *a, Tag *tag);

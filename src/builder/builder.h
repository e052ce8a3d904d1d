// The inside of a builder.
#pragma once

#include "ast/func.h"
#include "support/map.h"

#include <ft/builder.h>

// What a handle that the builder gave out stands for: all of `var`, or a slice of it.
typedef struct {
  Var *var;
  ExprList prefix, extents;
  bool is_const;
} Array;

// A statement that is still open.
typedef struct {
  struct ft_stmt stmt;
  bool in_orelse;
  CallSite *call; // if it stands for a call
  VarList no_deps;
} OpenStmt;

struct ft_builder {
  Arena *arena;
  struct Func func;
  Map arrays;
  Map checks;          // the tags of those from ft_build_check
  LIST(OpenStmt) open; // from the root down
  StringList labels;   // for the next statement
  Place place;
  CallSite *call;
  int promises;
  Error *failure; // status FT_OK until there is one
};

// Opens each public function. A failure is kept, and the function returns `failed`.
#define BUILDING(b, failed)                                                                        \
  if (!(b) || (b)->failure->status)                                                                \
    return failed;                                                                                 \
  GUARD(arena_context((b)->arena), (builder_keep_failure(b), failed))
#define BUILDING_VOID(b)                                                                           \
  if (!(b) || (b)->failure->status)                                                                \
    return;                                                                                        \
  GUARD(arena_context((b)->arena), builder_keep_failure(b))

void builder_keep_failure(ft_builder *b);
_Noreturn void builder_refuse(ft_builder *b, const char *reason);
const char *builder_name(ft_builder *b, const char *name);
void builder_check_type(ft_builder *b, Type type);
Tag *builder_tag(ft_builder *b);
Tag *builder_hidden_tag(ft_builder *b);
void builder_add(ft_builder *b, Stmt *s);
// A hidden local that holds the value as it is now.
Expr *builder_snapshot(ft_builder *b, const char *name, Expr *value);
// Adds the checks that can be made before a loop that has just been closed. Gives the rest of its
// body.
StmtList builder_lift_checks(ft_builder *b, Stmt *loop);

Expr *builder_operand(ft_builder *b, Expr *e);
Expr *builder_condition(ft_builder *b, Expr *e);
Expr *builder_index(ft_builder *b, Expr *e);
const Array *builder_array(ft_builder *b, Var *handle);
// The subscripts of a cell of the whole variable.
ExprList builder_subscripts(ft_builder *b, Var *handle, Expr *const *index, int count);
Expr *builder_op(ft_builder *b, Op op, ExprList args);

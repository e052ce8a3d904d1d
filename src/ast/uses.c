#include "ast/uses.h"

#include "ast/walk.h"

typedef struct {
  Arena *arena;
  Var *var;
  Stmt *current;
  UseList uses;
} UseSearch;

static bool note_write(void *data, Stmt *s) {
  UseSearch *search = data;
  search->current = s;
  if (stmt_is_write(s) && s->var == search->var)
    PUSH(search->arena, search->uses, (Use){s, s->index});
  return true;
}

static bool note_load(void *data, Expr *e) {
  UseSearch *search = data;
  if (e->kind == EXPR_LOAD && e->var == search->var)
    PUSH(search->arena, search->uses, (Use){search->current, e->args, e});
  return true;
}

UseList uses_of(Arena *a, StmtList list, Var *var) {
  UseSearch search = {a, var};
  walk_stmts(&(Walker){note_write, note_load, .data = &search}, list);
  return search.uses;
}

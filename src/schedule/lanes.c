#include "schedule/lanes.h"

#include "ast/invariant.h"
#include "ast/walk.h"

typedef struct {
  Map changing; // what may differ from lane to lane
  const char *why;
} Search;

// There are no vectors of pointers, but all lanes may share one.
static bool find_in_expr(void *data, Expr *e) {
  Search *search = data;
  if (e->type == FT_POINTER && e->kind != EXPR_ADDRESS &&
      exprs_use_any(EXPRS(e), &search->changing))
    search->why = "uses a pointer that differs from trip to trip";
  if (e->kind != EXPR_CALL)
    return true;
  EACH (argument, e->args)
    if (argument->kind == EXPR_ADDRESS)
      search->why = "passes an address to a function";
  if (!e->callee->pure)
    search->why = "calls a function that is not registered as pure";
  return true;
}

// All lanes' copies of a local have one shape, with a dimension more.
static const char *obstacle_in(Search *search, Stmt *s) {
  if (s->kind == FT_STMT_MATMUL)
    return "is a library call";
  if (s->kind == FT_STMT_VAR_DEF && exprs_use_any(s->index, &search->changing))
    return "has a size that varies";
  if (s->kind == FT_STMT_VAR_DEF && s->var->rank == MAX_RANK)
    return "has too many dimensions";
  walk_own_exprs(&(Walker){.expr = find_in_expr, .data = search}, s);
  return search->why;
}

LaneObstacle lane_obstacle(Arena *scratch, Stmt *loop) {
  Search search = {0};
  note_changing(scratch, &search.changing, STMTS(loop));
  EACH (s, stmts_flatten(scratch, loop->body)) {
    const char *why = obstacle_in(&search, s);
    if (why)
      return (LaneObstacle){s, why};
  }
  return (LaneObstacle){0};
}

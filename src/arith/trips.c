#include "arith/trips.h"
#include "arith/bound.h"
#include "ast/rewrite.h"
#include "ast/walk.h"

// Further loops of a list would make the expression long, and hardly change its growth.
enum { MOST_SIBLINGS = 8 };

static Expr *without_steady_scalar(const Rewriter *r, Expr *e) {
  bool is_steady =
      e->kind == EXPR_LOAD && !e->var->rank && !stmts_write(((Stmt *)r->data)->body, e->var);
  return is_steady ? expr_const(r->arena, e->type, (Value){0}) : e;
}

// It cannot fault, and reads no memory but scalars that the loop leaves alone.
static bool is_safe(Arena *a, Expr *e, Stmt *loop) {
  return expr_is_speculable(rewrite_expr(&(Rewriter){a, (void *)loop, without_steady_scalar}, e));
}

static Expr *trips_of(Arena *a, StmtList *around, Stmt *loop);

static void add_loops(Arena *a, StmtList *around, StmtList list, ExprList *terms) {
  EACH (s, list) {
    if (s->kind == FT_STMT_FOR && terms->count < MOST_SIBLINGS) {
      PUSH(a, *terms, trips_of(a, around, s));
    } else if (!stmt_is_loop(s)) {
      add_loops(a, around, s->body, terms);
      add_loops(a, around, s->orelse, terms);
    }
  }
}

static Expr *trips_of(Arena *a, StmtList *around, Stmt *loop) {
  Expr *most = bound_over_loops(a, simplify_expr(a, NULL, loop_trips(a, loop)), *around, true);
  PUSH(a, *around, loop);
  ExprList terms = {0};
  add_loops(a, around, loop->body, &terms);
  // The outermost loop is about to evaluate its own bounds.
  bool is_known = most && (around->count == 1 || is_safe(a, most, around->at[0]));
  most = is_known ? expr_max(a, most, expr_int(a, 0)) : expr_int(a, 1);
  around->count--;
  Expr *count = expr_cast(a, FT_F64, simplify_expr(a, NULL, most)), *inside = NULL;
  EACH (term, terms)
    inside = inside ? expr_add(a, inside, term) : term;
  return inside ? expr_mul(a, count, inside) : count;
}

Expr *innermost_trips(Arena *a, Stmt *loop) {
  return trips_of(a, &(StmtList){0}, loop);
}

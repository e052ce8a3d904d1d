// Takes a slice out through conditions and loops, and runs as few of those loops as it can.
#include "analysis/scan_slice.h"
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"

static void wrap_in_if(Slice *s, Expr *cond) {
  Arena *a = s->scan->arena;
  s->body = stmt_list(a, stmt_if(a, scan_tag(s->scan), cond, s->body, (StmtList){0}));
}

void slice_make_statements(Slice *s) {
  Arena *a = s->scan->arena;
  if (s->body.count)
    return;
  PUSH(a, s->body,
       stmt_reduce(a, scan_tag(s->scan), s->sums ? FT_OP_ADD : FT_OP_MIN, s->least, (ExprList){0},
                   s->low));
  PUSH(a, s->body,
       stmt_reduce(a, scan_tag(s->scan), s->sums ? FT_OP_ADD : FT_OP_MAX, s->greatest,
                   (ExprList){0}, s->high));
  if (s->cond)
    wrap_in_if(s, s->cond);
}

void slice_pass_condition(Slice *s, Expr *cond) {
  if (s->body.count)
    wrap_in_if(s, cond);
  else
    s->cond = expr_and(s->scan->arena, cond, s->cond);
}

bool slice_uses(const Slice *s, Var *iterator) {
  if (s->body.count)
    return CONTAINS(vars_free(s->scan->arena, s->body), iterator);
  return exprs_use(EXPRS(s->cond, s->low, s->high), iterator);
}

static Expr *loop_runs(Arena *a, Stmt *loop) {
  return expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT, loop->begin, loop->end);
}

// Takes the two values to their extremes over the loop, if those lie at its ends.
static bool skip_to_ends(Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  int64_t low_slope, high_slope;
  if (s->body.count || s->low->type != FT_I64 || expr_uses(s->cond, loop->var) ||
      !expr_is_linear_in(a, s->low, loop->var, &low_slope, NULL) ||
      !expr_is_linear_in(a, s->high, loop->var, &high_slope, NULL))
    return false;
  Expr *last = loop_value(a, loop, expr_offset(a, loop_trips(a, loop), -1));
  Expr *least = loop->step > 0 ? loop->begin : last,
       *greatest = loop->step > 0 ? last : loop->begin;
  s->low = simplify_expr(a, NULL,
                         expr_substitute(a, s->low, loop->var, low_slope > 0 ? least : greatest));
  s->high = simplify_expr(
      a, NULL, expr_substitute(a, s->high, loop->var, high_slope > 0 ? greatest : least));
  return true;
}

static bool skip_to_total(Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  if (s->body.count || slice_uses(s, loop->var))
    return false;
  s->low = expr_mul(a, s->low, loop_trips(a, loop));
  s->high = expr_mul(a, s->high, loop_trips(a, loop));
  return true;
}

// Whether the body is one loop that begins where it ended in the trip before, as over the rows of a
// sparse matrix, and that does the same whichever row it is in.
static bool rows_are_chained(const Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  Stmt *row = s->body.count == 1 ? s->body.at[0] : NULL;
  if (s->sums || !row || row->kind != FT_STMT_FOR || row->step != 1 || loop->step != 1 ||
      CONTAINS(vars_free(a, row->body), loop->var))
    return false;
  Expr *next =
      expr_substitute(a, row->begin, loop->var, expr_offset(a, expr_symbol(a, loop->var), 1));
  return expr_equal(simplify_expr(a, NULL, next), simplify_expr(a, NULL, row->end));
}

// Unless some row ends before it begins, the rows make up one range, and one long loop scans it.
static void join_rows(Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  Stmt *row = s->body.at[0];
  Var *shortest = scan_declare(s->scan, "shortest_row", expr_int(a, 0));
  Stmt *measure = stmt_reduce(a, scan_tag(s->scan), FT_OP_MIN, shortest, (ExprList){0},
                              expr_sub(a, row->end, row->begin));
  struct ft_stmt whole = *row;
  whole.begin = expr_substitute(a, row->begin, loop->var, loop->begin);
  whole.end = expr_substitute(a, row->begin, loop->var, loop->end);
  Expr *are_joined =
      expr_compare(a, FT_OP_EQ, expr_load(a, shortest, (ExprList){0}), expr_int(a, 0));
  StmtList body = stmts_clone(s->scan->tags, STMTS(stmt_with_body(a, loop, STMTS(measure))), NULL);
  PUSH(a, body,
       stmt_if(a, scan_tag(s->scan), are_joined,
               stmts_clone(s->scan->tags, STMTS(stmt_new(a, whole)), NULL),
               STMTS(stmt_with_body(a, loop, s->body))));
  s->body = body;
  slice_pass_condition(s, loop_runs(a, loop));
}

// As a polynomial in the iterator; 2 for anything worse.
static int degree_in(Expr *e, Var *iterator) {
  if (!expr_uses(e, iterator) || e->kind == EXPR_SYMBOL)
    return expr_uses(e, iterator);
  bool adds = expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB) || expr_is_op(e, FT_OP_NEG);
  if (e->type != FT_I64 || !(adds || expr_is_op(e, FT_OP_MUL)))
    return 2;
  int x = degree_in(e->args.at[0], iterator), y = degree_in(LAST(e->args), iterator);
  return adds ? (x > y ? x : y) : x + y;
}

// If every trip comes to the same places, where the values are linear in the iterator, the first
// and the last trip have the extremes, whichever way the strides point.
static bool has_extremes_at_ends(const Slice *s, Stmt *loop) {
  EACH (inner, stmts_flatten(s->scan->arena, s->body))
    if (exprs_use(EXPRS(inner->begin, inner->end, inner->cond), loop->var) ||
        (inner->value &&
         degree_in(inner->value, loop->var) > (inner->op == FT_OP_MIN || inner->op == FT_OP_MAX)))
      return false;
  return !s->sums;
}

static Stmt *first_and_last_trip(Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  Var *end = var_iterator(a, loop->var->name);
  Expr *trips = loop_trips(a, loop);
  Expr *trip = expr_mul(a, expr_symbol(a, end), expr_offset(a, trips, -1));
  return stmt_for(a, loop->tag, end, expr_int(a, 0), expr_min(a, trips, expr_int(a, 2)),
                  stmts_substitute(a, s->body, loop->var, loop_value(a, loop, trip)));
}

void slice_pass_loop(Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  if (s->sums ? skip_to_total(s, loop) : !slice_uses(s, loop->var) || skip_to_ends(s, loop)) {
    slice_pass_condition(s, loop_runs(a, loop));
    return;
  }
  slice_make_statements(s);
  if (rows_are_chained(s, loop))
    join_rows(s, loop);
  else if (has_extremes_at_ends(s, loop))
    s->body = stmt_list(a, first_and_last_trip(s, loop));
  else
    s->body = stmt_list(a, stmt_with_body(a, loop, s->body));
}

// Moves a division that is under a condition out of the loops that do not change its operands. It
// then runs also where C would skip it, so a divisor that would fault is replaced by 1.
//
// LLVM does not move such a division. Worse, LLVM 19's vectorizer runs it only if the first lane
// meets the condition, and so computes a wild address for the others.
#include "arith/digits.h"
#include "lower/passes/passes.h"

typedef struct {
  Arena *arena;
  Map changing;
  ExprList divisions; // the deepest first, since one may be part of another
} Search;

// Whether it is safe to compute before the loop, and has the same value there.
static bool is_fixed(const Search *s, Expr *e) {
  if (e->kind == EXPR_LOAD)
    return e->var->kind == VAR_LOCAL && !e->var->rank && !expr_uses_any(e, &s->changing);
  if (e->kind != EXPR_OP)
    return expr_is_speculable(e) && !expr_uses_any(e, &s->changing);
  EACH (arg, e->args)
    if (!is_fixed(s, arg))
      return false;
  return !type_is_float(e->args.at[0]->type) && e->op != FT_OP_SHL && e->op != FT_OP_SHR;
}

static bool has_variable_divisor(Expr *e) {
  return e->kind == EXPR_OP && op_divides(e->op) && e->args.at[1]->kind != EXPR_CONST;
}

static bool note_division(void *data, Expr *e) {
  Search *s = data;
  if (!has_variable_divisor(e) || !is_fixed(s, e))
    return true;
  int at = 0;
  for (; at < s->divisions.count && s->divisions.at[at]->depth >= e->depth; at++)
    if (expr_equal(s->divisions.at[at], e))
      return false;
  PUSH(s->arena, s->divisions, e);
  for (int i = s->divisions.count - 1; i > at; i--)
    s->divisions.at[i] = s->divisions.at[i - 1];
  s->divisions.at[at] = e;
  return false;
}

// The length of a row is computed whichever way its guard goes. It stays as it is, so that a row
// and a column that were cut from one subscript can be joined again.
static bool search_lazy_operands(void *data, Expr *e) {
  if (divisor_without_guard(((Search *)data)->arena, e) != e)
    return false;
  if (!expr_is_op(e, FT_OP_SELECT) && !expr_is_op(e, FT_OP_AND) && !expr_is_op(e, FT_OP_OR))
    return true;
  walk_expr(&(Walker){.expr = note_division, .data = data}, e);
  return false;
}

// What follows a jump is as good as under a condition.
static void search_list(Search *s, StmtList list) {
  bool may_be_skipped = false;
  EACH (stmt, list) {
    if (may_be_skipped || stmt->kind == FT_STMT_IF) {
      walk_stmt(&(Walker){.expr = note_division, .data = s}, stmt);
    } else {
      walk_own_exprs(&(Walker){.expr = search_lazy_operands, .data = s}, stmt);
      search_list(s, stmt->body);
      search_list(s, stmt->orelse);
    }
    may_be_skipped = may_be_skipped || stmts_jump_out(STMTS(stmt));
  }
}

static Expr *without_fault(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  if (e->kind != EXPR_OP || !op_divides(e->op) || expr_is_speculable(e))
    return e;
  Expr *x = e->args.at[0], *y = e->args.at[1];
  Expr *faults = expr_compare(a, FT_OP_EQ, y, expr_number(a, e->type, 0));
  if (type_is_signed(e->type)) {
    Expr *is_lowest = expr_compare(a, FT_OP_EQ, x, expr_const(a, e->type, type_lowest(e->type)));
    Expr *negates = expr_compare(a, FT_OP_EQ, y, expr_number(a, e->type, -1));
    faults = expr_or(a, faults, expr_and(a, negates, is_lowest));
  }
  return expr_binary(a, e->op, x, expr_select(a, faults, expr_number(a, e->type, 1), y));
}

static void hoist_from(const Rewriter *r, Stmt *loop, StmtList *out) {
  Pass *p = r->data;
  Arena *a = p->arena;
  if (loop->kind != FT_STMT_FOR || loop->marks.vector_width) {
    PUSH(a, *out, loop->marks.vector_width ? loop : rewrite_parts(r, loop));
    return;
  }
  Search s = {a};
  note_changing(a, &s.changing, STMTS(loop));
  search_list(&s, loop->body);
  StmtList list = {0};
  EACH (e, s.divisions) {
    Var *quotient = var_new(a, VAR_LOCAL, "quotient", e->type, 0);
    Expr *value = rewrite_expr(&(Rewriter){a, .expr = without_fault}, e);
    PUSH(a, list, stmt_var_def(a, tag_hidden(&p->tags, loop->tag), quotient, (ExprList){0}));
    PUSH(a, list, stmt_store(a, tag_hidden(&p->tags, loop->tag), quotient, (ExprList){0}, value));
    Expr *load = expr_load(a, quotient, (ExprList){0});
    loop = stmt_with_body(a, loop, stmts_replace_exprs(a, loop->body, EXPRS(e), EXPRS(load)));
  }
  PUSH(a, list, rewrite_parts(r, loop));
  APPEND(a, *out, list);
}

StmtList hoist_divisions(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, p, .stmt = hoist_from}, list);
}

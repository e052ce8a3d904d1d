// Moves the parts of a condition outward, as far as they stay the same, where that copies no code:
// out of a loop that does nothing else, and in a vector loop from a mask to a branch. Only parts
// that cannot fail and read no memory move, so it does not matter when they are evaluated.
#include "ast/structure.h"
#include "lower/passes.h"

static void structure_loop(const Rewriter *r, Stmt *s, StmtList *out) {
  bool is_marked =
      s->kind == FT_STMT_FOR && (s->marks.vector_width || s->marks.unroll || s->marks.parallel);
  PUSH(r->arena, *out, is_marked ? structure_jumps(r->data, s) : rewrite_parts(r, s));
}

// A marked loop's body will be copied, so its jumps to the next trip become conditions.
StmtList remove_continues(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, &p->tags, .stmt = structure_loop}, list);
}

typedef struct {
  Expr *steady, *rest; // either may be null, for true
} Parts;

static void split_condition(Arena *a, Expr *cond, Var *symbol, Parts *parts) {
  if (expr_is_op(cond, FT_OP_AND)) {
    EACH (operand, cond->args)
      split_condition(a, operand, symbol, parts);
    return;
  }
  Expr *negated = expr_is_op(cond, FT_OP_NOT) ? cond->args.at[0] : NULL;
  if (negated && expr_is_op(negated, FT_OP_OR)) {
    EACH (operand, negated->args)
      split_condition(a, expr_not(a, operand), symbol, parts);
    return;
  }
  Expr **side =
      expr_is_speculable(cond) && !expr_uses(cond, symbol) ? &parts->steady : &parts->rest;
  *side = expr_and(a, *side, cond);
}

// Of an <If> with one branch; otherwise nothing is steady.
static Parts parts_of(Arena *a, Stmt *s, Var *symbol, StmtList *branch) {
  Parts parts = {0};
  if (s->kind != FT_STMT_IF || (s->body.count && s->orelse.count))
    return parts;
  split_condition(a, s->body.count ? s->cond : expr_not(a, s->cond), symbol, &parts);
  *branch = s->body.count ? s->body : s->orelse;
  if (parts.steady && parts.rest)
    *branch = stmt_list(a, stmt_if(a, s->tag, parts.rest, *branch, (StmtList){0}));
  return parts;
}

static bool only_sets_own_locals(Arena *a, StmtList list) {
  VarList declared = {0};
  EACH (s, list) {
    if (s->kind == FT_STMT_VAR_DEF)
      PUSH(a, declared, s->var);
    else if (!stmt_is_write(s) || !CONTAINS(declared, s->var))
      return false;
  }
  return !stmts_have_effects(list);
}

// The rewriter's data is the lane of the vector loop around, or null.
static void hoist(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Var *lane = s->marks.vector_width ? s->var : r->data;
  s = rewrite_parts(&(Rewriter){a, (void *)lane, .stmt = hoist}, s);
  StmtList branch;
  if (s->kind == FT_STMT_FOR && s->body.count && !s->marks.parallel) {
    StmtList body = SLICE(s->body, 0, s->body.count - 1);
    Parts parts = parts_of(a, LAST(s->body), s->var, &branch);
    if (parts.steady && only_sets_own_locals(a, body)) {
      APPEND(a, body, branch);
      s = stmt_if(a, s->tag, parts.steady, STMTS(stmt_with_body(a, s, body)), (StmtList){0});
    }
  } else if (lane) {
    Parts parts = parts_of(a, s, lane, &branch);
    if (parts.steady && parts.rest)
      s = stmt_if(a, s->tag, parts.steady, branch, (StmtList){0});
  }
  PUSH(a, *out, s);
}

StmtList hoist_conditions(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, .stmt = hoist}, list);
}

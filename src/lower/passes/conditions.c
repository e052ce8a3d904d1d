// Moves the parts of a condition outward, as far as they stay the same, where that copies no code:
// out of a loop that does nothing else, and in a vector loop from a mask to a branch. Only parts
// that cannot fail and read no memory move, so it does not matter when they are evaluated.
#include "ast/structure.h"
#include "lower/passes/margins.h"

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
  Expr *invariant, *rest; // either may be null, for true
} Conjuncts;

static void split_condition(Arena *a, Expr *cond, Var *symbol, Conjuncts *parts) {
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
      expr_is_speculable(cond) && !expr_uses(cond, symbol) ? &parts->invariant : &parts->rest;
  *side = expr_and(a, *side, cond);
}

// Of an <If> with one branch; otherwise both parts are null.
static Conjuncts parts_of(Arena *a, Stmt *s, Var *symbol, StmtList *branch) {
  Conjuncts parts = {0};
  if (s->kind != FT_STMT_IF || (s->body.count && s->orelse.count))
    return parts;
  split_condition(a, s->body.count ? s->cond : expr_not(a, s->cond), symbol, &parts);
  *branch = s->body.count ? s->body : s->orelse;
  if (parts.invariant && parts.rest)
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

// Lifts the invariant part of the condition that a loop ends with out of it.
static Stmt *hoist_from_loop(Arena *a, Stmt *loop) {
  StmtList body = SLICE(loop->body, 0, loop->body.count - 1), branch;
  Conjuncts parts = parts_of(a, LAST(loop->body), loop->var, &branch);
  if (!parts.invariant || !only_sets_own_locals(a, body))
    return loop;
  APPEND(a, body, branch);
  return stmt_if(a, loop->tag, parts.invariant, STMTS(stmt_with_body(a, loop, body)),
                 (StmtList){0});
}

// A load that all lanes share must not run under an empty mask, which takes a branch for each
// vector. If the mask is a range of lanes, one test ahead of the loop can tell whether it will run
// at all.
static Stmt *hoist_shared_loads(Pass *p, Stmt *loop) {
  Arena *a = p->arena;
  StmtList body = SLICE(loop->body, 0, loop->body.count - 1), before = {0};
  Stmt *last = LAST(loop->body);
  ThresholdList range = {0};
  Expr *low, *high;
  if (last->kind != FT_STMT_IF || last->orelse.count || loop->step != 1 ||
      !expr_is_speculable(loop_trips(a, loop)) || !only_sets_own_locals(a, body) ||
      !thresholds_of_condition(a, last->cond, &range) ||
      !thresholds_range(a, loop, range, &low, &high))
    return loop;
  ExprList loads = {0}, values = {0}, scalar = {0};
  EACH (load, certain_loads(a, last->body)) {
    if (!load->args.count || expr_uses(load, loop->var) || !load_is_unchanged(p, load, loop))
      continue;
    Var *value = var_new(a, VAR_LOCAL, load->var->name, load->type, 0);
    PUSH(a, before, stmt_var_def(a, last->tag, value, scalar));
    PUSH(a, before, stmt_store(a, last->body.at[0]->tag, value, scalar, load));
    PUSH(a, loads, load);
    PUSH(a, values, expr_load(a, value, scalar));
  }
  if (!loads.count)
    return loop;
  PUSH(a, before, stmt_with_body(a, loop, stmts_replace_exprs(a, loop->body, loads, values)));
  return stmt_if(a, loop->tag, expr_compare(a, FT_OP_LT, low, high), before, (StmtList){0});
}

// The loop is `s` itself, or the one statement under it.
static Stmt *hoist_from_vector(Pass *p, Stmt *s) {
  if (s->kind == FT_STMT_FOR)
    return hoist_shared_loads(p, s);
  Stmt *inner = hoist_shared_loads(p, s->body.at[0]);
  if (inner->kind == FT_STMT_FOR)
    return s;
  return stmt_if(p->arena, s->tag, expr_and(p->arena, s->cond, inner->cond), inner->body,
                 (StmtList){0});
}

typedef struct {
  Pass *pass;
  Var *lane; // of the vector loop around, or null
} Hoisting;

static void hoist(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Hoisting inner = *(Hoisting *)r->data;
  bool is_vector = s->marks.vector_width;
  inner.lane = is_vector ? s->var : inner.lane;
  s = rewrite_parts(&(Rewriter){a, &inner, .stmt = hoist}, s);
  if (s->kind == FT_STMT_FOR && s->body.count && !s->marks.parallel) {
    s = hoist_from_loop(a, s);
    s = is_vector ? hoist_from_vector(inner.pass, s) : s;
  } else if (inner.lane) {
    StmtList branch;
    Conjuncts parts = parts_of(a, s, inner.lane, &branch);
    if (parts.invariant && parts.rest)
      s = stmt_if(a, s->tag, parts.invariant, branch, (StmtList){0});
  }
  PUSH(a, *out, s);
}

StmtList hoist_conditions(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, &(Hoisting){p}, .stmt = hoist}, list);
}

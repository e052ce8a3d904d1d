// People clamp an integer in many ways, such as `if ((unsigned)v > 255) v = v < 0 ? 0 : 255`. As a
// minimum and a maximum that is two vector instructions, or none if the result is then packed.
//
// A candidate only compares one value with constants, and gives that value or a constant. Between
// two neighbouring constants it is then flat or the identity, and so is a clamp. So the two are
// equal everywhere if they are equal around each constant.
#include "lower/passes/passes.h"
#include "support/number.h"

enum { MOST_CONSTANTS = 16 };

typedef struct {
  Arena *arena;
  Expr *subject;
  LIST(int64_t) turns; // values of the subject at which something may change
} Candidate;

// The first expression that is asked about becomes the subject.
static bool is_subject(Candidate *c, Expr *e) {
  if (!c->subject && e->type == FT_I32 && !expr_has_call(e))
    c->subject = e;
  return c->subject && expr_equal(c->subject, e);
}

static bool turns_at(Candidate *c, int64_t value) {
  PUSH(c->arena, c->turns, value);
  return c->turns.count <= MOST_CONSTANTS;
}

// Truth values with two operands are comparisons, if they are not logic.
static bool is_test(Candidate *c, Expr *e) {
  if (expr_is_op(e, FT_OP_NOT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR))
    return is_test(c, e->args.at[0]) && is_test(c, LAST(e->args));
  int64_t limit, k = 0;
  if (e->kind != EXPR_OP || e->args.count != 2 || !expr_is_int(e->args.at[1], &limit))
    return false;
  Expr *side = e->args.at[0];
  if (side->type == FT_U32 && expr_is_op(side, FT_OP_CAST)) {
    side = side->args.at[0];
    if (expr_is_op(side, FT_OP_ADD) && expr_is_int(side->args.at[1], &k))
      side = side->args.at[0];
    return is_subject(c, side) && turns_at(c, -k) && turns_at(c, limit - k);
  }
  // `v & ~255` is 0 from 0 to 255.
  bool tests_zero = limit == 0 && (e->op == FT_OP_EQ || e->op == FT_OP_NE);
  if (tests_zero && expr_is_op(side, FT_OP_BIT_AND) && side->type == FT_I32 &&
      expr_is_int(side->args.at[1], &k) && k < 0 && (-k & (-k - 1)) == 0)
    return is_subject(c, side->args.at[0]) && turns_at(c, 0) && turns_at(c, -k);
  return is_subject(c, side) && turns_at(c, limit);
}

static bool is_piecewise(Candidate *c, Expr *e) {
  int64_t value;
  if (expr_is_int(e, &value))
    return turns_at(c, value);
  if (c->subject && is_subject(c, e))
    return true;
  if (expr_is_op(e, FT_OP_SELECT) && !is_test(c, e->args.at[0]))
    return false;
  return (expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_MIN) || expr_is_op(e, FT_OP_MAX)) &&
         is_piecewise(c, e->args.at[e->args.count - 2]) && is_piecewise(c, LAST(e->args));
}

static Expr *folded_at(const Candidate *c, Expr *e, int64_t subject) {
  if (expr_equal(e, c->subject))
    return expr_number(c->arena, FT_I32, (double)subject);
  ExprList args = {0};
  EACH (arg, e->args)
    PUSH(c->arena, args, folded_at(c, arg, subject));
  if (expr_is_op(e, FT_OP_CAST))
    return expr_cast(c->arena, e->type, args.at[0]);
  return args.count ? expr_fold(c->arena, e->op, args) : e;
}

// Null unless the choice is a clamp.
static Expr *as_clamp(Arena *a, Expr *choice) {
  Candidate c = {a};
  int64_t low, high;
  if (choice->type != FT_I32 || !expr_is_op(choice, FT_OP_SELECT) || !is_piecewise(&c, choice) ||
      !expr_is_int(folded_at(&c, choice, INT32_MIN), &low) ||
      !expr_is_int(folded_at(&c, choice, INT32_MAX), &high) || low >= high)
    return NULL;
  EACH (turn, c.turns)
    for (int64_t near = turn - 1; near <= turn + 1; near++) {
      int64_t at = (int32_t)(uint32_t)near;
      if (!expr_is(folded_at(&c, choice, at), max64(low, min64(at, high))))
        return NULL;
    }
  Expr *e = c.subject;
  if (low > INT32_MIN)
    e = expr_binary(a, FT_OP_MAX, e, expr_number(a, FT_I32, (double)low));
  return high < INT32_MAX ? expr_binary(a, FT_OP_MIN, e, expr_number(a, FT_I32, (double)high)) : e;
}

// What the statements leave in the cell of `store`, before the conversion to its type. Null unless
// they do nothing but choose that. Only a scalar local may be left as it is.
static Expr *value_left(Arena *a, StmtList list, Stmt *store) {
  Stmt *s = list.count == 1 ? list.at[0] : NULL;
  bool is_scalar = store->var->kind == VAR_LOCAL && !store->var->rank && store->var->type == FT_I32;
  if (!s)
    return is_scalar && !list.count ? expr_load(a, store->var, store->index) : NULL;
  if (s->kind == FT_STMT_IF) {
    Expr *yes = value_left(a, s->body, store), *no = yes ? value_left(a, s->orelse, store) : NULL;
    return no ? expr_select(a, s->cond, yes, no) : NULL;
  }
  if (!stmt_is_write(s) || s->var != store->var || !exprs_equal(s->index, store->index))
    return NULL;
  Expr *value = s->value;
  if (s->kind == FT_STMT_REDUCE_TO)
    return is_scalar && value->type == FT_I32 && !s->marks.reduce
               ? expr_binary(a, s->op, expr_load(a, s->var, s->index), value)
               : NULL;
  if (expr_is_op(value, FT_OP_CAST) && value->type != FT_I32)
    value = value->args.at[0];
  value = value->kind == EXPR_CONST && type_is_integer(value->type) ? expr_cast(a, FT_I32, value)
                                                                    : value;
  return value->type == FT_I32 ? value : NULL;
}

static Expr *clamp_choice(const Rewriter *r, Expr *e) {
  Expr *clamp = as_clamp(r->arena, e);
  return clamp ? clamp : e;
}

static void clamp_branches(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Stmt *store = s;
  while (store->kind == FT_STMT_IF && store->body.count)
    store = store->body.at[0];
  bool may_be_one = store != s && s->size <= MOST_CONSTANTS && stmt_is_write(store) &&
                    type_is_integer(store->var->type) && ft_type_size(store->var->type) <= 4;
  Expr *choice = may_be_one ? value_left(a, STMTS(s), store) : NULL;
  Expr *clamp = choice ? as_clamp(a, choice) : NULL;
  PUSH(a, *out,
       clamp ? stmt_store(a, store->tag, store->var, store->index,
                          expr_cast(a, store->var->type, clamp))
             : rewrite_parts(r, s));
}

// LLVM finds the clamps of plain loops itself.
static void search_vectors(const Rewriter *r, Stmt *s, StmtList *out) {
  Rewriter inside = {r->arena, .expr = clamp_choice, .stmt = clamp_branches};
  PUSH(r->arena, *out, rewrite_parts(s->marks.vector_width ? &inside : r, s));
}

StmtList find_clamps(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, .stmt = search_vectors}, list);
}

// reroll: a loop whose body is k copies of one body, each a k-th of a trip further on, becomes a
// loop of k times the trips. The new body is guessed from the first copy, and then checked to give
// every copy, so the same stores happen in the same order. One sum of k terms counts as k copies
// where its additions may be regrouped, and so do k sums that are added together afterwards.
#include "arith/polynomial.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/idioms/idioms.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"

#include <ft/idioms.h>

enum { MAX_COPIES = 64 };

typedef struct {
  Arena *arena;
  Var *trip, *part; // number the trips of the old loop, and of the new one
  int copies;
  StmtList body; // of the new loop
} Rolled;

static bool is_sum_or_product(Expr *e) {
  return e->type == FT_I64 && (expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB) ||
                               expr_is_op(e, FT_OP_MUL) || expr_is_op(e, FT_OP_NEG));
}

// Writes `part` for `copies * trip`. Any other use of `trip` stays.
static Expr *in_parts(const Rewriter *w, Expr *e) {
  const Rolled *r = w->data;
  Arena *a = w->arena;
  if (!is_sum_or_product(e) || !expr_uses(e, r->trip))
    return e;
  Polynomial rest = polynomial_of(a, e);
  Polynomial whole = polynomial_of(a, expr_scale(a, expr_symbol(a, r->trip), r->copies));
  Expr *factor = polynomial_expr(a, polynomial_divide(a, &rest, whole));
  return expr_add(a, expr_mul(a, expr_symbol(a, r->part), factor), polynomial_expr(a, rest));
}

static bool same_exprs(Arena *a, ExprList x, ExprList y);

static bool same_value(Arena *a, Expr *x, Expr *y) {
  if (!x || !y || expr_equal(x, y))
    return !x == !y;
  if (x->type != y->type)
    return false;
  if (x->type == FT_I64 && !polynomial_of(a, expr_sub(a, x, y)).count)
    return true;
  return x->kind == y->kind && x->args.count && x->op == y->op &&
         (x->kind == EXPR_OP || x->var == y->var) && same_exprs(a, x->args, y->args);
}

static bool same_exprs(Arena *a, ExprList x, ExprList y) {
  for (int i = 0; i < x.count && x.count == y.count; i++)
    if (!same_value(a, x.at[i], y.at[i]))
      return false;
  return x.count == y.count;
}

static bool same_stmts(Arena *a, StmtList x, StmtList y) {
  for (int i = 0; i < x.count && x.count == y.count; i++) {
    Stmt *s = x.at[i], *t = y.at[i];
    if (s->kind != t->kind || s->var != t->var || s->op != t->op ||
        !same_exprs(a, s->index, t->index) || !same_value(a, s->value, t->value) ||
        !same_value(a, s->cond, t->cond) || !same_stmts(a, s->body, t->body) ||
        !same_stmts(a, s->orelse, t->orelse))
      return false;
  }
  return x.count == y.count;
}

static bool rolls_up(Rolled *r, StmtList body) {
  Arena *a = r->arena;
  int length = body.count / r->copies;
  r->body = rewrite_stmts(&(Rewriter){a, r, in_parts}, SLICE(body, 0, length));
  if (stmts_use(r->body, r->trip) || !stmts_use(r->body, r->part))
    return false;
  Expr *first = expr_scale(a, expr_symbol(a, r->trip), r->copies);
  for (int k = 0; k < r->copies; k++)
    if (!same_stmts(a, stmts_substitute(a, r->body, r->part, expr_offset(a, first, k)),
                    SLICE(body, k * length, (k + 1) * length)))
      return false;
  return true;
}

static bool find_copies(Rolled *r, StmtList body) {
  for (r->copies = body.count < MAX_COPIES ? body.count : MAX_COPIES; r->copies > 1; r->copies--)
    if (body.count % r->copies == 0 && rolls_up(r, body))
      return true;
  r->copies = 1;
  return false;
}

// A sum that starts from 0, as one kept in a temporary does, has no term for that.
static void add_terms(Arena *a, Stmt *sum, Expr *e, StmtList *out) {
  if (expr_is_op(e, FT_OP_ADD)) {
    EACH (term, e->args)
      add_terms(a, sum, term, out);
  } else if (e->kind != EXPR_CONST || e->value.u) {
    struct ft_stmt one = *sum;
    one.value = e;
    PUSH(a, *out, stmt_new(a, one));
  }
}

// The other terms of a sum that starts with `cell`; null if it does not.
static Expr *terms_after(Arena *a, Expr *sum, Expr *cell) {
  if (!expr_is_op(sum, FT_OP_ADD))
    return NULL;
  if (expr_equal(sum->args.at[0], cell))
    return sum->args.at[1];
  Expr *earlier = terms_after(a, sum->args.at[0], cell);
  return earlier ? expr_binary(a, FT_OP_ADD, earlier, sum->args.at[1]) : NULL;
}

// `s = s + x + y` as `s += x + y`, if its additions may be regrouped.
static Stmt *as_reduction(Arena *a, Stmt *s, unsigned fp) {
  Expr *terms =
      s->kind == FT_STMT_STORE ? terms_after(a, s->value, expr_load(a, s->var, s->index)) : NULL;
  Stmt *sum = terms ? stmt_reduce(a, s->tag, FT_OP_ADD, s->var, s->index, terms) : NULL;
  return sum && reduction_commutes(sum, fp) ? sum : s;
}

static StmtList term_by_term(Arena *a, StmtList body, unsigned fp) {
  StmtList out = {0};
  EACH (written, body) {
    Stmt *s = as_reduction(a, written, fp);
    if (s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD && reduction_commutes(s, fp) &&
        !expr_uses(s->value, s->var) && !exprs_use(s->index, s->var))
      add_terms(a, s, s->value, &out);
    else
      PUSH(a, out, written);
  }
  return out;
}

// What ft_no_deps said of the old trips says nothing of the parts of one.
static void drop_promises(const Rewriter *r, Stmt *s, StmtList *out) {
  struct ft_stmt plain = *rewrite_parts(r, s);
  plain.promises = (PromiseList){0};
  PUSH(r->arena, *out, stmt_new(r->arena, plain));
}

static Rolled roll_up(Arena *a, Func *f, Stmt *loop, unsigned fp) {
  Rolled r = {a, var_iterator(a, "trip"), var_iterator(a, loop->var->name), 1};
  StmtList body;
  if (!body_without_temporaries(a, f, loop, &body))
    return r;
  body = rewrite_stmts(&(Rewriter){a, .stmt = drop_promises}, body);
  Expr *trip = expr_symbol(a, r.trip);
  body = stmts_substitute(a, body, loop->var, loop_value(a, loop, trip));
  body = simplify_exprs_in(
      a, facts_assume(a, NULL, expr_compare(a, FT_OP_GE, trip, expr_int(a, 0))), body);
  if (!find_copies(&r, body))
    find_copies(&r, term_by_term(a, with_one_sum(a, f, loop, body, fp), fp));
  return r;
}

static bool find_stride(void *loop, Expr *e) {
  Stmt **s = loop;
  if (*s && expr_is_op(e, FT_OP_MUL) && expr_uses(e, (*s)->var))
    *s = NULL;
  return *s;
}

int unrolled_copies(Arena *a, Func *f, Stmt *loop, unsigned fp) {
  Stmt *without_stride = loop->step == 1 || loop->step == -1 ? loop : NULL;
  walk_stmts(&(Walker){.expr = find_stride, .data = &without_stride}, loop->body);
  return without_stride ? 1 : roll_up(a, f, loop, fp).copies;
}

static void reroll(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  if (loop->marks.parallel || loop->marks.vector_width || loop->marks.unroll)
    refuse(step, FT_UNSUPPORTED, loop, "a marked loop cannot be rolled up");
  Rolled r = roll_up(a, step->func, loop, step->fp);
  if (r.copies == 1)
    refuse(step, FT_UNSUPPORTED, loop,
           "the body of `%s` is not copies of the same stores at equal distances",
           step_name(step, loop));
  require_testable(step, STMTS(loop)); // loads have moved past stores to other arrays
  Facts *facts = step_facts(step, loop);
  struct ft_stmt rolled = *loop;
  rolled.tag = tag_derive(&step->tags, "reroll", loop->tag, NULL);
  rolled.var = r.part;
  rolled.begin = expr_int(a, 0);
  rolled.end = simplify_expr(a, facts, expr_scale(a, loop_trips(a, loop), r.copies));
  rolled.step = 1;
  if (stmts_change(loop->body, rolled.end))
    refuse(step, FT_UNSUPPORTED, loop, "the body changes where the loop starts");
  rolled.body = simplify_exprs_in(a, facts, stmts_clone(&step->tags, r.body, "reroll"));
  Stmt *result = stmt_new(a, rolled);
  step_replace(step, loop, STMTS(result));
  step_result(step, result);
}

Primitive reroll_step = {
    .name = "reroll",
    .help = "Rolls up a loop that was unrolled by hand.",
    .params = {{"loop", ARG_LOOP}},
    .results = {"loop"},
    .run = reroll,
};

const char *ft_reroll(ft_schedule *s, const char *loop) {
  return APPLY(s, reroll, {loop}).at[0];
}

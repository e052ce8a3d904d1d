// Loops whose bounds vary with the loops around them in a way that no formula follows, as over the
// rows of a sparse matrix. A scan before the nest finds how far they reach. It evaluates only
// bounds and conditions that the nest evaluates too, and that the nest does not change.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

// A hidden copy of a loop or a branch, without its marks and around another body.
static StmtList scan_level(Step *step, Stmt *s, StmtList body) {
  Arena *a = step->arena;
  if (s->kind != FT_STMT_FOR)
    return stmts_guarded(&step->tags, s->tag, s->cond, body);
  Stmt *loop = stmt_new(a, (struct ft_stmt){FT_STMT_FOR, tag_hidden(&step->tags, s->tag), s->var,
                                            .begin = s->begin, .end = s->end, .step = s->step,
                                            .body = body});
  return stmt_list(a, loop_renamed(a, loop, s->var->name));
}

// A new local that holds the least or the greatest of `first` and the values of `e` at the last
// statement of a perfect nest.
static Expr *scan(Step *step, StmtList chain, const char *name, Op op, int64_t first, Expr *e) {
  Arena *a = step->arena;
  Stmt *top = chain.at[0], *inner = LAST(chain);
  EACH (s, chain)
    if (s->kind == FT_STMT_FOR ? stmts_change_bounds(top->body, s)
                               : s->cond && stmts_change(top->body, s->cond))
      refuse(step, FT_UNSUPPORTED, inner,
             "the trips of `%s` cannot be known ahead, since `%s` changes what they depend on",
             step_name(step, inner), step_name(step, top));
  require_testable(step, STMTS(top));
  Var *var = var_new(a, VAR_LOCAL, step_fresh_name(step, name), FT_I64, 0);
  ExprList none = {0};
  StmtList loops =
      stmt_list(a, stmt_reduce(a, tag_hidden(&step->tags, inner->tag), op, var, none, e));
  for (int i = chain.count - 2; i >= 0; i--)
    loops = scan_level(step, chain.at[i], loops);
  step_replace(
      step, top,
      STMTS(stmt_var_def(a, tag_hidden(&step->tags, inner->tag), var, none),
            stmt_store(a, tag_hidden(&step->tags, inner->tag), var, none, expr_int(a, first)),
            loops.at[0], top));
  return expr_load(a, var, none);
}

static StmtList loops_among(Arena *a, StmtList chain) {
  StmtList loops = {0};
  EACH (s, chain)
    if (s->kind == FT_STMT_FOR)
      PUSH(a, loops, s);
  return loops;
}

Expr *longest_row(Step *step, StmtList chain) {
  enum { SHORT_ROW = 1024 };
  Arena *a = step->arena;
  Stmt *inner = LAST(chain);
  Expr *trips = simplify_expr(a, NULL, loop_trips(a, inner));
  Expr *bound = bound_over_loops(a, trips, loops_among(step->scratch, chain), true);
  if (bound == trips)
    return trips;
  int64_t most = loop_max_trips(a, step_facts(step, inner), inner);
  return most <= SHORT_ROW ? expr_int(a, most)
         : bound           ? bound
                           : scan(step, chain, "longest", FT_OP_MAX, 0, trips);
}

// The loop counts its trips from 0, as far as the longest row does.
static void pad_trips(Step *step, StmtList chain) {
  Arena *a = step->arena;
  Stmt *inner = LAST(chain);
  Expr *trip = expr_symbol(a, inner->var);
  struct ft_stmt padded = *inner;
  padded.begin = expr_int(a, 0);
  padded.end = longest_row(step, chain);
  padded.step = 1;
  Expr *is_real = expr_compare(a, FT_OP_LT, trip, loop_trips(a, inner));
  padded.body = stmts_guarded(&step->tags, inner->tag, simplify_expr(a, NULL, is_real),
                              loop_body_at(a, inner, loop_value(a, inner, trip)));
  step_replace(step, inner, STMTS(stmt_new(a, padded)));
}

// The loop runs over the values of all rows.
static void pad_values(Step *step, StmtList chain) {
  Arena *a = step->arena;
  Stmt *inner = LAST(chain);
  bool rises = inner->step > 0;
  Expr *i = expr_symbol(a, inner->var), *gone = expr_sub(a, i, inner->begin);
  Expr *is_real = expr_and(a, expr_not(a, loop_precedes(a, inner, i, inner->begin)),
                           loop_precedes(a, inner, i, inner->end));
  Expr *phase = expr_floor_mod(a, gone, rises ? inner->step : -inner->step);
  is_real = expr_and(a, is_real, expr_compare(a, FT_OP_EQ, phase, expr_int(a, 0)));
  Stmt *has_trips =
      stmt_if(a, inner->tag, loop_makes_a_trip(a, inner), (StmtList){0}, (StmtList){0});
  StmtList around = LIST_COPY(step->scratch, chain);
  LAST(around) = has_trips;
  PUSH(step->scratch, around, inner);
  int64_t far = rises ? INT64_MAX / 4 : -INT64_MAX / 4; // so that their difference fits
  struct ft_stmt padded = *inner;
  padded.begin = scan(step, around, "first", rises ? FT_OP_MIN : FT_OP_MAX, far, inner->begin);
  padded.end = scan(step, around, "past", rises ? FT_OP_MAX : FT_OP_MIN, -far, inner->end);
  padded.step = rises ? 1 : -1;
  padded.body =
      stmts_guarded(&step->tags, inner->tag, simplify_expr(a, NULL, is_real), inner->body);
  step_replace(step, inner, STMTS(stmt_new(a, padded)));
}

static bool comes_before(StmtList order, Stmt *x, Stmt *y) {
  EACH (loop, order)
    if (loop->tag->id == x->tag->id || loop->tag->id == y->tag->id)
      return loop->tag->id != y->tag->id;
  return true;
}

// Whether the range of the chain's last loop has no bound outside the loops that it is to leave.
static bool is_ragged(Arena *a, StmtList chain, StmtList order) {
  StmtList left = {0};
  EACH (loop, loops_among(a, chain))
    if (!comes_before(order, loop, LAST(chain)))
      PUSH(a, left, loop);
  Expr *i = expr_symbol(a, LAST(chain)->var);
  return !bound_over_loops(a, i, left, true) || !bound_over_loops(a, i, left, false);
}

bool pad_ragged_loops(Step *step, StmtList order, bool by_trips) {
  bool has_padded = false;
  EACH (loop, loops_among(step->scratch, nest_chain(step, order))) {
    Stmt *top = nest_chain(step, order).at[0];
    StmtList chain = stmt_path(step->scratch, top, loop->tag->id);
    if (!is_ragged(step->scratch, chain, order))
      continue;
    (by_trips ? pad_trips : pad_values)(step, chain);
    has_padded = true;
  }
  return has_padded;
}

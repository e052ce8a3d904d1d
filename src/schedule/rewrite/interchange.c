// Rebuilds a perfect nest with its loops in a new order, over the same iterations.
//
// A loop keeps its bounds if they still make sense; otherwise they come from reordered_bounds.c.
// The branches and blocks between the loops go as far out as they can. A bound or a condition that
// may fault is evaluated only where the old nest would have evaluated it.
#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reordered_bounds.h"
#include "schedule/rewrite/reshape.h"

typedef struct {
  Stmt *stmt;
  bool is_placed;
  bool is_exact; // wherever the new nest gets past it, its old bounds or condition hold
  Expr *guard;   // what must still be tested, once all loops are placed
} Link;

typedef struct {
  Step *step;
  Arena *arena;
  StmtList chain;
  Link *links;    // one for each statement of the chain
  StmtList heads; // of the new nest, outermost first; their bodies are filled in last
  Facts *facts;
} Nest;

static StmtList unplaced_loops(const Nest *nest) {
  StmtList loops = {0};
  for (int i = 0; i < nest->chain.count; i++)
    if (nest->chain.at[i]->kind == FT_STMT_FOR && !nest->links[i].is_placed)
      PUSH(nest->arena, loops, nest->chain.at[i]);
  return loops;
}

static bool is_in_scope(const Nest *nest, Expr *e) {
  return !expr_uses_loops(e, unplaced_loops(nest));
}

static bool bounds_are_in_scope(const Nest *nest, Stmt *loop) {
  return is_in_scope(nest, loop->begin) && is_in_scope(nest, loop->end);
}

static void add_head(Nest *nest, Stmt *head) {
  PUSH(nest->arena, nest->heads, head);
  if (head->kind == FT_STMT_FOR)
    nest->facts = facts_in_loop(nest->arena, nest->facts, head);
  else if (head->cond)
    nest->facts = facts_assume(nest->arena, nest->facts, head->cond);
}

static void add_guard(Nest *nest, Stmt *near, Expr *cond) {
  cond = cond ? simplify_expr(nest->arena, nest->facts, cond) : NULL;
  if (cond && !expr_is(cond, 1))
    add_head(nest, stmt_if(nest->arena, tag_hidden(&nest->step->tags, near->tag), cond,
                           (StmtList){0}, (StmtList){0}));
}

static void place_wrapper(Nest *nest, Link *link) {
  link->is_placed = link->is_exact = true;
  add_head(nest, link->stmt);
}

// Whether the tests that the old nest made on its way to this link can all be made now.
static bool can_reach(const Nest *nest, int position) {
  for (int i = 0; i < position; i++) {
    const Link *link = &nest->links[i];
    Stmt *s = link->stmt;
    if (link->is_placed ? !link->is_exact
                        : !is_in_scope(nest, s->cond) || !bounds_are_in_scope(nest, s))
      return false;
  }
  return true;
}

static void reach(Nest *nest, int position) {
  for (int i = 0; i < position; i++) {
    Link *link = &nest->links[i];
    if (!link->is_placed && link->stmt->kind == FT_STMT_FOR)
      add_guard(nest, link->stmt, loop_makes_a_trip(nest->arena, link->stmt));
    else if (!link->is_placed)
      place_wrapper(nest, link);
  }
}

static void place_ready_wrappers(Nest *nest) {
  for (int i = 0; i < nest->chain.count; i++) {
    Link *link = &nest->links[i];
    Expr *cond = link->stmt->cond;
    if (link->is_placed || link->stmt->kind == FT_STMT_FOR || !is_in_scope(nest, cond))
      continue;
    if (cond && !expr_is_harmless(nest->arena, cond)) {
      if (!can_reach(nest, i))
        continue;
      reach(nest, i);
    }
    place_wrapper(nest, link);
  }
}

static _Noreturn void refuse_bounds(const Nest *nest, Stmt *loop) {
  refuse(nest->step, FT_UNSUPPORTED, loop,
         "the bounds of `%s` cannot be computed outside the loops that they depend on",
         step_name(nest->step, loop));
}

// For a side that elimination left open: a bound over all trips of the loops that it has left.
static Expr *loose_limit(const Nest *nest, Stmt *loop, bool upper) {
  enum { FARTHEST = 1 << 20 };
  Arena *a = nest->arena;
  Expr *i = expr_symbol(a, loop->var);
  Expr *bound = bound_over_loops(a, i, unplaced_loops(nest), upper);
  if (!bound || !expr_is_harmless(a, bound)) {
    Interval range = expr_interval(a, facts_in_loop(a, step_facts(nest->step, loop), loop), i);
    int64_t value = upper ? range.high : range.low;
    if (value < -FARTHEST || value > FARTHEST)
      refuse_bounds(nest, loop);
    bound = expr_int(a, value);
  }
  return expr_offset(a, bound, upper);
}

// A strided loop starts on its old grid, or if that has moved inside it, tests each value.
static Stmt *with_new_bounds(Nest *nest, Link *link, const Elimination *found) {
  Arena *a = nest->arena;
  Stmt *loop = link->stmt;
  Expr *low = tightest_limit(a, nest->facts, found->lower);
  Expr *past = tightest_limit(a, nest->facts, found->upper);
  low = low ? low : loose_limit(nest, loop, false);
  past = past ? past : loose_limit(nest, loop, true);
  int64_t sign = loop->step > 0 ? 1 : -1, stride = sign * loop->step;
  struct ft_stmt head = *loop;
  head.begin = sign > 0 ? low : expr_offset(a, past, -1);
  head.end = sign > 0 ? past : expr_offset(a, low, -1);
  if (stride > 1 && is_in_scope(nest, loop->begin)) {
    Expr *skipped = expr_scale(a, expr_sub(a, head.begin, loop->begin), sign);
    head.begin = loop_value(a, loop, expr_ceil_div(a, skipped, stride));
  } else if (stride > 1) {
    Expr *phase = expr_floor_mod(a, expr_sub(a, expr_symbol(a, loop->var), loop->begin), stride);
    link->guard = expr_and(a, link->guard, expr_compare(a, FT_OP_EQ, phase, expr_int(a, 0)));
    head.step = sign;
  }
  head.begin = simplify_expr(a, nest->facts, head.begin);
  head.end = simplify_expr(a, nest->facts, head.end);
  return stmt_new(a, head);
}

static void place_loop(Nest *nest, Stmt *loop, const Elimination *found) {
  int position = INDEX_OF(nest->chain, loop);
  Link *link = &nest->links[position];
  link->is_exact = bounds_are_in_scope(nest, loop);
  link->guard = found->guard;
  Stmt *head = link->is_exact && !found->inherits ? loop : with_new_bounds(nest, link, found);
  if (!bounds_are_harmless(nest->arena, head)) {
    if (!can_reach(nest, position))
      refuse_bounds(nest, loop);
    reach(nest, position);
  }
  link->is_placed = true;
  add_head(nest, head);
}

void interchange(Step *step, StmtList chain, StmtList order) {
  Arena *a = step->arena;
  Nest nest = {step, a, chain, NEW_ARRAY(step->scratch, Link, chain.count),
               .facts = step_facts(step, chain.at[0])};
  for (int i = 0; i < chain.count; i++)
    nest.links[i].stmt = chain.at[i];
  StmtList loops = {0};
  EACH (loop, order)
    PUSH(step->scratch, loops, step_current(step, loop));
  const Elimination *found = eliminate_loops(a, loops);
  for (int level = 0; level < loops.count; level++) {
    place_ready_wrappers(&nest);
    place_loop(&nest, loops.at[level], &found[level]);
  }
  for (int i = 0; i < chain.count; i++) {
    if (!nest.links[i].is_placed)
      place_wrapper(&nest, &nest.links[i]);
    add_guard(&nest, chain.at[i], nest.links[i].guard);
  }
  StmtList body = LAST(chain)->body;
  for (int i = nest.heads.count - 1; i >= 0; i--) {
    struct ft_stmt head = *nest.heads.at[i];
    head.body = body;
    head.promises = chain.at[0]->promises;
    body = stmt_list(a, stmt_new(a, head));
  }
  step_replace(step, chain.at[0], body);
}

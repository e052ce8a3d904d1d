// What a builder can prove where it stands, and checks that move out of the loops around them.
//
// A check whose condition only gets harder, or only easier, as a loop's iterator grows holds in
// every trip if it holds in the hardest. So it is made once, for that trip, before the loop. That
// fails in exactly the calls in which it failed before, if every trip reaches the check.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "builder/builder.h"

static bool always_jumps(StmtList list) {
  ft_stmt_kind last = list.count ? LAST(list)->kind : FT_STMT_BLOCK;
  return last == FT_STMT_BREAK || last == FT_STMT_CONTINUE || last == FT_STMT_RETURN;
}

static Facts *facts_here(ft_builder *b) {
  Arena *a = b->arena;
  Facts *known = NULL;
  EACH (open, b->open) {
    known = facts_inside(a, known, &open.stmt, open.in_orelse);
    EACH (s, open.in_orelse ? open.stmt.orelse : open.stmt.body)
      known = s->kind == FT_STMT_IF && always_jumps(s->body) ? facts_inside(a, known, s, true)
                                                             : facts_after(a, known, s);
  }
  return known;
}

bool ft_build_proves(ft_builder *b, const ft_expr *given, const ft_expr *cond) {
  BUILDING(b, false);
  Facts *known = facts_here(b);
  if (given)
    known = facts_assume(b->arena, known, builder_condition(b, given));
  return facts_prove(b->arena, known, builder_condition(b, cond));
}

const ft_expr *ft_build_simplify(ft_builder *b, const ft_expr *e) {
  BUILDING(b, NULL);
  return simplify_expr(b->arena, facts_here(b), builder_operand(b, e));
}

static void add_check(ft_builder *b, struct ft_stmt check) {
  if (facts_prove(b->arena, facts_here(b), check.cond))
    return;
  map_put(b->arena, &b->checks, check.tag, check.tag);
  builder_add(b, stmt_new(b->arena, check));
}

void ft_build_check(ft_builder *b, const ft_expr *cond, const char *reason) {
  BUILDING_VOID(b);
  add_check(b, (struct ft_stmt){FT_STMT_ASSERT, builder_hidden_tag(b),
                                .cond = builder_condition(b, cond),
                                .reason = arena_string(b->arena, reason)});
}

// What a number does as a variable grows. False counts as less than true.
typedef enum { STAYS, MAY_RISE = 1, MAY_FALL = 2, MAY_DO_BOTH = 3 } Trend;

static Trend reversed(Trend trend) {
  return trend == MAY_RISE ? MAY_FALL : trend == MAY_FALL ? MAY_RISE : trend;
}

static Trend trend_of(ft_builder *b, Expr *e, Var *var);

static Trend trend_of_sum(ft_builder *b, Expr *e, Var *var) {
  Trend trend = STAYS;
  EACH (term, linear_of(b->arena, e).terms) {
    Trend own = trend_of(b, term.atom, var);
    trend |= term.coefficient > 0 ? own : reversed(own);
  }
  return trend;
}

static Trend trend_of_multiple(ft_builder *b, Expr *x, Expr *factor, Var *var) {
  Expr *is_natural = expr_compare(b->arena, FT_OP_GE, factor, expr_int(b->arena, 0));
  bool keeps_order = !expr_uses(factor, var) && facts_prove(b->arena, facts_here(b), is_natural);
  return keeps_order ? trend_of_sum(b, x, var) : MAY_DO_BOTH;
}

// Of a condition, or of an atom of a sum.
static Trend trend_of(ft_builder *b, Expr *e, Var *var) {
  if (!expr_uses(e, var))
    return STAYS;
  if (e->kind == EXPR_SYMBOL)
    return MAY_RISE;
  Expr *x = e->args.at[0], *y = LAST(e->args);
  if (e->op == FT_OP_NOT)
    return reversed(trend_of(b, x, var));
  if (e->op == FT_OP_AND || e->op == FT_OP_OR)
    return trend_of(b, x, var) | trend_of(b, y, var);
  switch (x->type == FT_I64 ? e->op : FT_OP_NONE) {
  case FT_OP_LT:
  case FT_OP_LE: return trend_of_sum(b, expr_sub(b->arena, y, x), var);
  case FT_OP_GT:
  case FT_OP_GE: return trend_of_sum(b, expr_sub(b->arena, x, y), var);
  case FT_OP_MIN:
  case FT_OP_MAX: return trend_of_sum(b, x, var) | trend_of_sum(b, y, var);
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV: return trend_of_multiple(b, x, y, var);
  case FT_OP_MUL:
    return expr_uses(x, var) ? trend_of_multiple(b, x, y, var) : trend_of_multiple(b, y, x, var);
  default: return MAY_DO_BOTH;
  }
}

// The condition for all the trips of the loop, or null if no one trip is the hardest.
static Expr *for_every_trip(ft_builder *b, Stmt *loop, Expr *cond) {
  Arena *a = b->arena;
  Trend trend = expr_is_speculable(cond) ? trend_of(b, cond, loop->var) : MAY_DO_BOTH;
  if (trend == MAY_DO_BOTH)
    return NULL;
  int64_t sign = loop->step > 0 ? 1 : -1;
  Expr *room = expr_offset(a, expr_scale(a, expr_sub(a, loop->end, loop->begin), sign), -1);
  Expr *steps = expr_floor_div(a, room, sign * loop->step);
  Expr *last = expr_add(a, loop->begin, expr_scale(a, steps, loop->step));
  Expr *hardest = trend == (sign > 0 ? MAY_FALL : MAY_RISE) ? last : loop->begin;
  Expr *is_empty = expr_compare(a, sign > 0 ? FT_OP_LE : FT_OP_GE, loop->end, loop->begin);
  return simplify_expr(a, facts_here(b),
                       expr_or(a, is_empty, expr_substitute(a, cond, loop->var, hardest)));
}

StmtList builder_lift_checks(ft_builder *b, Stmt *loop) {
  if (!b->checks.count)
    return loop->body;
  StmtList kept = {0};
  bool is_reached = true;
  EACH (s, loop->body) {
    bool may_move = is_reached && map_get(&b->checks, s->tag);
    struct ft_stmt lifted = *s;
    if (may_move && (lifted.cond = for_every_trip(b, loop, s->cond)))
      add_check(b, lifted);
    else
      PUSH(b->arena, kept, s);
    is_reached &= !stmts_jump_out(STMTS(s));
  }
  return kept;
}

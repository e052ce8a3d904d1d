// Pushes a short loop down into its body, by cutting it between statements and exchanging it with
// the loops and branches inside. Each of those moves is checked.
#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

typedef struct {
  Step *step;
  const char *derivation;
  bool every_statement;
  StmtList pieces;
} Jam;

static bool is_apart(const Jam *jam, Stmt *s) {
  return jam->every_statement || stmts_contain_kind(STMTS(s), FT_STMT_FOR);
}

// The last statement of the first group that gets a loop to itself, or null if there are none.
static Stmt *end_of_first_group(const Jam *jam, Stmt *loop) {
  Stmt *last = NULL;
  EACH (s, loop->body) {
    if (stmt_is_inert(s))
      continue;
    if (last && (is_apart(jam, last) || is_apart(jam, s)))
      break;
    last = s;
  }
  return last;
}

static bool can_enter(const Jam *jam, Stmt *loop, Stmt *s) {
  if (!is_apart(jam, s))
    return false;
  if (s->kind == FT_STMT_FOR)
    return !bounds_use(s, loop->var) || !jam->every_statement;
  if (s->kind == FT_STMT_IF)
    return !expr_uses(s->cond, loop->var) && !stmts_change(loop->body, s->cond);
  return s->kind == FT_STMT_BLOCK && !stmts_jump_out(s->body);
}

// Exchanges the loop with the branch or block that is its only statement, and returns that.
static Stmt *unswitch(const Jam *jam, Stmt *loop) {
  Step *step = jam->step;
  Arena *a = step->arena;
  struct ft_stmt wrapper = *loop->body.at[0];
  if (wrapper.cond && !expr_is_harmless(a, wrapper.cond))
    wrapper.cond = expr_and(a, loop_makes_a_trip(a, loop), wrapper.cond);
  wrapper.promises = loop->promises;
  wrapper.body = stmt_list(a, stmt_with_body(a, loop, wrapper.body));
  if (wrapper.orelse.count) {
    Stmt *copy = loop_renamed(a, stmt_with_body(a, loop, wrapper.orelse), loop->var->name);
    Tag *tag = tag_derive(&step->tags, jam->derivation, loop->tag, NULL);
    wrapper.orelse = stmt_list(a, stmt_with_tag(a, copy, tag));
  }
  Stmt *s = stmt_new(a, wrapper);
  step_replace(step, loop, STMTS(s));
  return s;
}

// Inner loops that only start apart can run in step, once they count their trips from 0.
static Stmt *aligned(const Jam *jam, Stmt *loop, Stmt *inner) {
  Arena *a = jam->step->arena;
  if (!jam->every_statement || inner->kind != FT_STMT_FOR || !bounds_use(inner, loop->var))
    return inner;
  Expr *trips = simplify_expr(a, NULL, loop_trips(a, inner));
  if (expr_uses(trips, loop->var) || !expr_is_speculable(inner->begin))
    return inner;
  struct ft_stmt counted = *inner;
  counted.var = var_iterator(a, inner->var->name);
  counted.body = loop_body_at(a, inner, loop_value(a, inner, expr_symbol(a, counted.var)));
  counted.begin = expr_int(a, 0);
  counted.end = trips;
  counted.step = 1;
  step_replace(jam->step, inner, STMTS(stmt_new(a, counted)));
  return step_current(jam->step, inner);
}

static void push_down(Jam *jam, Stmt *loop) {
  Step *step = jam->step;
  Stmt *s = end_of_first_group(jam, step_current(step, loop));
  while (s) {
    StmtPair halves = distribute(step, s, FT_AFTER, &(Cut){jam->derivation, NULL});
    if (!halves.second)
      break;
    push_down(jam, halves.first);
    s = end_of_first_group(jam, step_current(step, loop));
  }
  s = s ? aligned(jam, loop, s) : NULL;
  loop = step_current(step, loop);
  if (!s || !can_enter(jam, loop, s)) {
    PUSH(step->scratch, jam->pieces, loop);
  } else if (s->kind == FT_STMT_FOR) {
    reorder_loops(step, STMTS(s, loop), FT_REORDER_MOVE_OUT);
    push_down(jam, loop);
  } else {
    make_perfect(step, loop, s, FT_REORDER_PERFECT, true);
    Stmt *wrapper = unswitch(jam, step_current(step, loop));
    push_down(jam, wrapper->body.at[0]);
    if (wrapper->orelse.count)
      push_down(jam, wrapper->orelse.at[0]);
  }
}

StmtList jam_loop(Step *step, Stmt *loop, const char *derivation, bool every_statement) {
  Jam jam = {step, derivation, every_statement};
  push_down(&jam, loop);
  return jam.pieces;
}

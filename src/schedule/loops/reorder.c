// reorder: permutes nested loops. The part of the nest that moves is first made perfect. The new
// order is legal if no dependence would run backwards in it.
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

static int position_by_id(StmtList list, Stmt *s) {
  for (int i = 0; i < list.count; i++)
    if (list.at[i]->tag->id == s->tag->id)
      return i;
  return -1;
}

StmtList nest_chain(Step *step, StmtList loops) {
  StmtList path = {0};
  EACH (loop, loops) {
    StmtList own = step_path(step, loop);
    path = own.count > path.count ? own : path;
  }
  int top = path.count;
  for (int i = 0; i < loops.count; i++) {
    int position = position_by_id(path, loops.at[i]);
    if (position_by_id(loops, loops.at[i]) != i)
      refuse(step, FT_INVALID, loops.at[i], "`%s` is listed twice", step_name(step, loops.at[i]));
    if (position < 0)
      refuse(step, FT_INVALID, loops.at[i], "`%s` and `%s` are not nested",
             step_name(step, loops.at[i]), step_name(step, LAST(path)));
    top = position < top ? position : top;
  }
  return SLICE(path, top, path.count);
}

// The loops from the first that moves to the last, in their new order.
static StmtList moving_loops(Step *step, StmtList listed) {
  StmtList order = {0};
  int next = 0, first = -1, end = 0;
  EACH (s, nest_chain(step, listed)) {
    if (s->kind != FT_STMT_FOR)
      continue;
    PUSH(step->scratch, order, position_by_id(listed, s) >= 0 ? listed.at[next++] : s);
    if (LAST(order)->tag->id != s->tag->id) {
      first = first < 0 ? order.count - 1 : first;
      end = order.count;
    }
  }
  return first < 0 ? (StmtList){0} : SLICE(order, first, end);
}

static Dependence dependence_against(Step *step, StmtList order) {
  DependenceQuery query = {
      .within = nest_chain(step, order).at[0], .test = TIMES_REVERSED, .ignore_reductions = true};
  EACH (loop, order)
    PUSH(step->scratch, query.source_time, loop_time(step->scratch, step_current(step, loop)));
  return find_dependence(step, query);
}

// Ragged rows are aligned at their starts where that is legal, since it leaves fewer idle trips.
static Dependence reversed_dependence(Step *step, StmtList order, ft_reorder_mode mode) {
  StmtList chain = nest_chain(step, order);
  make_perfect(step, chain.at[0], LAST(chain), mode, true);
  Func *ragged = step->func;
  if (pad_ragged_loops(step, order, true) && !dependence_against(step, order).status)
    return (Dependence){0};
  step->func = ragged;
  Dependence d = dependence_against(step, order);
  if (!d.status)
    pad_ragged_loops(step, order, false);
  return d;
}

static bool privatize_innermost_possible(Step *step, StmtList chain) {
  for (int i = chain.count - 1; i >= 0; i--)
    if (chain.at[i]->kind == FT_STMT_FOR && step_privatize(step, chain.at[i]))
      return true;
  return false;
}

void reorder_loops(Step *step, StmtList listed, ft_reorder_mode mode) {
  StmtList order = moving_loops(step, listed);
  if (!order.count)
    return;
  Dependence d = reversed_dependence(step, order, mode);
  for (int tries = 0; tries < order.count && d.status && d.var && !d.var->rank; tries++)
    if (privatize_innermost_possible(step, nest_chain(step, order)))
      d = reversed_dependence(step, order, mode);
  StmtList chain = nest_chain(step, order);
  if (d.status) {
    bool is_stencil = d.status == FT_ILLEGAL && d.var && d.var->rank;
    const char *skew = "if the distance is constant, skew can make the loops permutable";
    refuse_dependence(step, d, advice_for(step, LAST(chain), &d, is_stencil ? skew : NULL));
  }
  interchange(step, chain, order);
}

static void reorder(Step *step) {
  reorder_loops(step, step->args[0].stmts, step->args[1].number);
}

Primitive reorder_step = {
    .name = "reorder",
    .help = "Puts nested loops in the order given, outermost first. Statements between them get "
            "loops of their own, or as `mode` says.",
    .params = {{"loops", ARG_LOOP, .repeated = true},
               {"mode", ARG_WORD, .keyword = true,
                .words = WORDS("move_out", "perfect", "move_in")}},
    .run = reorder,
};

void ft_reorder_with(ft_schedule *s, const char *const *loops, int count,
                     const ft_reorder_options *options) {
  APPLY(s, reorder, {.texts = loops, .count = count}, {.number = options ? options->mode : 0});
}

void ft_reorder(ft_schedule *s, const char *const *loops, int count) {
  ft_reorder_with(s, loops, count, NULL);
}

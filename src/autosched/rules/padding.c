// A window that tests its taps against the borders, as for padding with zeros, needs masks in the
// first and last vector of each row. Where rows are short, those take as long as all the rest. The
// border rows and columns then get loops of their own, and the inside has no tests at all.
#include "ast/walk.h"
#include "autosched/rules/stages.h"
#include "cost/cost.h"

enum { WIDEST_BORDER = 2, FEWEST_VECTORS = 4, MOST_VECTORS = 32 };

static int tests_in(Expr *cond, Var *iterator) {
  if (!cond || !expr_uses(cond, iterator))
    return 0;
  if (!expr_is_op(cond, FT_OP_AND) && !expr_is_op(cond, FT_OP_OR))
    return expr_is_speculable(cond);
  return tests_in(cond->args.at[0], iterator) + tests_in(cond->args.at[1], iterator);
}

// The tests of the iterator that remain once so many trips at each end are left out.
static int tests_left(const Auto *au, Stmt *loop, int border) {
  SCRATCH(a, au->ctx);
  Stmt *middle = stmt_for(a, loop->tag, loop->var, expr_offset(a, loop->begin, border),
                          expr_offset(a, loop->end, -border), loop->body);
  Facts *known = facts_in_loop(a, facts_at(a, auto_path(au, loop->tag->id)), middle);
  int count = 0;
  EACH (s, stmts_flatten(a, border ? simplify_exprs_in(a, known, loop->body) : loop->body))
    count += tests_in(s->cond, loop->var);
  return count;
}

// 0 if the loop has no tests, or some that no narrow border explains.
static int border_of(const Auto *au, Stmt *loop) {
  if (loop->kind != FT_STMT_FOR || loop->step != 1 || loop->tag->hidden)
    return 0;
  for (int border = 0; border <= WIDEST_BORDER; border++)
    if (!tests_left(au, loop, border))
      return border;
  return 0;
}

static const char *inside_of(Auto *au, const char *loop, int border) {
  return border ? ft_peel(au->s, ft_peel(au->s, loop, border).second, -border).first : loop;
}

static void try_peeling(Auto *au, Stmt *rows, Stmt *row) {
  double vectors = loop_typical_trips(auto_scenario(au), row) / target_lanes(au->target, FT_F32);
  int columns = vectors >= FEWEST_VECTORS && vectors <= MOST_VECTORS && holds_windows(au, row)
                    ? border_of(au, row)
                    : 0;
  if (!columns || auto_fork(au, format(au->arena, "masks in #%d", row->tag->id), 2))
    return;
  int border = border_of(au, rows);
  auto_try(au, "the rows along %s are short, and only their ends test the borders", row->var->name);
  Stmt *middle =
      auto_find(au, selector_id(inside_of(au, auto_selector(au, rows->tag->id), border)));
  if (middle)
    ft_vectorize(au->s, inside_of(au, auto_selector(au, middle->body.at[0]->tag->id), columns));
  auto_keep(au);
}

void peel_padded_windows(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *rows = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    if (rows && rows->body.count == 1 && rows->body.at[0]->kind == FT_STMT_FOR &&
        !stmts_have_marks(STMTS(rows)) && stmts_contain_kind(rows->body, FT_STMT_IF))
      try_peeling(au, rows, rows->body.at[0]);
  }
}

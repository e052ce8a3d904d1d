// A subscript that is clamped, mirrored or wrapped at a border is affine a few trips away from it.
// Once those trips have loops of their own, vectors in the rest load whole lines and need not
// gather.
#include "ast/walk.h"
#include "autosched/rules/stages.h"

enum { WIDEST_BORDER = 8, SMALL_BODY = 16, LARGEST_PEELED_LOOP = 120 };

typedef struct {
  Var *iterator;
  int count;
} Bends;

static int bends_in(Expr *e, Var *iterator) {
  int count =
      (expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_MIN) || expr_is_op(e, FT_OP_MAX) ||
       expr_is_op(e, FT_OP_ABS) || expr_is_op(e, FT_OP_REM) || expr_is_op(e, FT_OP_FLOOR_MOD)) &&
      expr_uses(e, iterator);
  EACH (arg, e->args)
    count += bends_in(arg, iterator);
  return count;
}

static bool count_bends(void *data, Expr *e) {
  Bends *bends = data;
  if (e->kind == EXPR_LOAD && e->args.count)
    bends->count += bends_in(LAST(e->args), bends->iterator);
  return true;
}

// In last subscripts, once `head` trips at the start and `tail` at the end are left out.
static int bends_left(const Auto *au, Stmt *loop, int head, int tail) {
  SCRATCH(a, au->ctx);
  Stmt *middle = stmt_for(a, loop->tag, loop->var, expr_offset(a, loop->begin, head),
                          expr_offset(a, loop->end, -tail), loop->body);
  Facts *known = facts_in_loop(a, facts_at(a, auto_path(au, loop->tag->id)), middle);
  Bends bends = {loop->var};
  walk_stmts(&(Walker){.expr = count_bends, .data = &bends},
             head + tail ? simplify_exprs_in(a, known, loop->body) : loop->body);
  return bends.count;
}

static void peel_borders(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    int head = WIDEST_BORDER, tail = WIDEST_BORDER;
    if (!loop || loop->step != 1 || loop->size > LARGEST_PEELED_LOOP ||
        stmts_have_marks(STMTS(loop)) ||
        loop_max_trips(au->arena, NULL, loop) < 4 * WIDEST_BORDER || !bends_left(au, loop, 0, 0) ||
        bends_left(au, loop, head, tail))
      continue;
    while (head && !bends_left(au, loop, head - 1, tail))
      head--;
    while (tail && !bends_left(au, loop, head, tail - 1))
      tail--;
    auto_try(au, "subscripts bend only in the first %d and last %d trips of %s", head, tail,
             loop->var->name);
    const char *middle = auto_selector(au, id);
    if (head)
      middle = ft_peel(au->s, middle, head).second;
    if (tail)
      ft_peel(au->s, middle, -tail);
    auto_keep(au);
  }
}

typedef struct {
  Stmt *loop, *store;
  Var *pivot;
} PivotSearch;

static bool find_pivot(void *data, Expr *e) {
  PivotSearch *search = data;
  for (int d = 0; e->kind == EXPR_LOAD && e->var == search->store->var && d < e->args.count; d++) {
    Expr *subscript = e->args.at[d];
    if (expr_is_symbol(search->store->index.at[d], search->loop->var) &&
        subscript->kind == EXPR_SYMBOL && !stmt_find_def(search->loop, subscript->var))
      search->pivot = subscript->var;
  }
  return true;
}

static void peel_pivot(Auto *au, Stmt *loop) {
  PivotSearch search = {loop};
  EACH (s, stmts_flatten(au->arena, loop->body))
    if (stmt_is_write(search.store = s))
      walk_expr(&(Walker){.expr = find_pivot, .data = &search}, s->value);
  if (!search.pivot || loop->step != 1 || loop->size > SMALL_BODY || loop_is_marked(loop) ||
      loop_kind(auto_scenario(au), loop, (StmtList){0}) != LOOP_SERIAL)
    return;
  auto_try(au, "only the trip of %s that equals %s ties the others together", loop->var->name,
           search.pivot->name);
  ft_stmt_pair parts = ft_peel_until(au->s, auto_selector(au, loop->tag->id), search.pivot->name);
  Stmt *after =
      auto_find(au, selector_id(ft_peel_until(au->s, parts.second,
                                              format(au->arena, "%s + 1", search.pivot->name))
                                    .second));
  if (after && loop_kind(auto_scenario(au), after, (StmtList){0}) != LOOP_SERIAL &&
      loop_kind(auto_scenario(au), auto_find(au, selector_id(parts.first)), (StmtList){0}) !=
          LOOP_SERIAL)
    auto_keep(au);
  else
    auto_undo(au);
}

void rule_peel(Auto *au) {
  peel_borders(au);
  peel_padded_windows(au);
  IntList ids = auto_loop_ids(au);
  for (int i = ids.count - 1; i >= 0; i--)
    if (!auto_is_settled(au, ids.at[i]))
      peel_pivot(au, auto_find(au, ids.at[i]));
}

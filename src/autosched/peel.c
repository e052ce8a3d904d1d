// A subscript that is clamped, mirrored or wrapped at a border is affine a few trips away from it.
// Once those trips have loops of their own, vectors in the rest load whole lines and need not
// gather.
#include "ast/walk.h"
#include "autosched/auto.h"

enum { WIDEST_BORDER = 8 };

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

void rule_peel(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    int head = WIDEST_BORDER, tail = WIDEST_BORDER;
    if (!loop || loop->step != 1 || stmts_have_marks(STMTS(loop)) ||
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

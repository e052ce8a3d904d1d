// slide(L1, L2, ...): one loop takes all the stages forward together, a few trips of each at a
// time, and the locals between them become rings of the rows that are in use.
//
// Each stage runs just far enough ahead of the later ones that it has finished with a row before
// they come to it. So any two accesses to one cell keep their order. The rows of a local that one
// period touches lie in a window that only moves forward, and no two of them share a slot.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "cost/scenario.h"
#include "schedule/stages/chain.h"
#include "support/number.h"

#include <ft/stages.h>

static void require_plain_loops(const Chain *chain) {
  Step *step = chain->step;
  EACH (by, chain->loops) {
    if (by->loop != chain->stages.at[by->holder])
      refuse(step, FT_INVALID, by->loop,
             "`%s` is not outermost in its stage\nnote: reorder may make it so",
             step_name(step, by->loop));
    if (loop_is_marked(by->loop))
      refuse(step, FT_INVALID, by->loop, "`%s` is marked", step_name(step, by->loop));
  }
  EACH (array, chain->arrays)
    if (array->why && array->is_handed_on)
      refuse_rowless(chain, array);
}

// How far ahead the loop must be, given the later ones.
static int64_t lead_of(const Chain *chain, const ChainLoop *by) {
  int64_t lead = INT64_MIN;
  EACH (array, chain->arrays)
    EACH (own, array->touches)
      EACH (later, SLICE(array->touches, 0, own.by == by ? array->touches.count : 0)) {
        if (later.by->holder <= by->holder || !(touch_writes(own) || touch_writes(later)))
          continue;
        Stretch rows = rows_touched(later.reach, later.by->trips);
        require_near(chain, rows);
        lead = max64(lead, trips_touching(own.reach, rows).end);
      }
  return lead == INT64_MIN ? 0 : lead;
}

// The constant among the operands of a minimum or maximum, which bounds it; or else the whole.
static Expr *constant_side(Expr *e, Op op) {
  EACH (arg, expr_is_op(e, op) ? e->args : (ExprList){0})
    if (expr_is_int(constant_side(arg, op), NULL))
      return constant_side(arg, op);
  return e;
}

static Stmt *period_loop(const Chain *chain, Facts *known) {
  Step *step = chain->step;
  Arena *a = step->arena;
  Expr *begin = NULL, *end = NULL;
  EACH (by, chain->loops) {
    Expr *from = expr_offset(a, constant_side(by->loop->begin, FT_OP_MAX), -by->trips.end);
    Expr *to = expr_offset(a, constant_side(by->loop->end, FT_OP_MIN), -by->trips.end);
    from = expr_floor_div(a, from, by->pace);
    to = expr_ceil_div(a, to, by->pace);
    begin = simplify_expr(a, known, begin ? expr_min(a, begin, from) : from);
    end = simplify_expr(a, known, end ? expr_max(a, end, to) : to);
  }
  Stmt *last = LAST(chain->loops)->loop;
  Var *iterator = var_iterator(a, step_fresh_name(step, format(a, "%ss", last->var->name)));
  return stmt_for(a, tag_derive(&step->tags, "slide", last->tag, NULL), iterator, begin, end,
                  (StmtList){0});
}

static int64_t ring_size(const ChainArray *array) {
  Stretch rows = rows_in_use(array);
  return max64(array->pace + rows.end - rows.begin, 1);
}

static bool becomes_ring(const ChainArray *array) {
  int64_t extent = INT64_MAX;
  if (!array->def || array->why)
    return false;
  expr_is_int(array->def->index.at[array->dim], &extent);
  return ring_size(array) < extent;
}

static ExprList index_in_ring(Arena *a, ExprList index, void *data) {
  const ChainArray *array = data;
  Expr *row = expr_sub(a, index.at[array->dim], array->rest);
  return exprs_splice(a, index, array->dim, 1, EXPRS(expr_floor_mod(a, row, ring_size(array))));
}

static void slide(Step *step) {
  Arena *a = step->arena;
  Chain chain = chain_of(step, step->args[0].stmts, NULL, step->args[1].number);
  require_plain_loops(&chain);
  for (int k = chain.loops.count - 1; k >= 0; k--) {
    int64_t lead = lead_of(&chain, chain.loops.at[k]);
    require_near(&chain, chain.loops.at[k]->trips = (Stretch){lead, lead});
  }
  Facts *known = step_facts(step, chain.stages.at[0]);
  Stmt *loop = period_loop(&chain, known);
  StmtList body = {0};
  EACH (by, chain.loops) {
    Expr *start = expr_offset(a, expr_scale(a, expr_symbol(a, loop->var), by->pace), by->trips.end);
    APPEND(a, body, loop_part(&step->tags, by->loop, start, 0, by->pace));
  }
  EACH (array, chain.arrays) {
    if (!becomes_ring(array))
      continue;
    body = stmts_drop_prefetches(a, stmts_drop_promises(a, body, array->var), array->var);
    body = stmts_redirect(a, body, array->var, array->var, index_in_ring, array);
  }
  chain_replace(&chain, parts_simplified(a, known, STMTS(stmt_with_body(a, loop, body))));
  EACH (array, chain.arrays)
    if (becomes_ring(array))
      step_replace(step, array->def, STMTS(def_with_rows(a, array, array->def, ring_size(array))));
  step_result(step, loop);
}

Primitive slide_step = {
    .name = "slide",
    .help = "Takes a chain of stages forward together in one loop, each just far enough ahead of "
            "the next. The locals between them keep only the rows that are in use.",
    .params = {{"loops", ARG_LOOP, .repeated = true},
               {"rows", ARG_INT, .keyword = true, .fallback = 1, .least = 1, .most = 1 << 20}},
    .results = {"loop"},
    .run = slide,
};

const char *ft_slide(ft_schedule *s, const char *const *loops, int count, int64_t rows) {
  return APPLY(s, slide, {.texts = loops, .count = count}, {.number = rows > 1 ? rows : 0}).at[0];
}

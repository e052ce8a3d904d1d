// prefetch(L, var, distance): each trip of L starts by asking for the cache lines of `var` that the
// trip so many later will use. A prefetch changes nothing and never faults, so it may run past the
// end. Loads that its address needs may not, so near the end those are the current trip's.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/cache.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

enum { LINE_BYTES = 64, MAX_UNROLLED_LINES = 16 };

static Stmt *prefetch_box(Step *step, Stmt *near, Var *var, const Footprint *cells) {
  Arena *a = step->arena;
  ExprList index = {0};
  VarList iterators = {0};
  for (int d = 0; d < var->rank; d++) {
    PUSH(a, iterators, var_iterator(a, format(a, "p%d", d)));
    PUSH(a, index, expr_add(a, cells->spans[d].origin, expr_symbol(a, LAST(iterators))));
  }
  Expr *address = expr_new(
      a, (struct ft_expr){.kind = EXPR_ADDRESS, .type = FT_POINTER, .var = var, .args = index});
  Stmt *s = stmt_new(
      a, (struct ft_stmt){FT_STMT_EVAL, tag_hidden(&step->tags, near->tag), .value = address});
  for (int d = var->rank - 1; d >= 0; d--) {
    int64_t stride = d == var->rank - 1 ? LINE_BYTES / (int64_t)ft_type_size(var->type) : 1;
    int64_t extent = INT64_MAX;
    expr_is_int(cells->spans[d].extent, &extent);
    if (extent <= stride) {
      s = stmts_substitute(a, STMTS(s), iterators.at[d], expr_int(a, 0)).at[0];
      continue;
    }
    s = stmt_new(a, (struct ft_stmt){
                        FT_STMT_FOR, tag_hidden(&step->tags, near->tag), iterators.at[d],
                        .begin = expr_int(a, 0), .end = cells->spans[d].extent, .step = stride,
                        .body = STMTS(s),
                        .marks.unroll = extent <= stride * MAX_UNROLLED_LINES ? UNROLL_FULL : 0});
  }
  return s;
}

static void run(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  Var *var = step->args[1].var;
  require_used_from_outside(step, loop, var);
  // A prefetch cannot fault, so declared extents are good enough for it.
  Step trusting = *step;
  trusting.func = func_trusting(a, step->func, var);
  Footprint cells = require_footprint(&trusting, loop->body, var, ACCESS_ALL);
  bool moves = false, is_safe = true;
  for (int d = 0; d < var->rank; d++) {
    moves |= expr_uses(cells.spans[d].origin, loop->var);
    is_safe &=
        expr_is_speculable(cells.spans[d].origin) && expr_is_speculable(cells.spans[d].extent);
  }
  if (!moves)
    refuse(step, FT_INVALID, loop, "the cells of `%s` do not follow from the iterator of `%s`",
           var->name, step_name(step, loop));

  Stmt *prefetch = prefetch_box(step, loop, var, &cells);
  Expr *at = expr_symbol(a, loop->var);
  Expr *ahead = expr_add(a, at, expr_scale(a, expr_int(a, loop->step), step->args[2].number));
  if (!is_safe) {
    if (cells.guard)
      prefetch = stmt_if(a, tag_hidden(&step->tags, loop->tag), cells.guard, STMTS(prefetch),
                         (StmtList){0});
    EACH (input, vars_read(step->scratch, STMTS(prefetch)))
      if (stmts_write(loop->body, input))
        refuse(step, FT_UNPROVED, loop, "the addresses come from `%s`, which the loop writes",
               input->name);
    Expr *exists = expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT, ahead, loop->end);
    ahead = expr_select(a, exists, ahead, at);
  }
  StmtList body = stmts_substitute(a, STMTS(prefetch), loop->var, ahead);
  body = LIST_COPY(a, body);
  APPEND(a, body, loop->body);
  step_replace(step, loop, STMTS(stmt_with_body(a, loop, body)));
}

Primitive prefetch_step = {
    .name = "prefetch",
    .help = "Starts each trip of a loop by prefetching the cells of a variable that are used so "
            "many trips later.",
    .params = {{"loop", ARG_LOOP},
               {"var", ARG_VAR},
               {"distance", ARG_INT, .optional = true, .fallback = 1, .least = 1, .most = 1 << 20,
                .tuning = TUNE_COPIES}},
    .dispensable = true,
    .run = run,
};

void ft_prefetch(ft_schedule *s, const char *loop, const char *var, int64_t distance) {
  APPLY(s, prefetch, {loop}, {var}, {.number = distance, .given = true});
}

// prefetch_ahead(L, var, M): while L runs, it asks for the rows of `var` that a later trip of the
// outer loop M will be the first to read. L need not use the variable, so a stage that only
// computes can hide the wait of one that only loads.
//
// A prefetch changes nothing and never faults, so the rows may be guessed.
#include "arith/bound.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/stages/reach.h"
#include "schedule/storage/variable.h"
#include "support/number.h"

#include <ft/stages.h>

enum { MOST_ROWS = 16 };

typedef struct {
  Step *step;
  Stmt *loop, *outer;
  Var *var;
} Fetch;

// The least or greatest subscript in a trip of the outer loop, taking no account of borders.
typedef struct {
  Expr *rest;
  int64_t pace, low, high;
} Extent;

// A loop that `overlap` or `slide` has cut stands for all that it may run.
static Facts *facts_for(const Fetch *f, Use use) {
  Arena *a = f->step->scratch;
  Facts *known = NULL;
  EACH (s, stmt_path(a, f->outer, use.stmt->tag->id))
    known = s->kind == FT_STMT_FOR && s != f->outer ? facts_in_loop(a, known, s) : known;
  return known;
}

static bool find_extent(const Fetch *f, UseList uses, int d, Extent *extent) {
  Arena *a = f->step->arena;
  *extent = (Extent){.low = INT64_MAX, .high = INT64_MIN};
  EACH (use, uses) {
    Reach r;
    if (!reach_guess_any(&(ReachSite){a, STMTS(f->outer), f->outer->var, facts_for(f, use)},
                         use.index.at[d], &r) ||
        r.slope < 0 || r.slope % r.divisor ||
        (extent->rest &&
         (!expr_equal(r.rest, extent->rest) || r.slope != extent->pace * r.divisor)))
      return false;
    *extent = (Extent){r.rest, r.slope / r.divisor, min64(extent->low, ceil_div(r.low, r.divisor)),
                       max64(extent->high, floor_div(r.high, r.divisor))};
  }
  return true;
}

typedef LIST(ExprList) Rows;

// Each has all subscripts but the last.
static Rows new_rows(const Fetch *f, UseList uses) {
  Step *step = f->step;
  Arena *a = step->arena;
  Expr *later = expr_offset(a, expr_symbol(a, f->outer->var), step->args[3].number);
  Rows rows = {0};
  PUSH(a, rows, (ExprList){0});
  bool advances = false;
  for (int d = 0; d < f->var->rank - 1; d++) {
    Extent e;
    if (!find_extent(f, uses, d, &e))
      refuse(step, FT_UNSUPPORTED, f->outer, "the rows of `%s` do not keep pace with `%s`",
             f->var->name, step_name(step, f->outer));
    advances |= e.pace > 0;
    Rows longer = {0};
    for (int64_t k = e.pace ? max64(e.high - e.pace + 1, e.low) : e.low; k <= e.high; k++)
      EACH (row, rows) {
        Expr *subscript = expr_offset(a, expr_add(a, e.rest, expr_scale(a, later, e.pace)), k);
        PUSH(a, longer, exprs_splice(a, row, row.count, 0, EXPRS(subscript)));
        if (longer.count > MOST_ROWS)
          refuse(step, FT_LIMIT, f->outer, "a trip reads more than %d new rows", MOST_ROWS);
      }
    rows = longer;
  }
  if (!advances)
    refuse(step, FT_INVALID, f->outer, "each trip of `%s` reads the same rows of `%s`",
           step_name(step, f->outer), f->var->name);
  return rows;
}

// The column that a trip of the loop asks for: that which a load would read in the same trip of its
// own loop, at `cells` a trip.
static Expr *column_of(const Fetch *f, Use use) {
  Step *step = f->step;
  Arena *a = step->arena;
  Expr *column = LAST(use.index);
  EACH (s, stmt_path(a, f->outer, use.stmt->tag->id))
    if (s->kind == FT_STMT_FOR && s != f->outer)
      column = expr_substitute(a, column, s->var, expr_int(a, 0));
  if (!expr_is_speculable(column) || !is_invariant_in(a, f->outer->body, column))
    refuse(step, FT_UNSUPPORTED, use.stmt, "where the rows of `%s` are read depends on data",
           f->var->name);
  return expr_add(a, column, expr_scale(a, expr_symbol(a, f->loop->var), step->args[4].number));
}

// If the loop runs once for each of a few trips of the one around it, those share the rows. Moves
// the rows that are left by that loop's iterator.
static Rows shared_out(const Fetch *f, Rows rows) {
  Arena *a = f->step->arena;
  Stmt *around = step_parent(f->step, f->loop);
  int64_t trips = around->kind == FT_STMT_FOR && around != f->outer && around->step == 1
                      ? loop_max_trips(a, NULL, around)
                      : 1;
  if (trips < 2 || f->var->rank != 2 || rows.count % trips)
    return rows;
  rows.count /= (int)trips;
  for (int k = 0; k < rows.count; k++)
    rows.at[k].at[0] =
        expr_add(a, rows.at[k].at[0], expr_scale(a, expr_symbol(a, around->var), rows.count));
  return rows;
}

static void run(Step *step) {
  Arena *a = step->arena;
  Fetch f = {step, step->args[0].stmt, step->args[2].stmt, step->args[1].var};
  if (f.loop == f.outer || !stmt_find(f.outer, f.loop->tag->id))
    refuse(step, FT_INVALID, f.outer, "`%s` is not a loop around `%s`", step_name(step, f.outer),
           step_name(step, f.loop));
  require_used_from_outside(step, f.outer, f.var);
  const Buffer *buffer = func_buffer(step->func, f.var);
  UseList uses = uses_of(a, f.outer->body, f.var);
  if (f.var->rank < 2 || !uses.count || (buffer && buffer_is_indirect(buffer)))
    refuse(step, FT_UNSUPPORTED, f.outer, "`%s` has no rows that lie a fixed distance apart",
           f.var->name);
  Expr *column = column_of(&f, uses.at[0]);
  StmtList body = {0};
  EACH (row, shared_out(&f, new_rows(&f, uses))) {
    Expr *address =
        expr_new(a, (struct ft_expr){EXPR_ADDRESS, FT_POINTER, .var = f.var,
                                     .args = exprs_splice(a, row, row.count, 0, EXPRS(column))});
    PUSH(a, body,
         stmt_new(a, (struct ft_stmt){FT_STMT_EVAL, tag_hidden(&step->tags, f.loop->tag),
                                      .value = address}));
  }
  body = simplify_exprs_in(a, NULL, body);
  APPEND(a, body, f.loop->body);
  step_replace(step, f.loop, STMTS(stmt_with_body(a, f.loop, body)));
}

Primitive prefetch_ahead_step = {
    .name = "prefetch_ahead",
    .help = "Has a loop prefetch, so many cells in each trip, the rows of a variable that a later "
            "trip of an outer loop is the first to read.",
    .params = {{"loop", ARG_LOOP},
               {"var", ARG_VAR},
               {"outer", ARG_LOOP},
               {"distance", ARG_INT, .keyword = true, .fallback = 1, .least = 1, .most = 1 << 10},
               {"cells", ARG_INT, .keyword = true, .fallback = 1, .least = 1, .most = 1 << 10}},
    .run = run,
};

void ft_prefetch_ahead(ft_schedule *s, const char *loop, const char *var, const char *outer,
                       const ft_prefetch_ahead_options *options) {
  ft_prefetch_ahead_options o = options ? *options : (ft_prefetch_ahead_options){0};
  APPLY(s, prefetch_ahead, {loop}, {var}, {outer}, {.number = o.distance}, {.number = o.cells});
}

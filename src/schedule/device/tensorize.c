// tensorize, for a GPU's tensor cores. warps.c has the form that the nest must have. A nest of 16
// rows by 8 columns that is in no thread loop along x or y is first dealt out among a warp's
// threads.
#include "ast/rewrite.h"
#include "schedule/device/steps.h"
#include "schedule/device/warps.h"
#include "schedule/legal.h"
#include "schedule/marks.h"

static void require_free_order(Step *step, WarpProduct p, const char *note) {
  if (!reduction_commutes(p.write, step->fp))
    refuse(step, FT_ILLEGAL, p.write, "the terms of this reduction must keep their order");
  EACH (loop, STMTS(p.rows, p.columns)) {
    DependenceQuery query = carried_by(step->scratch, step->func, loop, step->fp);
    query.ignore_reductions = true;
    require_no_dependence(step, query, note);
  }
}

void check_warp_product(Step *step, Stmt *nest, const char *note) {
  require_free_order(
      step,
      match_product_nest(step->scratch, step_facts(step, nest), nest, nest->marks.instruction),
      note);
}

static Stmt *counted(Step *step, Tag *tag, Var *iterator, Expr *trips, LoopMarks marks,
                     Stmt *body) {
  Arena *a = step->arena;
  return stmt_with_marks(a, stmt_for(a, tag, iterator, expr_int(a, 0), trips, STMTS(body)), marks);
}

// Thread (x, y) takes the rows y and y + 8, and the columns 2x and 2x + 1. Returns the loop over y.
static Stmt *deal_out(Step *step, WarpProduct p) {
  Arena *a = step->arena;
  Var *y = var_iterator(a, step_fresh_name(step, "y")),
      *x = var_iterator(a, step_fresh_name(step, "x"));
  Var *r = var_iterator(a, p.rows->var->name), *c = var_iterator(a, p.columns->var->name);
  Expr *row = expr_add(a, expr_symbol(a, y), expr_scale(a, expr_symbol(a, r), WARP_DOWN));
  Expr *first_column = expr_scale(a, expr_symbol(a, x), CELLS_EACH_WAY);
  Expr *rows = loop_trips(a, p.rows), *columns = loop_trips(a, p.columns),
       *two = expr_int(a, CELLS_EACH_WAY);
  StmtList terms = stmts_substitute(a, STMTS(p.depth), p.rows->var, loop_value(a, p.rows, row));
  terms = stmts_substitute(a, terms, p.columns->var,
                           loop_value(a, p.columns, expr_add(a, first_column, expr_symbol(a, c))));
  Stmt *s = counted(step, p.columns->tag, c, expr_min(a, two, expr_sub(a, columns, first_column)),
                    (LoopMarks){0}, terms.at[0]);
  s = counted(step, p.rows->tag, r,
              expr_min(a, two, expr_ceil_div(a, expr_sub(a, rows, expr_symbol(a, y)), WARP_DOWN)),
              (LoopMarks){0}, s);
  s = counted(step, tag_derive(&step->tags, "tensorize.x", p.columns->tag, NULL), x,
              expr_int(a, WARP_ACROSS), (LoopMarks){FT_THREAD_X}, s);
  return counted(step, tag_derive(&step->tags, "tensorize.y", p.rows->tag, NULL), y,
                 expr_int(a, WARP_DOWN), (LoopMarks){FT_THREAD_Y}, s);
}

static bool lies_in_warp(Step *step, Stmt *nest) {
  EACH (s, step_path(step, nest))
    if (s->marks.parallel == FT_THREAD_X || s->marks.parallel == FT_THREAD_Y)
      return true;
  return false;
}

void tensorize_for_warps(Step *step, Stmt *nest, Instruction *instruction) {
  Arena *a = step->scratch;
  Facts *known = step_facts(step, nest);
  WarpProduct p = match_product_nest(a, known, nest, instruction);
  require_free_order(step, p, NULL);
  if (!lies_in_warp(step, nest)) {
    if (loop_max_trips(a, known, p.rows) != WARP_DOWN * CELLS_EACH_WAY ||
        loop_max_trips(a, known, p.columns) != WARP_ACROSS * CELLS_EACH_WAY)
      refuse(step, FT_UNSUPPORTED, nest,
             "the nest is not `%s`: its loops must make 16, 8 and %d trips",
             instruction->facts.name, instruction->trips[2]);
    step_replace(step, nest, STMTS(deal_out(step, p)));
  }
  step_mark(step, p.columns, (LoopMarks){.unroll = UNROLL_FULL});
  step_mark(step, p.rows, (LoopMarks){.unroll = UNROLL_FULL, .instruction = instruction});
}

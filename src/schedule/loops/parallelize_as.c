// parallelize_as: shares a nest out among threads as another nest is, so that each thread finds its
// part of a variable in its own cache.
//
// Each trip of the reference's parallel loop owns one band of the variable. The loop of the nest
// that runs across the bands is split at their edges, under a copy of the parallel loop, which then
// moves outermost. It is legal where that reorder, and parallelizing the copy, are.
#include "analysis/footprint.h"
#include "analysis/proof.h"
#include "ast/walk.h"
#include "schedule/expression.h"
#include "schedule/legal.h"
#include "schedule/marks.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

// Trip p owns the subscripts from width * p + offset, in one dimension. Or if the cells are dealt
// out in turn, it owns every subscript that is p + offset modulo the width.
typedef struct {
  Stmt *loop;
  int dimension;
  int64_t width;
  Expr *offset;
  bool is_cyclic;
} Bands;

static Stmt *parallel_loop_in(Step *step, Stmt *reference) {
  EACH (s, stmts_flatten(step->scratch, STMTS(reference)))
    if (s->marks.parallel)
      return s;
  refuse(step, FT_INVALID, reference, "`%s` has no parallel loop", step_name(step, reference));
}

typedef struct {
  Var *var;
  ExprList index;
} FirstAccess;

static bool note_write(void *data, Stmt *s) {
  FirstAccess *first = data;
  if (stmt_is_write(s) && s->var == first->var && !first->index.count)
    first->index = s->index;
  return true;
}

static bool note_read(void *data, Expr *e) {
  FirstAccess *first = data;
  if (e->kind == EXPR_LOAD && e->var == first->var && !first->index.count)
    first->index = e->args;
  return true;
}

static ExprList first_access(Stmt *nest, Var *var) {
  FirstAccess first = {var};
  walk_stmt(&(Walker){note_write, note_read, .data = &first}, nest);
  return first.index;
}

// The subscript is the iterator, plus multiples of the loop's number of trips.
static bool deals_in_turn(Step *step, Expr *subscript, Bands *bands) {
  Arena *a = step->arena;
  int64_t slope;
  Expr *rest;
  if (!expr_is_int(loop_trips(a, bands->loop), &bands->width) || bands->width < 2 ||
      !expr_is_linear_in(a, subscript, bands->loop->var, &slope, &rest) || slope != 1)
    return false;
  Linear form = linear_of(a, rest);
  EACH (term, form.terms)
    if (term.coefficient % bands->width)
      return false;
  bands->offset = expr_int(a, form.constant);
  return bands->is_cyclic = true;
}

static Bands bands_of(Step *step, Stmt *loop, Var *var) {
  Footprint cells = footprint_of(step->arena, func_trusting(step->arena, step->func, var),
                                 loop->body, var, ACCESS_ALL);
  for (int d = 0; d < var->rank && !cells.is_empty && loop->step == 1; d++) {
    Bands bands = {loop, d};
    int64_t extent;
    Span span = cells.spans[d];
    if (span.origin && expr_is_int(span.extent, &extent) &&
        expr_is_linear_in(step->arena, span.origin, loop->var, &bands.width, &bands.offset) &&
        extent > 0 && bands.width >= extent)
      return bands;
  }
  ExprList index = first_access(loop, var);
  for (int d = 0; d < index.count && loop->step == 1; d++) {
    Bands bands = {loop, d};
    if (deals_in_turn(step, index.at[d], &bands))
      return bands;
  }
  refuse(step, FT_UNSUPPORTED, loop, "the trips of `%s` do not each have one band of `%s`",
         step_name(step, loop), var->name);
}

static bool is_known_at(Step *step, Stmt *at, Expr *e) {
  VarList symbols = symbols_in_scope(step->scratch, step->func, step_path(step, at));
  Stmt *use = stmt_new(step->scratch, (struct ft_stmt){FT_STMT_EVAL, at->tag, .value = e});
  EACH (var, vars_free(step->scratch, STMTS(use)))
    if (!CONTAINS(symbols, var))
      return false;
  return expr_is_speculable(e);
}

// The loop whose iterator, plus `*offset`, is the nest's subscript across the bands.
static Stmt *loop_across(Step *step, Stmt *nest, Var *var, Bands bands, Expr **offset) {
  ExprList index = first_access(nest, var);
  EACH (s, stmts_flatten(step->scratch, STMTS(nest))) {
    int64_t slope;
    if (index.count && s->kind == FT_STMT_FOR && s->step == 1 &&
        expr_is_linear_in(step->arena, index.at[bands.dimension], s->var, &slope, offset) &&
        slope == 1 && is_known_at(step, nest, *offset))
      return s;
  }
  refuse(step, FT_UNSUPPORTED, nest,
         "no loop of `%s` runs along dimension %d of `%s` in steps of 1", step_name(step, nest),
         bands.dimension, var->name);
}

static Stmt *split_at_bands(Step *step, Stmt *loop, Bands bands, Expr *origin) {
  Arena *a = step->arena;
  Var *p = var_iterator(a, step_fresh_name(step, bands.loop->var->name));
  Expr *edge = expr_add(a, expr_scale(a, expr_symbol(a, p), bands.width), origin);
  Stmt *inner = loop_with_bounds(a, loop, expr_max(a, loop->begin, edge),
                                 expr_min(a, loop->end, expr_offset(a, edge, bands.width)));
  if (bands.is_cyclic) {
    struct ft_stmt own = *loop;
    Expr *gap = expr_sub(a, expr_add(a, expr_symbol(a, p), origin), loop->begin);
    own.begin = simplify_expr(
        a,
        facts_in_loop(a, NULL,
                      stmt_for(a, loop->tag, p, bands.loop->begin, bands.loop->end, (StmtList){0})),
        expr_add(a, loop->begin, expr_floor_mod(a, gap, bands.width)));
    own.step = bands.width;
    inner = stmt_new(a, own);
  }
  Tag *tag = tag_derive(&step->tags, "parallelize_as", loop->tag, NULL);
  Stmt *outer = stmt_for(a, tag, p, bands.loop->begin, bands.loop->end, STMTS(inner));
  step_replace(step, loop, STMTS(outer));
  return outer;
}

// A parallel loop around `loop` that already gives each band to one trip; or null. A second would
// multiply the trips, of which nearly all would be empty.
static Stmt *present_sharing(Step *step, Stmt *loop, Bands bands, Expr *origin) {
  Arena *a = step->scratch;
  EACH (around, step_path(step, loop)) {
    if (around->marks.parallel != bands.loop->marks.parallel || around->tag == loop->tag ||
        around->step != 1 || bands.is_cyclic || !expr_equal(around->begin, bands.loop->begin) ||
        !expr_equal(around->end, bands.loop->end))
      continue;
    Expr *edge = expr_add(a, expr_scale(a, expr_symbol(a, around->var), bands.width), origin);
    Expr *i = expr_symbol(a, loop->var);
    if (prove_in_loop(a, step->func, loop,
                      expr_and(a, expr_compare(a, FT_OP_LE, edge, i),
                               expr_compare(a, FT_OP_LT, i, expr_offset(a, edge, bands.width)))))
      return around;
  }
  return NULL;
}

static void parallelize_as(Step *step) {
  Arena *a = step->arena;
  Stmt *nest = step->args[0].stmt;
  Bands bands = bands_of(step, parallel_loop_in(step, step->args[1].stmt), step->args[2].var);
  Expr *offset;
  Stmt *loop = loop_across(step, nest, step->args[2].var, bands, &offset);
  Expr *origin = expr_sub(a, bands.offset, offset);
  Expr *begin = expr_add(a, expr_scale(a, bands.loop->begin, bands.width), origin);
  Expr *end = expr_add(a, expr_scale(a, bands.loop->end, bands.width), origin);
  Expr *i = expr_symbol(a, loop->var);
  Expr *is_covered =
      expr_and(a, expr_compare(a, FT_OP_LE, begin, i), expr_compare(a, FT_OP_LT, i, end));
  if (!is_known_at(step, nest, begin) || !is_known_at(step, nest, end) ||
      !(bands.is_cyclic || prove_in_loop(step->scratch, step->func, loop, is_covered)))
    refuse(step, FT_UNPROVED, loop, "`%s` may run outside the bands of `%s`", step_name(step, loop),
           step_name(step, bands.loop));
  Stmt *present = present_sharing(step, loop, bands, origin);
  if (present) {
    step_result(step, present);
    return;
  }
  Stmt *outer = split_at_bands(step, loop, bands, origin);
  StmtList order = stmt_list(step->scratch, outer);
  EACH (s, nest == loop ? (StmtList){0} : nest_chain(step, STMTS(nest, outer)))
    if (s->kind == FT_STMT_FOR && s->tag != outer->tag)
      PUSH(step->scratch, order, s);
  reorder_loops(step, order, FT_REORDER_MOVE_OUT);
  step_privatize(step, outer);
  LoopMarks marks = bands.loop->marks;
  marks.vector_width = marks.unroll = 0;
  marks.instruction = NULL;
  check_parallel_loop(step, step_mark(step, outer, marks), NULL);
  step_result(step, outer);
}

Primitive parallelize_as_step = {
    .name = "parallelize_as",
    .help =
        "Gives a nest the parallel loop of `reference`, so that each element of `var` stays with "
        "one thread.",
    .params = {{"nest", ARG_LOOP}, {"reference", ARG_STMT}, {"var", ARG_VAR}},
    .results = {"loop"},
    .run = parallelize_as,
};

const char *ft_parallelize_as(ft_schedule *s, const char *nest, const char *reference,
                              const char *var) {
  return APPLY(s, parallelize_as, {nest}, {reference}, {var}).at[0];
}

// Carries out unrolling, and cuts every vector loop into loops of one vector each. Trips keep their
// order, so this is always legal.
//
// A loop with a constant bound on its trips becomes a row of copies, under guards where the trips
// vary; edges.c then makes a version without them. A longer loop becomes a loop over such rows, and
// a remainder. Afterwards every vector loop and every parallel loop counts from 0 by 1. A vector
// loop that still has UNROLL_FULL is one that is usually full.

#include "lower/low_build.h"
#include "lower/passes/interior.h"
#include "support/number.h"
#include "support/text.h"

enum {
  // A loop without an unroll mark is unrolled into at most so many copies and statements.
  FEW_COPIES = 4,
  FEW_STMTS = 32,
  // Up to so many copies, each guard lies inside the one before, so that one jump skips the rest.
  NESTED_GUARDS = 16
};

static void unroll(Pass *p, Facts *known, Stmt *s, StmtList *out);

static int64_t width_of(Stmt *loop) {
  return max64(loop->marks.vector_width, 1);
}

// The body for one value of the iterator.
static StmtList body_at(Pass *p, Facts *known, Stmt *loop, Expr *value) {
  StmtList body = stmts_substitute(p->arena, loop->body, loop->var, value);
  return rewrite_knowing(p, known, body, unroll);
}

// Writes `e` as min(*varying, *constant), taking min(x, y) + c as min(x + c, y + c). Loops over one
// tile then get the same count however their bounds were written, and can share a mask.
static void split_minimum(Arena *a, Expr *e, Expr **varying, int64_t *constant) {
  Linear form = linear_of(a, e);
  Term *terms = form.terms.at;
  if (!form.terms.count) {
    *constant = min64(*constant, form.constant);
  } else if (form.terms.count == 1 && terms->coefficient == 1 &&
             expr_is_op(terms->atom, FT_OP_MIN)) {
    EACH (operand, terms->atom->args)
      split_minimum(a, expr_offset(a, operand, form.constant), varying, constant);
  } else {
    *varying = *varying ? expr_min(a, *varying, e) : e;
  }
}

// One vector of the loop's trips, from `first`.
static Stmt *one_vector(Pass *p, Facts *known, Stmt *loop, Expr *first, Expr *count, bool in_row) {
  Arena *a = p->arena;
  int width = loop->marks.vector_width;
  int64_t most = width;
  Expr *varying = NULL;
  split_minimum(a, simplify_expr(a, known, count), &varying, &most);
  count = simplify_expr(a, known,
                        varying ? expr_min(a, varying, expr_int(a, most)) : expr_int(a, most));
  bool often_full = in_row && expr_interval(a, known, count).high >= width;
  LoopMarks marks = {.vector_width = width, .unroll = often_full ? UNROLL_FULL : 0};
  Var *lane = var_iterator(a, "lane");
  Stmt *vector = stmt_counted(a, loop->tag, lane, count, marks, (StmtList){0});
  known = facts_in_loop(a, known, vector);
  return stmt_with_body(a, vector,
                        body_at(p, known, loop, expr_add(a, first, expr_symbol(a, lane))));
}

// A row of copies for `trips` trips from `first`, which are at most `most`.
static Stmt *unrolled_row(Pass *p, Facts *known, Stmt *loop, Expr *first, Expr *trips,
                          int64_t most) {
  Arena *a = p->arena;
  int64_t width = width_of(loop), copies = ceil_div(most, width);
  int64_t least = expr_interval(a, known, trips).low;
  Tag *tag = width > 1 ? p->vector_guard : p->copy_guard;
  StmtList reversed = {0}, row = {0};
  if (width == 1) {
    loop = transpose_loads(p, known, loop, first, trips, copies, &row);
    row = rewrite_knowing(p, known, row, unroll);
  }
  for (int64_t k = copies - 1; k >= 0; k--) {
    int64_t skipped = k * width;
    Expr *runs = expr_compare(a, FT_OP_GT, trips, expr_int(a, skipped));
    Facts *here = skipped < least ? known : facts_assume(a, known, runs);
    Expr *at = expr_offset(a, first, skipped);
    Stmt *copy = width > 1 ? one_vector(p, here, loop, at, expr_offset(a, trips, -skipped), true)
                           : stmt_block(a, loop->tag, body_at(p, here, loop, at));
    if (skipped >= least) {
      StmtList guarded = stmt_list(a, copy);
      if (copies <= NESTED_GUARDS && reversed.count)
        PUSH(a, guarded, reversed.at[--reversed.count]);
      copy = stmt_if(a, tag, runs, guarded, (StmtList){0});
    }
    PUSH(a, reversed, copy);
  }
  while (reversed.count)
    PUSH(a, row, reversed.at[--reversed.count]);
  return stmt_block(a, loop->tag, row);
}

// A loop over rows of `size` trips. If they are not `whole`, the last one may be short.
static Stmt *loop_over_rows(Pass *p, Facts *known, Stmt *loop, int64_t size, bool whole) {
  Arena *a = p->arena;
  LoopMarks marks = {loop->marks.parallel, loop->marks.dynamic, ceil_div(loop->marks.chunk, size),
                     .min_trips = ceil_div(loop->marks.min_trips, size)};
  Expr *count = whole ? expr_floor_div(a, loop->end, size) : expr_ceil_div(a, loop->end, size);
  Stmt *rows =
      stmt_counted(a, loop->tag, var_iterator(a, loop->var->name), count, marks, (StmtList){0});
  known = facts_in_loop(a, known, rows);
  Expr *first = expr_scale(a, expr_symbol(a, rows->var), size), *trips = expr_int(a, size);
  if (!whole)
    trips = simplify_expr(a, known, expr_min(a, trips, expr_sub(a, loop->end, first)));
  return stmt_with_body(a, rows, STMTS(unrolled_row(p, known, loop, first, trips, size)));
}

// One of the vectors after the whole rows; `count` trips are left.
static Stmt *late_vector(Pass *p, Facts *known, Stmt *loop, Expr *first, Expr *count) {
  Arena *a = p->arena;
  if (!tail_may_step_back(p, loop))
    return one_vector(p, known, loop, first, count, false);
  Expr *width = expr_int(a, width_of(loop)), *fills = expr_compare(a, FT_OP_GE, loop->end, width);
  Expr *back = expr_min(a, first, expr_sub(a, loop->end, width));
  Stmt *whole = one_vector(p, facts_assume(a, known, fills), loop, back, width, false);
  Stmt *masked =
      one_vector(p, facts_assume(a, known, expr_not(a, fills)), loop, first, count, false);
  return stmt_if(a, loop->tag, fills, STMTS(whole), STMTS(masked));
}

static Stmt *last_vector(Pass *p, Facts *known, Stmt *loop, Expr *first, Expr *count) {
  Arena *a = p->arena;
  Expr *runs = expr_compare(a, FT_OP_GT, count, expr_int(a, 0));
  Stmt *tail = late_vector(p, facts_assume(a, known, runs), loop, first, count);
  return stmt_if(a, loop->tag, runs, STMTS(tail), (StmtList){0});
}

// If so, the whole vectors of a remainder are worth a copy of the body without masks.
static bool masks_are_slow(Pass *p, Stmt *loop) {
  if (target_has(p->target, "avx512") || stmts_size(loop->body) > FEW_STMTS ||
      tail_may_step_back(p, loop))
    return false;
  EACH (s, stmts_flatten(p->arena, loop->body))
    if (stmt_is_write(s) && s->var->kind == VAR_BUFFER && exprs_use(s->index, loop->var))
      return true;
  return false;
}

// The trips that whole rows of `size` leave over.
static Stmt *remainder_loop(Pass *p, Facts *known, Stmt *loop, int64_t size) {
  Arena *a = p->arena;
  int64_t width = width_of(loop);
  Expr *trips = expr_max(a, loop->end, expr_int(a, 0));
  Expr *first = expr_scale(a, expr_floor_div(a, trips, size), size);
  Expr *left = simplify_expr(a, known, expr_floor_mod(a, trips, size));
  if (size == width)
    return last_vector(p, known, loop, first, left);
  bool is_split = width > 1 && masks_are_slow(p, loop);
  Stmt *rest = stmt_counted(a, loop->tag, var_iterator(a, loop->var->name),
                            (is_split ? expr_floor_div : expr_ceil_div)(a, left, width),
                            (LoopMarks){0}, (StmtList){0});
  Facts *inside = facts_in_loop(a, known, rest);
  Expr *done = expr_scale(a, expr_symbol(a, rest->var), width), *at = expr_add(a, first, done);
  if (width == 1)
    return stmt_with_body(a, rest, body_at(p, inside, loop, at));
  if (!is_split)
    return stmt_with_body(a, rest,
                          STMTS(late_vector(p, inside, loop, at, expr_sub(a, left, done))));
  rest = stmt_with_body(a, rest, STMTS(one_vector(p, inside, loop, at, expr_int(a, width), false)));
  first = expr_scale(a, expr_floor_div(a, trips, width), width);
  left = simplify_expr(a, known, expr_floor_mod(a, trips, width));
  return stmt_block(a, loop->tag, STMTS(rest, last_vector(p, known, loop, first, left)));
}

static Stmt *long_loop(Pass *p, Facts *known, Stmt *loop) {
  int64_t size = width_of(loop) * max64(loop->marks.unroll, 1);
  if (size == 1) { // also a full unroll whose bound can no longer be found, which LLVM then gets
    LoopMarks marks = loop->marks;
    marks.unroll = 0;
    return rewrite_inside(p, known, stmt_with_marks(p->arena, loop, marks), unroll);
  }
  if (loop->marks.parallel || loop_has_boundaries(p->arena, loop))
    return loop_over_rows(p, known, loop, size, false);
  return stmt_block(
      p->arena, loop->tag,
      STMTS(loop_over_rows(p, known, loop, size, true), remainder_loop(p, known, loop, size)));
}

static bool has_loops(StmtList list) {
  return stmts_contain_kind(list, FT_STMT_FOR) || stmts_contain_kind(list, FT_STMT_WHILE);
}

static bool becomes_a_row(Stmt *loop, int64_t most) {
  if (most == INT64_MAX || loop->marks.parallel)
    return false;
  int64_t copies = ceil_div(most, width_of(loop));
  if (loop->marks.unroll)
    return loop->marks.unroll == UNROLL_FULL || copies <= loop->marks.unroll;
  return copies <= 1 || (copies <= FEW_COPIES && copies * stmts_size(loop->body) <= FEW_STMTS);
}

// An unmarked loop is unrolled if it is innermost and has a few trips, always the same.
static bool is_tiny(Arena *a, Stmt *loop) {
  int64_t trips;
  return expr_is_int(loop->begin, NULL) && expr_is_int(loop_trips(a, loop), &trips) &&
         becomes_a_row(loop, trips) && !has_loops(loop->body) && !stmts_jump_out(loop->body);
}

// A bound that reads memory gets a symbol, so that it is read once and can be reasoned about.
static Expr *name_bound(Arena *a, Stmt *loop, Expr *bound, const char *role, StmtList *bindings) {
  if (expr_is_speculable(bound))
    return bound;
  Var *symbol = var_iterator(a, format(a, "%s_%s", loop->var->name, role));
  PUSH(a, *bindings, stmt_let(a, loop->tag, symbol, bound, (StmtList){0}));
  return expr_symbol(a, symbol);
}

static void unroll(Pass *p, Facts *known, Stmt *s, StmtList *out) {
  Arena *a = p->arena;
  bool is_marked = s->marks.parallel || s->marks.vector_width || s->marks.unroll;
  if (s->kind != FT_STMT_FOR || (!is_marked && (p->options.baseline || !is_tiny(a, s)))) {
    PUSH(a, *out, rewrite_inside(p, known, s, unroll));
    return;
  }
  int64_t most = loop_max_trips(a, known, s);
  if (most <= 0)
    return;
  StmtList bindings = {0};
  struct ft_stmt loop = *s;
  loop.begin = name_bound(a, s, s->begin, "begin", &bindings);
  loop.end = name_bound(a, s, s->end, "end", &bindings);
  Expr *trips = simplify_expr(a, known, loop_trips(a, &loop));
  if (bindings.count && most < INT64_MAX)
    trips = expr_min(a, trips, expr_int(a, most));
  if (most < loop.marks.vector_width)
    loop.marks.vector_width = lanes_for(max64(most, 2));
  StmtList body =
      stmts_substitute(a, loop.body, s->var, loop_value(a, &loop, expr_symbol(a, s->var)));
  s = stmt_counted(a, s->tag, s->var, trips, loop.marks, body);

  s = becomes_a_row(s, most) ? unrolled_row(p, known, s, s->begin, trips, most)
                             : cut_at_alignment(p, known, s, (LoopCutter){long_loop, one_vector});
  while (bindings.count)
    s = stmt_with_body(a, bindings.at[--bindings.count], STMTS(s));
  PUSH(a, *out, s);
}

StmtList unroll_loops(Pass *p, StmtList list) {
  return rewrite_knowing(p, NULL, list, unroll);
}

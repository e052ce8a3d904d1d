// look_ahead: for a counting <While> that may leave early, tests a block of trips for a way out. If
// there is none, the block runs as a <For> without the tests; otherwise the original loop takes
// over. The conditions must depend only on the counter and on what the loop leaves alone.
//
// The test reads past the trip that leaves, where C does not. So those cells must be known to
// exist: they lie within extents that C promises, as in a global array, or in a row of which C
// reads a cell.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/serial/filter.h"
#include "schedule/serial/scalar_values.h"
#include "schedule/storage/variable.h"

#include <ft/serial.h>

typedef struct {
  Step *step;
  Stmt *loop;
  Var *counter;
  int64_t stride;
  Stmt *block;     // a <For> whose body is a trip, with the counter as a function of its iterator
  ExprList exits;  // the conditions under which a trip leaves
  ExprList sure;   // loads that the block's first trip makes, if the loop's condition holds
  Expr *is_inside; // all that the test reads exists
} Search;

static bool leaves(Stmt *s) {
  return stmts_jump_out(STMTS(s)) || stmts_have_effects(STMTS(s)) ||
         stmts_contain_kind(STMTS(s), FT_STMT_ASSUME);
}

static Expr *counter_after(Search *s, Expr *trips) {
  Arena *a = s->step->arena;
  Expr *first = expr_cast(a, FT_I64, expr_load(a, s->counter, (ExprList){0}));
  return counter_value(a, s->counter->type, expr_add(a, first, expr_scale(a, trips, s->stride)));
}

// A trip without its last statement, which must be all that changes the counter.
static StmtList find_counter(Search *s) {
  Arena *a = s->step->arena;
  StmtList trip = LIST_COPY(a, s->loop->body);
  APPEND(a, trip, s->loop->orelse);
  Stmt *last = trip.count ? trip.at[--trip.count] : NULL;
  bool counts = last && last->kind == FT_STMT_REDUCE_TO && last->op == FT_OP_ADD &&
                last->var->kind == VAR_LOCAL && !last->var->rank &&
                last->value->type == last->var->type && is_counter_type(last->var->type) &&
                expr_is_int(last->value, &s->stride) && s->stride >= -LARGEST_BLOCK &&
                s->stride <= LARGEST_BLOCK && s->stride;
  if (!counts || s->loop->test_after || stmts_write(trip, last->var) ||
      stmt_find_def(s->loop, last->var))
    refuse(s->step, FT_UNSUPPORTED, s->loop,
           "`%s` does not test first, and end each trip by adding a constant to a counter",
           step_name(s->step, s->loop));
  s->counter = last->var;
  return SLICE(trip, 0, trip.count);
}

static Expr *count_in_block(const Rewriter *r, Expr *e) {
  Search *s = r->data;
  if (e->kind == EXPR_LOAD && e->var == s->counter)
    return counter_after(s, expr_symbol(r->arena, s->block->var));
  return e->type == FT_I64 && expr_is_op(e, FT_OP_CAST) && is_counter_type(e->args.at[0]->type) &&
                 expr_uses(e, s->block->var)
             ? expr_index(r->arena, e)
             : e;
}

static Expr *expand(Search *s, const ScalarValues *state, Stmt *at, Expr *cond) {
  Expr *expanded = scalar_values_expand(state, cond);
  if (!expanded)
    refuse(s->step, FT_UNPROVED, at, "`%s` may depend on what earlier trips write",
           print_expr(s->step->scratch, cond));
  return expanded;
}

static void note_sure_loads(Search *s, Expr *e) {
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  if (e->kind == EXPR_LOAD)
    PUSH(s->step->scratch, s->sure, e);
  EACH (arg, SLICE(e->args, 0, is_lazy ? 1 : e->args.count))
    note_sure_loads(s, arg);
}

static void note_loop_condition(Search *s, Expr *cond) {
  if (expr_is_op(cond, FT_OP_AND)) {
    EACH (operand, cond->args)
      note_loop_condition(s, operand);
    return;
  }
  note_sure_loads(s, cond);
  PUSH(s->step->scratch, s->exits, expr_not(s->step->arena, cond));
}

static bool always_leaves(StmtList list) {
  EACH (s, list)
    if (s->kind != FT_STMT_IF && leaves(s))
      return true;
  return false;
}

// The statements as they run in a trip that does not leave. `guard` is null at the top of the trip.
static StmtList without_exits(Search *s, ScalarValues *state, StmtList list, Expr *guard,
                              bool *is_first) {
  Arena *a = s->step->arena;
  StmtList work = {0};
  EACH (stmt, list) {
    if (!leaves(stmt)) {
      scalar_values_run(state, STMTS(stmt));
      PUSH(a, work, stmt);
      continue;
    }
    Expr *cond = expand(s, state, stmt, stmt->cond);
    if (*is_first)
      note_sure_loads(s, cond);
    *is_first = false;
    StmtList branches[2] = {stmt->body, stmt->orelse};
    for (int k = 0; k < 2; k++) {
      Expr *taken = expr_and(a, guard, k ? expr_not(a, cond) : cond);
      ScalarValues inside = *state;
      inside.values = LIST_COPY(a, state->values);
      if (always_leaves(branches[k]))
        PUSH(s->step->scratch, s->exits, taken);
      branches[k] = always_leaves(branches[k])
                        ? (StmtList){0}
                        : without_exits(s, &inside, branches[k], taken, is_first);
    }
    if (!branches[0].count && !branches[1].count)
      continue;
    PUSH(a, work, stmt_if(a, stmt->tag, stmt->cond, branches[0], branches[1]));
    scalar_values_run(state, STMTS(LAST(work)));
  }
  return work;
}

// The first `count` subscripts choose a row that exists.
static bool is_in_sure_row(Search *s, Expr *load, int count) {
  ExprList row = SLICE(load->args, 0, count);
  EACH (sure, s->sure)
    if (sure->var == load->var && exprs_equal(SLICE(sure->args, 0, count), row))
      return !exprs_use(row, s->block->var);
  return false;
}

// A linear subscript is within its extent in every trip of a block if it is in the first and the
// last.
static bool require_inside(Search *s, Expr *subscript, Expr *extent) {
  Arena *a = s->step->arena;
  int64_t coefficient;
  if (!expr_is_linear_in(a, subscript, s->block->var, &coefficient, NULL) ||
      !expr_is_harmless(a, subscript) || !expr_is_harmless(a, extent))
    return false;
  Expr *first = expr_substitute(a, subscript, s->block->var, s->block->begin);
  Expr *last = expr_substitute(a, subscript, s->block->var, expr_offset(a, s->block->end, -1));
  Expr *above = expr_compare(a, FT_OP_GE, coefficient < 0 ? last : first, expr_int(a, 0));
  Expr *below = expr_compare(a, FT_OP_LT, coefficient < 0 ? first : last, extent);
  s->is_inside = expr_and(a, s->is_inside, simplify_expr(a, NULL, expr_and(a, above, below)));
  return true;
}

static bool cells_exist(Search *s, Expr *load) {
  const Buffer *buffer = func_buffer(s->step->func, load->var);
  if (!buffer) // a local array may be unset there
    return !load->args.count;
  int promised = load->args.count; // the dimension from which all extents are
  while (promised && !buffer->recovered && buffer_promised_extent(buffer, promised - 1))
    promised--;
  if ((promised || buffer->base) && !is_in_sure_row(s, load, promised))
    return false;
  for (int d = promised; d < load->args.count; d++)
    if (!require_inside(s, load->args.at[d], buffer->extents.at[d]))
      return false;
  return true;
}

static bool check_test(void *data, Expr *e) {
  Search *s = data;

  if (e->kind == EXPR_LOAD && !cells_exist(s, e))
    refuse(s->step, FT_UNPROVED, s->loop,
           "`%s` may not exist past the trip that leaves\nnote: C promises the extents of a global "
           "array and of a row, but not the first extent of a parameter",
           e->var->name);
  if (e->kind == EXPR_OP && !op_never_faults(e))
    refuse(s->step, FT_UNPROVED, s->loop, "`%s` may be undefined past the trip that leaves",
           print_expr(s->step->scratch, e));
  return e->kind != EXPR_LOAD;
}

static Stmt *test_loop(Search *s, Var *found) {
  Step *step = s->step;
  StmtList tests = {0};
  EACH (exit, s->exits) {
    walk_expr(&(Walker){.expr = check_test, .data = s}, exit);
    PUSH(step->arena, tests,
         stmt_reduce(step->arena, tag_hidden(&step->tags, s->loop->tag), FT_OP_OR, found,
                     (ExprList){0}, exit));
  }
  return stmts_clone(&step->tags, STMTS(stmt_with_body(step->arena, s->block, tests)),
                     "look_ahead.test")
      .at[0];
}

static StmtList find_work(Search *s) {
  Arena *a = s->step->arena;
  StmtList trip = find_counter(s);
  Rewriter counting = {a, s, count_in_block};
  trip = rewrite_stmts(&counting, trip);
  if (always_leaves(trip))
    refuse(s->step, FT_UNSUPPORTED, s->loop,
           "`%s` has a jump, an assertion or a call that is not under an `if`",
           step_name(s->step, s->loop));
  ScalarValues state = scalar_values_new(a, stmt_with_body(a, s->block, trip));
  note_loop_condition(s, expand(s, &state, s->loop, rewrite_expr(&counting, s->loop->cond)));
  return without_exits(s, &state, trip, NULL, &(bool){true});
}

static void look_ahead(Step *step) {
  Arena *a = step->arena;
  Search s = {step, step->args[0].stmt};
  Stmt *loop = s.loop;
  if (loop->kind != FT_STMT_WHILE)
    refuse(step, FT_INVALID, loop, "`%s` is no <While>, as a loop that may leave early is",
           step_name(step, loop));
  Expr *size = expr_int(a, step->args[1].number);
  s.block = stmt_for(a, loop->tag, var_iterator(a, step_fresh_name(step, "ahead")), expr_int(a, 0),
                     size, (StmtList){0});
  StmtList work = stmts_prune(a, find_work(&s)), body = {0};
  require_testable(step, STMTS(loop));
  Var *found = declare_zero(step, loop, "leaves", FT_BOOL, &body);
  Stmt *test = test_loop(&s, found), *run = NULL;
  PUSH(a, body, test);
  Stmt *leave = stmt_new(a, (struct ft_stmt){FT_STMT_BREAK, tag_hidden(&step->tags, loop->tag)});
  APPEND(a, body,
         stmts_guarded(&step->tags, loop->tag, expr_load(a, found, (ExprList){0}), STMTS(leave)));
  if (work.count) {
    run =
        stmts_clone(&step->tags, STMTS(stmt_with_body(a, s.block, work)), "look_ahead.work").at[0];
    PUSH(a, body, run);
  }
  PUSH(a, body,
       stmt_store(a, tag_hidden(&step->tags, loop->tag), s.counter, (ExprList){0},
                  counter_after(&s, size)));
  Stmt *blocks = stmt_new(
      a, (struct ft_stmt){FT_STMT_WHILE, tag_derive(&step->tags, "look_ahead", loop->tag, NULL),
                          .cond = expr_and(a, loop->cond, s.is_inside), .body = body});
  step_replace(step, loop, STMTS(blocks, loop));
  step_result(step, test);
  step_result(step, run);
}

Primitive look_ahead_step = {
    .name = "look_ahead",
    .help = "For a counting loop that may leave early: tests `size` iterations at a time for a way "
            "out, where their cells are known to exist, and runs the blocks without one as plain "
            "loops.",
    .params = {{"loop", ARG_STMT},
               {"size", ARG_INT, .optional = true, .fallback = 32, .least = 1,
                .most = LARGEST_BLOCK}},
    .results = {"test", "work"},
    .run = look_ahead,
};

ft_stmt_pair ft_look_ahead(ft_schedule *s, const char *loop, int size) {
  StepResults made = APPLY(s, look_ahead, {loop}, {.number = size});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}

// close_scalars: gives a closed form to the scalars that each trip of a loop hands to the next.
//
// One trip is followed with a symbol for what each scalar holds at its start. A counter ends as
// that symbol plus an invariant, so it is linear in the trip's number. A delay, such as `last =
// x[i]`, ends as a function of the iterator and of memory that the loop leaves alone, so it starts
// as that function of the trip before. The first trips have no trip before them, and stay as they
// are. A scalar that takes two constants in turn is a choice by the trip's parity.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/serial/scalar_values.h"
#include "schedule/storage/variable.h"
#include "support/number.h"

#include <ft/serial.h>
#include <math.h>

enum { LONGEST_DELAY = 8, DEEPEST_FORM = 32 };

typedef struct {
  Var *var, *start; // the symbol is an FT_I64 for an integer that can count
  Expr *end;        // what a trip leaves in it; null if that is unknown
  Expr *addend;     // of a counter
  int delay;        // the trips that pass before it has its form; 0 unless it is a delay
  Expr *form;       // its value at the start of a trip, with the symbol's type
} Carried;
typedef LIST(Carried *) CarriedList;

static Expr *as_held(Arena *a, Var *var, Expr *e) {
  return is_counter_type(var->type) ? counter_value(a, var->type, e) : e;
}

static CarriedList follow_one_trip(Step *step, Stmt *loop) {
  Arena *a = step->arena;
  ScalarValues state = scalar_values_new(a, loop);
  CarriedList all = {0};
  EACH (var, state.written) {
    if (var->kind != VAR_LOCAL || var->rank || stmt_find_def(loop, var) ||
        address_taken(step->func->root->body, var) ||
        reads_are_covered(step->scratch, step->func, loop->body, var))
      continue;
    Var *start =
        var_new(a, VAR_PARAM, var->name, is_counter_type(var->type) ? FT_I64 : var->type, 0);
    *scalar_value(&state, var) = as_held(a, var, expr_symbol(a, start));
    PUSH(step->scratch, all, MAKE(step->scratch, Carried, var, start));
  }
  scalar_values_run(&state, loop->body);
  EACH (c, all) {
    c->end = *scalar_value(&state, c->var);
    if (c->end && is_counter_type(c->var->type))
      c->end = expr_index(a, c->end);
  }
  return all;
}

// The constant that the statements before the loop have put in the variable; or null.
static Expr *initial_constant(Step *step, Stmt *loop, Var *var) {
  StmtList siblings = stmt_siblings(step_parent(step, loop), loop);
  for (int i = INDEX_OF(siblings, loop) - 1; i >= 0; i--) {
    Stmt *s = siblings.at[i];
    if (stmts_write(STMTS(s), var))
      return s->kind == FT_STMT_STORE && s->value->kind == EXPR_CONST ? s->value : NULL;
  }
  return NULL;
}

// Whether no sum rounds, so that a product gives the same bits.
static bool counts_exactly(Step *step, Stmt *loop, Expr *first, Expr *addend) {
  enum { FINEST_BIT = 16 };
  if (!first || addend->kind != EXPR_CONST || (first->value.f == 0 && signbit(first->value.f)))
    return false;
  double x = first->value.f, y = addend->value.f;
  for (int bit = 0; bit < FINEST_BIT && (x != rint(x) || y != rint(y)); bit++) {
    x *= 2;
    y *= 2;
  }
  double trips = (double)loop_max_trips(step->scratch, step_facts(step, loop), loop);
  return x == rint(x) && y == rint(y) && trips <= INT32_MAX &&
         fabs(x) + trips * fabs(y) < (first->type == FT_F64 ? 0x1p53 : 0x1p24);
}

static Expr *addend_of(Step *step, Stmt *loop, const Carried *c, CarriedList all) {
  Arena *a = step->arena;
  int64_t coefficient;
  Expr *addend;
  if (c->var->type == FT_F32 || c->var->type == FT_F64) {
    bool adds = expr_is_op(c->end, FT_OP_ADD) && expr_is_symbol(c->end->args.at[0], c->start);
    return adds && counts_exactly(step, loop, initial_constant(step, loop, c->var),
                                  LAST(c->end->args))
               ? LAST(c->end->args)
               : NULL;
  }
  if (!is_counter_type(c->var->type) ||
      !expr_is_linear_in(a, c->end, c->start, &coefficient, &addend) || coefficient != 1)
    return NULL;
  EACH (other, all)
    if (expr_uses(addend, other->start))
      return NULL;
  return expr_uses(addend, loop->var) ? NULL : addend;
}

// What a trip leaves in it that finds this constant there; null unless that is a constant too.
static Expr *constant_after(Arena *a, const Carried *c, Expr *value) {
  if (!value || !c->end)
    return NULL;
  Expr *end = expr_substitute(a, c->end, c->start, expr_cast(a, c->start->type, value));
  end = simplify_expr(a, NULL, expr_cast(a, value->type, end));
  return end->kind == EXPR_CONST ? end : NULL;
}

// For a constant that comes back after one trip or two, as in a sum that is cleared after its use,
// or in `sign = -sign`; else null.
static Expr *periodic_form(Step *step, Stmt *loop, const Carried *c) {
  Arena *a = step->arena;
  Expr *even = initial_constant(step, loop, c->var), *odd = constant_after(a, c, even);
  Expr *again = constant_after(a, c, odd);
  if (!again || !expr_equal(again, even))
    return NULL;
  Expr *is_even =
      expr_compare(a, FT_OP_EQ, expr_floor_mod(a, loop_trip_number(a, loop), 2), expr_int(a, 0));
  return expr_cast(a, c->start->type,
                   expr_equal(even, odd) ? even : expr_select(a, is_even, even, odd));
}

// 0 unless all that it depends on has a closed form already.
static int delay_of(const Carried *c, CarriedList all, CarriedList closed) {
  int delay = 1;
  EACH (other, all) {
    if (!expr_uses(c->end, other->start))
      continue;
    if (!CONTAINS(closed, other))
      return 0;
    delay = (int)max64(delay, other->delay + 1);
  }
  return delay <= LONGEST_DELAY && delay * c->end->depth <= DEEPEST_FORM ? delay : 0;
}

// Those that have a closed form, each after those that it depends on.
static CarriedList find_closed(Step *step, Stmt *loop) {
  CarriedList all = follow_one_trip(step, loop), closed = {0};
  EACH (c, all)
    if ((c->form = periodic_form(step, loop, c)) ||
        (c->end && (c->addend = addend_of(step, loop, c, all))))
      PUSH(step->scratch, closed, c);
  for (int round = 0; round < LONGEST_DELAY; round++)
    EACH (c, all)
      if (c->end && !CONTAINS(closed, c) && (c->delay = delay_of(c, all, closed)))
        PUSH(step->scratch, closed, c);
  return closed;
}

// After the first `peeled` trips the counter's own cell stays as it is, until the loop has ended.
static Expr *counter_form(Step *step, Stmt *loop, const Carried *c, int peeled) {
  Arena *a = step->arena;
  Expr *first = initial_constant(step, loop, c->var), *trips = loop_trip_number(a, loop);
  if (!first) {
    first = expr_load(a, c->var, (ExprList){0});
    trips = expr_offset(a, trips, -peeled);
  }
  if (type_is_float(first->type))
    trips = expr_cast(a, first->type, expr_cast(a, FT_I32, trips));
  else
    first = expr_cast(a, FT_I64, first);
  return expr_add(a, first, expr_mul(a, trips, c->addend));
}

static Expr *delay_form(Arena *a, Stmt *loop, const Carried *c, CarriedList earlier) {
  Expr *form = c->end;
  EACH (other, earlier)
    form = expr_substitute(a, form, other->start, other->form);
  return expr_substitute(a, form, loop->var,
                         expr_offset(a, expr_symbol(a, loop->var), -loop->step));
}

// A sum that nothing reads on the way may be a part of one, and wrap.
static Stmt *store_form(Step *step, Stmt *loop, Var *var, Expr *form) {
  return stmt_store(step->arena, tag_hidden(&step->tags, loop->tag), var, (ExprList){0},
                    expr_cast(step->arena, var->type, form));
}

// Each trip has its own copy of the scalars, and starts it from the closed form.
static StmtList closed_body(Step *step, Stmt *loop, CarriedList closed) {
  Arena *a = step->arena;
  ScalarValues state = scalar_values_new(a, loop);
  EACH (c, closed)
    *scalar_value(&state, c->var) = as_held(a, c->var, expr_symbol(a, c->start));
  StmtList body = scalar_values_run(&state, loop->body), start = {0};
  EACH (c, closed) {
    Var *copy = var_new(a, VAR_LOCAL, step_fresh_name(step, format(a, "%s_now", c->var->name)),
                        c->var->type, 0);
    body = stmts_redirect(a, stmts_drop_promises(a, body, c->var), c->var, copy, NULL, NULL);
    PUSH(a, start, stmt_var_def(a, tag_hidden(&step->tags, loop->tag), copy, (ExprList){0}));
    PUSH(a, start, store_form(step, loop, copy, c->form));
  }
  EACH (c, closed)
    body = stmts_substitute(a, body, c->start, c->form);
  APPEND(a, start, body);
  return stmts_prune(a, start);
}

// Delays come first, since their forms may read the cells of counters.
static StmtList final_values(Step *step, Stmt *loop, CarriedList closed) {
  Arena *a = step->arena;
  Expr *after = loop_value(a, loop, loop_trips(a, loop));
  StmtList stores = {0};
  for (int i = closed.count - 1; i >= 0; i--) {
    const Carried *c = closed.at[i];
    if (var_is_live_after(step->scratch, step->func, loop, c->var))
      PUSH(a, stores,
           store_form(step, loop, c->var, expr_substitute(a, c->form, loop->var, after)));
  }
  return stores;
}

static void close_scalars(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  CarriedList closed = stmts_jump_out(loop->body) || stmts_have_effects(loop->body)
                           ? (CarriedList){0}
                           : find_closed(step, loop);
  if (!closed.count)
    refuse(step, FT_UNSUPPORTED, loop,
           "`%s` carries no scalar that is a counter, or a value from earlier trips that can be "
           "computed again",
           step_name(step, loop));
  require_testable(step, STMTS(loop));
  int peeled = 0;
  EACH (c, closed)
    peeled = (int)max64(peeled, c->delay);
  for (int i = 0; i < closed.count; i++)
    if (!closed.at[i]->form)
      closed.at[i]->form = closed.at[i]->addend
                               ? counter_form(step, loop, closed.at[i], peeled)
                               : delay_form(a, loop, closed.at[i], SLICE(closed, 0, i));

  Expr *middle = loop_value(a, loop, expr_int(a, peeled));
  Stmt *first = loop_with_bounds(a, stmt_with_marks(a, loop, (LoopMarks){0}), loop->begin,
                                 loop_sooner(a, loop, middle, loop->end));
  StmtList all =
      peeled ? stmts_clone(&step->tags, STMTS(first), "close_scalars.first") : (StmtList){0};
  Stmt *rest = loop_with_bounds(a, loop, middle, loop->end);
  PUSH(a, all, stmt_with_body(a, rest, closed_body(step, loop, closed)));
  APPEND(a, all,
         stmts_guarded(&step->tags, loop->tag, loop_makes_a_trip(a, rest),
                       final_values(step, loop, closed)));
  step_replace(step, loop, simplify_exprs_in(a, step_facts(step, loop), all));
  step_result(step, loop);
}

Primitive close_scalars_step = {
    .name = "close_scalars",
    .help =
        "Computes from the iterator the scalars that each iteration hands to the next: counters, "
        "and values kept from earlier iterations.",
    .params = {{"loop", ARG_LOOP}},
    .results = {"loop"},
    .run = close_scalars,
};

const char *ft_close_scalars(ft_schedule *s, const char *loop) {
  return APPLY(s, close_scalars, {loop}).at[0];
}

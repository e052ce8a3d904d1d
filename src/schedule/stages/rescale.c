// rescale(first, second, size): the first loop finds a maximum m, and the second sums multiples of
// exp(x - m). The sums move into the first loop, block by block, with the maximum so far in place
// of m. Whenever that grows from r to r', what has been summed is multiplied by exp(r - r').
//
// Since exp(x - r) * exp(r - r') = exp(x - r'), the sums end as they would have, up to rounding.
// The maximum never falls, so no term is smaller than it was to be, and none underflows sooner.
// The factor itself could, beside a large sum, so it is applied as two square roots.
// While there is no finite maximum, the least finite number stands in for it: a masked x of minus
// infinity then adds 0, as it would in the end. That leaves a final maximum that is not finite,
// and terms that are not or that overflow. All those show in the maximum or in the sums, and then
// the second loop computes the sums as it was written.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/stages/chain.h"
#include "schedule/stages/exponentials.h"
#include "schedule/storage/cache.h"

#include <float.h>
#include <ft/stages.h>
#include <math.h>

// A sum's own storage while it is being rescaled.
typedef struct {
  Window window;
  Footprint cells;
  Expr *power;
} Partial;

typedef struct {
  Step *step;
  Stmt *first, *second;
  Var *maximum;
  StmtList terms;
  LIST(Partial) partials;
} Rescaling;

// Legality --------------------------------------------------------------------------------------

// The statements from the first loop to the second.
static StmtList run_between(const Rescaling *r) {
  Step *step = r->step;
  StmtList siblings = stmt_siblings(step_parent(step, r->first), r->first);
  int begin = INDEX_OF(siblings, r->first), end = INDEX_OF(siblings, r->second);
  if (end <= begin)
    refuse(step, FT_INVALID, r->second, "`%s` does not follow `%s` in the same list",
           step_name(step, r->second), step_name(step, r->first));
  return SLICE(siblings, begin, end + 1);
}

static void require_same_trips(const Rescaling *r, StmtList run) {
  Stmt *x = r->first, *y = r->second;
  if (x->step != 1 || y->step != 1 || !expr_equal(x->end, y->end) || stmts_change_bounds(run, x) ||
      stmts_change_bounds(run, y) || !is_invariant_in(r->step->scratch, run, y->begin))
    refuse(r->step, FT_UNSUPPORTED, y, "the loops do not both count up by 1 to the same end");
  if (stmts_have_effects(run) || stmts_jump_out(run))
    refuse(r->step, FT_UNSUPPORTED, x, "an assertion, a call with effects or a jump is in the way");
}

static bool is_sum(const Rescaling *r, Var *var) {
  return stmts_write(r->terms, var);
}

// The terms must find in a block what they found in the second loop.
static void require_terms_ready(const Rescaling *r, StmtList run) {
  Step *step = r->step;
  Arena *a = step->scratch;
  StmtList between = SLICE(run, 1, run.count - 1);
  EACH (var, vars_free(a, r->terms))
    if (!is_sum(r, var) && (stmts_write(between, var) || stmts_declare(between, var)))
      refuse(step, FT_UNPROVED, r->second, "the terms read `%s`, which is set after `%s`",
             var->name, step_name(step, r->first));
  DependenceQuery carried = carried_by(a, step->func, r->second, step->fp);
  carried.ignore_reductions = true;
  require_no_dependence(step, carried, NULL);
  DependenceQuery query = {.func = step->func,
                           .within = step_parent(step, r->first),
                           .one_trip = true,
                           .sources = STMTS(r->first),
                           .sinks = STMTS(r->second),
                           .test = TIMES_REVERSED,
                           .source_time = EXPRS(loop_time(a, r->first)),
                           .sink_time = EXPRS(loop_time(a, r->second))};
  PUSH(a, query.ignored, r->maximum);
  require_no_dependence(step, query, NULL);
}

static Partial partial_for(const Rescaling *r, StmtList run, ScaledSum sum) {
  Step *step = r->step;
  Partial p = {.cells = require_footprint(step, STMTS(r->second), sum.var, ACCESS_ALL), sum.power};
  bool is_box = p.cells.is_exact || !sum.var->rank;
  for (int d = 0; d < sum.var->rank; d++)
    EACH (e, EXPRS(p.cells.spans[d].begin, p.cells.spans[d].end, p.cells.guard))
      is_box &= !e || is_invariant_in(step->scratch, run, e);
  if (!is_box)
    refuse(step, FT_UNSUPPORTED, r->second,
           "the sums in `%s` do not fill a box that is known early", sum.var->name);
  // A scalar exists whether or not a trip adds to it.
  p.cells = sum.var->rank ? p.cells : (Footprint){.is_bounded = true, .is_exact = true};
  p.window = window_over(&step->tags, step->func, STMTS(r->first), sum.var, &p.cells);
  declare_copy(step, &p.window, "rescale.sum", r->second, "r");
  return p;
}

// The rewrite -----------------------------------------------------------------------------------

static Tag *hidden(const Rescaling *r) {
  return tag_hidden(&r->step->tags, r->second->tag);
}

static Expr *scalar_value(Arena *a, Var *var) {
  return expr_load(a, var, (ExprList){0});
}

static Var *declare_scalar(const Rescaling *r, const char *name, Expr *value, StmtList *out) {
  Arena *a = r->step->arena;
  Var *var = var_new(a, VAR_LOCAL, step_fresh_name(r->step, name), value->type, 0);
  PUSH(a, *out, stmt_var_def(a, hidden(r), var, (ExprList){0}));
  PUSH(a, *out, stmt_store(a, hidden(r), var, (ExprList){0}, value));
  return var;
}

static Expr *least_finite(Arena *a, Type type) {
  return expr_number(a, type, type == FT_F32 ? -FLT_MAX : -DBL_MAX);
}

// Multiplies each cell of a partial sum twice by the factor, or with null clears it.
static Stmt *update_cells(const Rescaling *r, const Partial *p, const char *derivation,
                          Expr *factor) {
  Arena *a = r->step->arena;
  WindowCell cell = window_cell(&p->window);
  Var *var = p->window.def->var;
  Expr *value = factor ? expr_load(a, var, cell.inside) : expr_number(a, var->type, -0.0);
  for (int i = 0; factor && i < 2; i++)
    value = expr_binary(a, FT_OP_MUL, value, factor);
  return window_nest(&p->window, &p->cells, &cell, derivation,
                     stmt_store(a, hidden(r), var, cell.inside, value));
}

// What a block does after the first loop's part, up to the second's.
static StmtList rescale_partials(const Rescaling *r, Var *reference) {
  Arena *a = r->step->arena;
  StmtList list = {0};
  Expr *now = expr_binary(a, FT_OP_MAX, scalar_value(a, reference), scalar_value(a, r->maximum));
  for (const Partial *p = r->partials.at; p < r->partials.at + r->partials.count; p++) {
    Type type = p->power->type;
    Expr *fall = expr_binary(a, FT_OP_SUB, expr_cast(a, type, scalar_value(a, reference)),
                             expr_cast(a, type, now));
    Expr *half = expr_binary(a, FT_OP_MUL, fall, expr_number(a, type, 0.5));
    Expr *factor = expr_cast(a, p->window.var->type, expr_unary(a, p->power->op, half));
    factor = scalar_value(a, declare_scalar(r, "factor", factor, &list));
    PUSH(a, list, update_cells(r, p, "rescale.scale", factor));
  }
  PUSH(a, list, stmt_store(a, hidden(r), reference, (ExprList){0}, now));
  return list;
}

// The blocks count from where the earlier of the loops starts.
static Stmt *block_loop(const Rescaling *r, Var *reference, Stmt **sums) {
  Step *step = r->step;
  Arena *a = step->arena;
  int64_t size = step->args[2].number;
  Facts *known = step_facts(step, r->first);
  Expr *begin = simplify_expr(a, known, expr_min(a, r->first->begin, r->second->begin));
  Var *block = var_iterator(a, step_fresh_name(step, format(a, "%so", r->first->var->name)));
  Expr *start = expr_add(a, begin, expr_scale(a, expr_symbol(a, block), size));
  StmtList terms = stmts_redirect(a, r->terms, r->maximum, reference, NULL, NULL);
  for (int i = 0; i < r->partials.count; i++)
    terms = window_redirect(&r->partials.at[i].window, terms);
  *sums = stmts_clone(&step->tags, STMTS(stmt_with_body(a, r->second, terms)), "rescale").at[0];
  StmtList body = loop_part(&step->tags, r->first, start, 0, size);
  APPEND(a, body, rescale_partials(r, reference));
  APPEND(a, body, loop_part(&step->tags, *sums, start, 0, size));
  Stmt *loop =
      stmt_for(a, tag_derive(&step->tags, "rescale.blocks", r->first->tag, NULL), block,
               expr_int(a, 0), expr_ceil_div(a, expr_sub(a, r->first->end, begin), size), body);
  return parts_simplified(a, known, STMTS(loop)).at[0];
}

// Adds the partial sums to the real ones if all is finite, and otherwise sums the terms afresh.
static StmtList conclusion(const Rescaling *r) {
  Arena *a = r->step->arena;
  StmtList list = {0}, additions = {0};
  Expr *magnitude = expr_cast(a, FT_F64, expr_unary(a, FT_OP_ABS, scalar_value(a, r->maximum)));
  Var *total = declare_scalar(r, "magnitude", magnitude, &list);
  for (const Partial *p = r->partials.at; p < r->partials.at + r->partials.count; p++) {
    WindowCell cell = window_cell(&p->window);
    magnitude = expr_unary(a, FT_OP_ABS, expr_load(a, p->window.def->var, cell.inside));
    Stmt *note =
        stmt_reduce(a, hidden(r), FT_OP_ADD, total, (ExprList){0}, expr_cast(a, FT_F64, magnitude));
    PUSH(a, list, window_nest(&p->window, &p->cells, &cell, "rescale.check", note));
    cell = window_cell(&p->window);
    Stmt *add = stmt_reduce(a, hidden(r), FT_OP_ADD, p->window.var, cell.outside,
                            expr_load(a, p->window.def->var, cell.inside));
    PUSH(a, additions, window_nest(&p->window, &p->cells, &cell, "rescale.add", add));
  }
  Expr *is_finite =
      expr_binary(a, FT_OP_LT, scalar_value(a, total), expr_number(a, FT_F64, INFINITY));
  StmtList afresh =
      stmts_clone(&r->step->tags, STMTS(stmt_with_body(a, r->second, r->terms)), "rescale.again");
  PUSH(a, list, stmt_if(a, hidden(r), is_finite, additions, afresh));
  return list;
}

static Rescaling find_rescaling(Step *step) {
  if (step->fp & FT_FP_NO_REASSOCIATE)
    refuse(step, FT_ILLEGAL, NULL, "rescaling a sum regroups it, which the flags forbid");
  step_privatize(step, step->args[1].stmt);
  Rescaling r = {step, step_current(step, step->args[0].stmt),
                 step_current(step, step->args[1].stmt)};
  StmtList run = run_between(&r);
  require_same_trips(&r, run);
  r.maximum = running_maximum(step->scratch, r.first, r.second);
  if (!r.maximum)
    refuse(step, FT_INVALID, r.first, "`%s` finds no maximum that `%s` subtracts in an exponential",
           step_name(step, r.first), step_name(step, r.second));
  ScaledSums found = scaled_sums_of(step, r.second, r.maximum);
  r.terms = found.terms;
  require_terms_ready(&r, run);
  EACH (sum, found.sums)
    PUSH(step->scratch, r.partials, partial_for(&r, run, sum));
  return r;
}

static void rescale(Step *step) {
  Arena *a = step->arena;
  Rescaling r = find_rescaling(step);
  StmtList early = {0}, rest = STMTS(r.second);
  Var *reference = declare_scalar(&r, "reference", least_finite(a, r.maximum->type), &early);
  for (const Partial *p = r.partials.at; p < r.partials.at + r.partials.count; p++) {
    APPEND(a, early, STMTS(p->window.def, update_cells(&r, p, "rescale.start", NULL)));
    rest = stmts_drop_writes(a, rest, p->window.var);
  }
  Stmt *sums, *blocks = block_loop(&r, reference, &sums);
  PUSH(a, early, blocks);
  StmtList late = conclusion(&r);
  rest = stmts_prune(a, rest);
  APPEND(a, late, rest);
  step_replace(step, r.second, late);
  step_replace(step, r.first, early);
  step_result(step, blocks);
  step_result(step, sums);
}

Primitive rescale_step = {
    .name = "rescale",
    .help = "Makes one pass of a loop that finds a maximum m and one that sums exp(x - m), by "
            "rescaling the sums after each block in which the maximum grows.",
    .params = {{"first", ARG_LOOP},
               {"second", ARG_LOOP},
               {"size", ARG_INT, .optional = true, .fallback = 1024, .least = 2, .most = 1 << 24}},
    .results = {"blocks", "sums"},
    .run = rescale,
};

ft_loop_pair ft_rescale(ft_schedule *s, const char *first, const char *second, int64_t size) {
  StepResults made = APPLY(s, rescale, {first}, {second}, {.number = size});
  return (ft_loop_pair){made.at[0], made.at[1]};
}

// The sizes of saves and tapes: bounds of an expression over the loops of a path, in terms of what
// can be evaluated where the path starts.
#include "arith/bound.h"
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

#include <stdlib.h>

// A constant bound that is larger only reflects a type's range, and is of no use for an extent.
enum { MAX_CONSTANT_BOUND = 1 << 12 };

// Where an extent will be evaluated: before the first statement of the path, or by the caller.
typedef struct {
  Diff *diff;
  StmtList path;
  bool for_param;
} Allocation;

static Stmt *loop_of(const Allocation *at, Expr *e) {
  EACH (s, at->path)
    if (s->kind == FT_STMT_FOR && expr_is_symbol(e, s->var))
      return s;
  return NULL;
}

// An array is not read early, since its subscript may be valid only further in.
static bool is_available(const Allocation *at, Expr *e) {
  if (e->kind == EXPR_LOAD)
    return !at->for_param && settled_value(at->diff, e->var) &&
           !stmt_find_def(at->path.at[0], e->var);
  EACH (arg, e->args)
    if (type_is_float(arg->type) || !is_available(at, arg))
      return false;
  if (expr_is_op(e, FT_OP_SHL) || expr_is_op(e, FT_OP_SHR))
    return e->args.at[1]->kind == EXPR_CONST;
  return e->kind != EXPR_CALL && !loop_of(at, e);
}

// What a scalar holds, if that does not come from memory; else null.
static Expr *known_value(const Allocation *at, Expr *e) {
  Expr *load =
      expr_is_op(e, FT_OP_CAST) && type_holds(FT_I64, e->args.at[0]->type) ? e->args.at[0] : e;
  Expr *value = load->kind == EXPR_LOAD ? settled_value(at->diff, load->var) : NULL;
  return value && expr_is_settled(at->diff, value) ? expr_index(at->diff->arena, value) : NULL;
}

static Expr *atom_bound(const Bounder *b, Expr *e, bool upper) {
  Arena *a = b->arena;
  if (is_available(b->data, e))
    return invariant_at_entry(a, e);
  Stmt *loop = loop_of(b->data, e);
  Expr *value = loop ? bound_of_iterator(a, loop, upper) : known_value(b->data, e);
  Expr *found = value ? bound_of(b, value, upper) : bound_of_operator(b, e, upper);
  if (found)
    return found;
  Interval range = expr_interval(a, b->facts, e);
  int64_t limit = upper ? range.high : range.low;
  return limit >= -MAX_CONSTANT_BOUND && limit <= MAX_CONSTANT_BOUND ? expr_int(a, limit) : NULL;
}

static Expr *not_negative(Diff *d, Expr *e) {
  Arena *a = d->arena;
  Expr *zero = expr_int(a, 0);
  Facts *facts = NULL;
  EACH (param, d->func->params)
    EACH (extent, param.extents)
      if (extent)
        facts = facts_assume(a, facts, expr_compare(a, FT_OP_GE, extent, zero));
  return simplify_expr(a, facts, expr_max(a, e, zero));
}

static Expr *extent_below(Diff *d, Expr *e, int64_t most, StmtList path, bool for_param) {
  Allocation at = {d, path, for_param};
  Bounder b = {d->arena, facts_at(d->arena, path_to(d, LAST(path))), atom_bound, &at};
  Expr *found = bound_of(&b, e, true);
  if (most <= MAX_CONSTANT_BOUND && !is_available(&at, e))
    found = expr_int(d->arena, most);
  return found ? not_negative(d, found) : NULL;
}

Expr *extent_for(Diff *d, Expr *e, StmtList path, bool for_param) {
  return extent_below(d, e, INT64_MAX, path, for_param);
}

Expr *extent_for_trips(Diff *d, StmtList path, bool for_param) {
  Arena *a = d->arena;
  Stmt *loop = LAST(path);
  if (path.count == 1 && !for_param)
    return not_negative(d, loop_trips(a, loop));
  int64_t most = loop_max_trips(a, facts_at(a, path_to(d, loop)), loop);
  return extent_below(d, loop_trips(a, loop), most, path, for_param);
}

Expr *trip_number(Arena *a, Stmt *loop) {
  Expr *i = expr_symbol(a, loop->var);
  Expr *gone = loop->step > 0 ? expr_sub(a, i, loop->begin) : expr_sub(a, loop->begin, i);
  return simplify_expr(a, NULL, expr_floor_div(a, gone, llabs(loop->step)));
}

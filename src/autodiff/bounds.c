// The sizes of saves and tapes: bounds of an expression over the loops of a path, in terms of what
// can be evaluated where the path starts.
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/simplify.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

#include <stdlib.h>

// A constant bound that is larger only reflects a type's range, and is of no use for an extent.
enum { MAX_CONSTANT_BOUND = 1 << 12 };

typedef struct {
  Diff *diff;
  StmtList path;
  bool for_param;
  Facts *facts; // at the end of the path
} Bounder;

static Stmt *loop_of(const Bounder *b, Expr *e) {
  EACH (s, b->path)
    if (s->kind == FT_STMT_FOR && expr_is_symbol(e, s->var))
      return s;
  return NULL;
}

// An array is not read early, since its subscript may be valid only further in.
static bool is_available(const Bounder *b, Expr *e) {
  if (e->kind == EXPR_LOAD)
    return !b->for_param && settled_value(b->diff, e->var) && !stmt_find_def(b->path.at[0], e->var);
  EACH (arg, e->args)
    if (type_is_float(arg->type) || !is_available(b, arg))
      return false;
  if (expr_is_op(e, FT_OP_SHL) || expr_is_op(e, FT_OP_SHR))
    return e->args.at[1]->kind == EXPR_CONST;
  return e->kind != EXPR_CALL && !loop_of(b, e);
}

static Expr *bound(const Bounder *b, Expr *e, bool upper);

static Expr *iterator_bound(const Bounder *b, Stmt *loop, bool upper) {
  if (upper != (loop->step > 0))
    return bound(b, loop->begin, upper);
  return bound(b, expr_offset(b->diff->arena, loop->end, upper ? -1 : 1), upper);
}

static Expr *operator_bound(const Bounder *b, Expr *e, bool upper) {
  Arena *a = b->diff->arena;
  Expr *x = e->args.at[e->op == FT_OP_SELECT], *y = LAST(e->args);
  int64_t divisor;
  if (e->op == FT_OP_DIV || e->op == FT_OP_FLOOR_DIV || e->op == FT_OP_CEIL_DIV) {
    x = expr_is_int(y, &divisor) && divisor > 0 ? bound(b, x, upper) : NULL;
    return x ? expr_fold(a, e->op, EXPRS(x, y)) : NULL;
  }
  if (e->op != FT_OP_MIN && e->op != FT_OP_MAX && e->op != FT_OP_SELECT)
    return NULL;
  Op outward = upper ? FT_OP_MAX : FT_OP_MIN, op = e->op == FT_OP_SELECT ? outward : e->op;
  x = bound(b, x, upper);
  y = bound(b, y, upper);
  if (x && y)
    return expr_fold(a, op, EXPRS(x, y));
  return op == outward ? NULL : x ? x : y;
}

// What a scalar holds, if that does not come from memory; else null.
static Expr *known_value(const Bounder *b, Expr *e) {
  Expr *load =
      expr_is_op(e, FT_OP_CAST) && type_holds(FT_I64, e->args.at[0]->type) ? e->args.at[0] : e;
  Expr *value = load->kind == EXPR_LOAD ? settled_value(b->diff, load->var) : NULL;
  return value && expr_is_settled(b->diff, value) ? expr_index(b->diff->arena, value) : NULL;
}

static Expr *atom_bound(const Bounder *b, Expr *e, bool upper) {
  Arena *a = b->diff->arena;
  if (is_available(b, e))
    return invariant_at_entry(a, e);
  Stmt *loop = loop_of(b, e);
  Expr *value = known_value(b, e);
  Expr *found = loop                 ? iterator_bound(b, loop, upper)
                : value              ? bound(b, value, upper)
                : e->kind == EXPR_OP ? operator_bound(b, e, upper)
                                     : NULL;
  if (found)
    return found;
  Interval range = expr_interval(a, b->facts, e);
  int64_t limit = upper ? range.high : range.low;
  return limit >= -MAX_CONSTANT_BOUND && limit <= MAX_CONSTANT_BOUND ? expr_int(a, limit) : NULL;
}

static Expr *bound(const Bounder *b, Expr *e, bool upper) {
  Arena *a = b->diff->arena;
  Linear form = linear_of(a, e);
  Expr *sum = expr_int(a, form.constant);
  EACH (term, form.terms) {
    Expr *part = atom_bound(b, term.atom, upper == (term.coefficient > 0));
    if (!part)
      return NULL;
    sum = expr_add(a, sum, expr_scale(a, part, term.coefficient));
  }
  return sum;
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
  Bounder b = {d, path, for_param, facts_at(d->arena, path_to(d, LAST(path)))};
  Expr *found = bound(&b, e, true);
  if (most <= MAX_CONSTANT_BOUND && !is_available(&b, e))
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

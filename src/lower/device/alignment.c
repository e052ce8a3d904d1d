// A GPU moves 16 bytes at once only if they are aligned. Whether they are depends on the arguments,
// so a kernel has a version that takes it for granted, and the host tests the premises of that.
#include "lower/device/hooks.h"
#include "lower/device/launch.h"
#include "support/number.h"

static Outside premises_test = {"premises_hold", "bool premises_hold(void)", FT_BOOL, .pure = true};

Expr *premises_hold(Arena *a) {
  return expr_new(a, (struct ft_expr){EXPR_CALL, FT_BOOL, .callee = &premises_test});
}

static bool assume(Arena *a, Premises *premises, Premise premise) {
  EACH (known, premises->all)
    if (known.buffer == premise.buffer && known.modulus % premise.modulus == 0 &&
        (known.buffer || expr_equal(known.quantity, premise.quantity)))
      return true;
  if (premises->may_assume)
    PUSH(a, premises->all, premise);
  return premises->may_assume;
}

static bool atom_is_multiple(Arena *a, Premises *premises, Expr *e, int64_t modulus) {
  if (expr_is_op(e, FT_OP_MUL)) {
    EACH (factor, e->args)
      if (is_multiple(a, &(Premises){.all = premises->all}, factor, modulus))
        return true;
    return is_multiple(a, premises, e->args.at[1], modulus) ||
           is_multiple(a, premises, e->args.at[0], modulus);
  }
  if (expr_is_op(e, FT_OP_MIN) || expr_is_op(e, FT_OP_MAX) || expr_is_op(e, FT_OP_SELECT))
    return is_multiple(a, premises, e->args.at[e->args.count - 2], modulus) &&
           is_multiple(a, premises, LAST(e->args), modulus);
  return expr_is_speculable(e) && !expr_uses_any(e, &premises->declared) &&
         assume(a, premises, (Premise){e, .modulus = modulus});
}

bool is_multiple(Arena *a, Premises *premises, Expr *e, int64_t modulus) {
  Linear form = linear_of(a, e);
  int before = premises->all.count;
  bool is = form.constant % modulus == 0;
  EACH (term, form.terms) {
    int64_t rest = modulus / gcd64(modulus, floor_mod(term.coefficient, modulus));
    is = is && (rest == 1 || atom_is_multiple(a, premises, term.atom, rest));
  }
  if (!is)
    premises->all.count = before;
  return is;
}

typedef struct {
  Premises *premises;
  Stmt *vector;
} Widening;

// `lane + x < 0` holds for all lanes or for none if x is a multiple of their number.
static Expr *test_first_lane(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  const Widening *w = r->data;
  int64_t sign;
  Expr *rest;
  bool is_strict = expr_is_op(e, FT_OP_LT) || expr_is_op(e, FT_OP_GE);
  if (!w->vector || !(is_strict || expr_is_op(e, FT_OP_GT) || expr_is_op(e, FT_OP_LE)) ||
      e->args.at[0]->type != FT_I64 ||
      !expr_is_linear_in(a, expr_sub(a, e->args.at[0], e->args.at[1]), w->vector->var, &sign,
                         &rest) ||
      (sign != 1 && sign != -1))
    return e;
  rest = expr_offset(a, expr_scale(a, rest, sign), is_strict == (sign > 0) ? 0 : -1);
  return is_multiple(a, w->premises, rest, w->vector->marks.vector_width)
             ? expr_substitute(a, e, w->vector->var, expr_int(a, 0))
             : e;
}

// By now a vector loop makes at least one trip, and no more than its width.
static void widen(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Widening w = *(Widening *)r->data;
  if (s->kind == FT_STMT_IF && s->cond->kind == EXPR_CALL && s->cond->callee == &premises_test) {
    APPEND(a, *out, rewrite_stmts(r, w.premises->may_assume ? s->body : s->orelse));
    return;
  }
  int width = s->marks.vector_width;
  if (width) {
    struct ft_stmt loop = *s;
    loop.end = is_multiple(a, w.premises, s->end, width) ? expr_int(a, width) : s->end;
    s = w.vector = stmt_new(a, loop);
  }
  PUSH(a, *out, rewrite_parts(&(Rewriter){a, &w, test_first_lane, widen}, s));
}

StmtList make_vectors_whole(Arena *a, Premises *premises, StmtList list) {
  return rewrite_stmts(&(Rewriter){a, &(Widening){premises}, test_first_lane, widen}, list);
}

Expr *multiply_out(Arena *a, Expr *subscript, Expr *stride) {
  Linear form = linear_of(a, subscript);
  Expr *sum = expr_scale(a, stride, form.constant);
  EACH (term, form.terms)
    sum = expr_add(a, sum, expr_scale(a, expr_mul(a, term.atom, stride), term.coefficient));
  return sum;
}

// Locals start at a multiple of the widest access.
int device_alignment(Lowerer *t, const Cells *cells) {
  if (!t->kernel || t->lanes.mask)
    return 0;
  Arena *a = t->arena;
  Premises *premises = &t->kernel->premises;
  int size = (int)ft_type_size(cells->type),
      bytes = (int)min64(size * t->lanes.count, MAX_ACCESS_BYTES);
  Expr *offset = linear_expr(a, flat_offset(t, cells->binding, cells->index));
  offset = expr_substitute(a, offset, t->lanes.symbol, expr_int(a, 0));
  const Buffer *buffer = cells->binding->buffer;
  bool is_aligned =
      !(buffer && buffer->data) && is_multiple(a, premises, offset, bytes / size) &&
      (!buffer || assume(a, premises, (Premise){.buffer = cells->var, .modulus = bytes}));
  return is_aligned ? bytes : 0;
}

LowExpr *test_premises(Lowerer *t, const Premises *premises) {
  Arena *a = t->arena;
  LowExpr *all = NULL;
  EACH (premise, premises->all) {
    LowExpr *value =
        premise.buffer
            ? low_cast(a, FT_I64, low_bitcast(a, FT_U64, binding_of(t, premise.buffer)->value))
            : lower_expr(t, premise.quantity);
    LowExpr *rest = lower_op(t, FT_OP_FLOOR_MOD, LOWS(value, low_int(a, premise.modulus)));
    all = low_and(a, all, low_binary(a, FT_OP_EQ, rest, low_int(a, 0)));
  }
  return all;
}

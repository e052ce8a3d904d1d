#include "schedule/stages/exponentials.h"

#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/variable.h"

static Expr *without_widening(Expr *e) {
  while (expr_is_op(e, FT_OP_CAST) && type_is_float(e->type) &&
         type_is_float(e->args.at[0]->type) && float_holds(e->type, e->args.at[0]->type))
    e = e->args.at[0];
  return e;
}

static bool is_shifted_power(Expr *e, Var *maximum) {
  if (!expr_is_op(e, FT_OP_EXP) && !expr_is_op(e, FT_OP_EXP2))
    return false;
  Expr *exponent = without_widening(e->args.at[0]);
  if (!expr_is_op(exponent, FT_OP_SUB) || expr_uses(exponent->args.at[0], maximum))
    return false;
  Expr *shift = without_widening(exponent->args.at[1]);
  return shift->kind == EXPR_LOAD && shift->var == maximum;
}

typedef struct {
  Var *maximum;
  bool found;
} PowerSearch;

static bool note_power(void *data, Expr *e) {
  PowerSearch *search = data;
  search->found |= is_shifted_power(e, search->maximum);
  return !search->found;
}

static bool stmts_subtract_in_power(StmtList list, Var *maximum) {
  PowerSearch search = {maximum};
  walk_stmts(&(Walker){.expr = note_power, .data = &search}, list);
  return search.found;
}

Var *running_maximum(Arena *a, Stmt *first, Stmt *second) {
  EACH (s, stmts_flatten(a, first->body))
    if (s->kind == FT_STMT_REDUCE_TO && (s->op == FT_OP_MAX || s->op == FT_OP_FMAX) &&
        s->var->kind == VAR_LOCAL && !s->var->rank &&
        (s->var->type == FT_F32 || s->var->type == FT_F64) &&
        uses_of(a, STMTS(first), s->var).count == 1 && !stmts_write(STMTS(second), s->var) &&
        stmts_subtract_in_power(second->body, s->var))
      return s->var;
  return NULL;
}

// The exponential of which the term is a multiple, if it uses the maximum nowhere else; or null.
static Expr *power_in(Expr *term, Var *maximum) {
  if (is_shifted_power(term, maximum))
    return term;
  if (term->kind != EXPR_OP || !type_is_float(term->type) || type_is_half(term->type))
    return NULL;
  ExprList args = term->args;
  if (term->op == FT_OP_CAST || term->op == FT_OP_NEG)
    return power_in(args.at[0], maximum);
  if ((term->op == FT_OP_MUL || term->op == FT_OP_DIV) && !expr_uses(args.at[1], maximum))
    return power_in(args.at[0], maximum);
  return term->op == FT_OP_MUL && !expr_uses(args.at[0], maximum) ? power_in(args.at[1], maximum)
                                                                  : NULL;
}

typedef struct {
  Step *step;
  Var *maximum;
  StmtList earlier; // the writes that the trip has made, with values from before the trip
  bool is_unknown;  // an expression has read a cell of which that is not known
  ScaledSums found;
} Reader;

static Expr *forward_load(const Rewriter *r, Expr *e) {
  Reader *reader = r->data;
  for (int i = reader->earlier.count - 1; e->kind == EXPR_LOAD && i >= 0; i--) {
    Stmt *write = reader->earlier.at[i];
    if (!stmts_write(STMTS(write), e->var))
      continue;
    if (write->kind == FT_STMT_STORE && exprs_equal(write->index, e->args))
      return write->value;
    reader->is_unknown = true;
    break;
  }
  return e;
}

static Stmt *forwarded(Reader *reader, Stmt *s) {
  reader->is_unknown = false;
  return rewrite_own_exprs(&(Rewriter){reader->step->arena, reader, forward_load}, s);
}

static bool note_sum(Reader *reader, Stmt *s) {
  Expr *power = s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD && !reader->is_unknown &&
                        type_is_float(s->var->type) && !type_is_half(s->var->type) &&
                        !exprs_use(s->index, reader->maximum)
                    ? power_in(s->value, reader->maximum)
                    : NULL;
  if (power)
    PUSH(reader->step->scratch, reader->found.sums, (ScaledSum){s->var, power});
  return power != NULL;
}

// The statements with only the sums left in them.
static StmtList terms_in(Reader *reader, StmtList list) {
  Arena *a = reader->step->arena;
  StmtList terms = {0};
  EACH (old, list) {
    Stmt *s = forwarded(reader, old);
    bool is_control = (s->kind == FT_STMT_FOR || s->kind == FT_STMT_IF) && !s->orelse.count &&
                      !reader->is_unknown && !expr_uses(s->cond, reader->maximum) &&
                      !expr_uses(s->begin, reader->maximum) && !expr_uses(s->end, reader->maximum);
    bool is_known = !reader->is_unknown;
    if (is_control) {
      // A loop's later trips follow all its writes.
      int count = reader->earlier.count;
      if (s->kind == FT_STMT_FOR)
        PUSH(a, reader->earlier, s);
      StmtList inner = terms_in(reader, s->body);
      reader->earlier.count = count;
      if (inner.count)
        PUSH(a, terms, stmt_with_body(a, s, inner));
    } else if (note_sum(reader, s)) {
      PUSH(a, terms, s);
    }
    // A store of an unknown value counts as a statement that only may write the cell.
    PUSH(a, reader->earlier,
         is_known ? s : stmt_if(a, s->tag, expr_bool(a, true), STMTS(s), (StmtList){0}));
  }
  return terms;
}

ScaledSums scaled_sums_of(Step *step, Stmt *loop, Var *maximum) {
  Arena *a = step->scratch;
  Reader reader = {step, maximum};
  StmtList terms = terms_in(&reader, loop->body);
  if (!terms.count)
    refuse(step, FT_INVALID, loop, "`%s` sums no multiples of exp(... - %s)", step_name(step, loop),
           maximum->name);
  EACH (sum, reader.found.sums) {
    int count = 0;
    EACH (other, reader.found.sums)
      count += other.var == sum.var;
    if (count > 1 || uses_of(a, STMTS(loop), sum.var).count > 1 || stmt_find_def(loop, sum.var))
      refuse(step, FT_UNSUPPORTED, loop, "`%s` does more with `%s` than add one term to it",
             step_name(step, loop), sum.var->name);
  }
  EACH (var, vars_read(a, terms))
    if (stmt_find_def(loop, var))
      refuse(step, FT_UNSUPPORTED, loop, "a term reads `%s` before it is set", var->name);
  reader.found.terms = terms;
  return reader.found;
}

// A recurrence such as y[i] = a * y[i - 1] + x[i] loads what the trip before has just stored, and
// waits for memory to hand it back. This keeps the value in a scalar as well. That is legal if the
// store is the loop's only write that can reach the array, and the first trip is sure to make the
// load.
#include "lower/passes/passes.h"
#include "support/text.h"

static bool is_only_write(const Pass *p, Stmt *loop, Stmt *store) {
  EACH (s, stmts_flatten(p->arena, loop->body))
    if (stmt_is_write(s) && s != store && may_share_cells(p, s->var, store->var))
      return false;
  return true;
}

static bool stored_a_trip_ago(Arena *a, Stmt *loop, Stmt *store, Expr *load) {
  if (load->var != store->var || !exprs_use(store->index, loop->var))
    return false;
  Expr *earlier = expr_offset(a, expr_symbol(a, loop->var), -loop->step);
  for (int d = 0; d < load->args.count; d++) {
    Expr *gap =
        expr_sub(a, load->args.at[d], expr_substitute(a, store->index.at[d], loop->var, earlier));
    if (expr_reads_memory(store->index.at[d]) || expr_reads_memory(load->args.at[d]) ||
        !expr_is(simplify_expr(a, NULL, gap), 0))
      return false;
  }
  return true;
}

typedef struct {
  Expr *carried,
      *sum; // the term that waits for the trip before, and all others; either may be null
  ExprList all;
  bool must_stay;
} Terms;

// A term that is a constant, or that comes twice, may be there to round the others.
static void gather_terms(Arena *a, Expr *e, bool is_negated, Var *last, Terms *terms) {
  if (expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB)) {
    gather_terms(a, e->args.at[0], is_negated, last, terms);
    gather_terms(a, e->args.at[1], is_negated != (e->op == FT_OP_SUB), last, terms);
    return;
  }
  Expr **part = expr_uses(e, last) ? &terms->carried : &terms->sum;
  terms->must_stay |= e->kind == EXPR_CONST || (part == &terms->carried && *part);
  EACH (other, terms->all)
    terms->must_stay |= expr_equal(other, e);
  PUSH(a, terms->all, e);
  if (*part)
    *part = expr_binary(a, is_negated ? FT_OP_SUB : FT_OP_ADD, *part, e);
  else
    *part = is_negated ? expr_unary(a, FT_OP_NEG, e) : e;
}

// In a sum of floats the carried term is added last, so that a trip waits for one addition only.
static Stmt *shorten_chain(Pass *p, Stmt *store) {
  Terms terms = {0};
  if (!p->may_regroup || !type_is_float(store->value->type))
    return store;
  gather_terms(p->arena, store->value, false, store->var, &terms);
  if (terms.must_stay || !terms.carried || terms.all.count < 3)
    return store;
  return stmt_store(p->arena, store->tag, store->var, store->index,
                    expr_binary(p->arena, FT_OP_ADD, terms.sum, terms.carried));
}

// The store is statement `at` of the body, and the load stands in it or before it.
static Stmt *carry(Pass *p, Stmt *loop, int at, Expr *load) {
  Arena *a = p->arena;
  Stmt *store = loop->body.at[at];
  Tag *tag = tag_hidden(&p->tags, store->tag);
  Var *var = var_new(a, VAR_LOCAL, format(a, "%s_last", store->var->name), store->var->type, 0);
  Expr *last = expr_load(a, var, (ExprList){0});

  StmtList body = SLICE(loop->body, 0, at);
  PUSH(a, body, stmt_store(a, tag, var, (ExprList){0}, stmt_stored_value(a, store)));
  body = stmts_replace_exprs(a, body, EXPRS(load), EXPRS(last));
  body = LIST_COPY(a, body);
  LAST(body) = shorten_chain(p, LAST(body));
  PUSH(a, body, stmt_store(a, store->tag, store->var, store->index, last));
  APPEND(a, body, SLICE(loop->body, at + 1, loop->body.count));

  Stmt *first =
      stmt_store(a, tag, var, (ExprList){0}, expr_substitute(a, load, loop->var, loop->begin));
  Expr *runs = expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT, loop->begin, loop->end);
  return stmt_if(
      a, tag, runs,
      STMTS(stmt_var_def(a, tag, var, (ExprList){0}), first, stmt_with_body(a, loop, body)),
      (StmtList){0});
}

static Stmt *carry_in(Pass *p, Stmt *loop) {
  for (int at = 0; at < loop->body.count; at++) {
    Stmt *store = loop->body.at[at];
    if (!stmt_is_write(store) || !store->index.count || store->marks.reduce ||
        stmt_find_def(loop, store->var))
      continue;
    EACH (load, certain_loads(p->arena, SLICE(loop->body, 0, at + 1)))
      if (stored_a_trip_ago(p->arena, loop, store, load) && is_only_write(p, loop, store))
        return carry(p, loop, at, load);
  }
  return loop;
}

// `s = s + x + y` becomes `s += x + y`, which waits less and may be given partial sums. That is a
// recurrence only if `s` comes from the trip before.
static Stmt *as_sum(Pass *p, Stmt *loop, Stmt *s) {
  if (s->kind != FT_STMT_STORE || s->var->rank || stmt_find_def(loop, s->var) ||
      !is_only_write(p, loop, s))
    return s;
  Stmt *shorter = shorten_chain(p, s);
  return shorter == s ? s : stmt_assign(p->arena, s->tag, s->var, s->index, shorter->value);
}

static Stmt *with_sums(Pass *p, Stmt *loop) {
  StmtList body = {0};
  EACH (s, loop->body)
    PUSH(p->arena, body, as_sum(p, loop, s));
  return stmt_with_body(p->arena, loop, body);
}

static void visit(const Rewriter *r, Stmt *s, StmtList *out) {
  enum { LARGEST_BODY = 64 };
  if (s->marks.vector_width) {
    PUSH(r->arena, *out, s);
    return;
  }
  bool is_plain = s->kind == FT_STMT_FOR && !s->marks.parallel && s->marks.unroll != UNROLL_FULL &&
                  s->size <= LARGEST_BODY && !stmts_contain_kind(s->body, FT_STMT_FOR) &&
                  !stmts_jump_out(s->body) && !stmts_have_effects(s->body) &&
                  !expr_reads_memory(s->begin);
  PUSH(r->arena, *out, is_plain ? carry_in(r->data, with_sums(r->data, s)) : rewrite_parts(r, s));
}

StmtList carry_recurrences(Pass *p, StmtList list) {
  return p->options.check_bounds ? list
                                 : rewrite_stmts(&(Rewriter){p->arena, p, .stmt = visit}, list);
}

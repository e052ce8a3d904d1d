// A scan is a slice of the kernel: the loops and conditions around an access, with its subscript in
// place of the body. They must read only what the kernel never writes; then the scan reads the same
// cells that the kernel will. Inner loops in which the subscript is linear are not run.
#include "analysis/scan.h"

#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/text.h"

typedef struct {
  Arena *arena;
  Tags *tags;
  const Survey *survey;
  Tag *near;
  Var *least, *greatest;
  // What has been passed on the way out: either statements, or `if (cond)` these two values.
  StmtList body;
  Expr *cond, *low, *high;
} Slice;

static bool loads_local(Expr *e) {
  EACH (arg, e->args)
    if (loads_local(arg))
      return true;
  return (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS) && e->var->kind == VAR_LOCAL;
}

// `e` as the entry can evaluate it, or null.
static Expr *at_entry(const Slice *s, Link *link, int position, Expr *e) {
  e = survey_resolve(s->arena, s->survey, link, position, e);
  return loads_local(e) || survey_changes(s->survey, s->survey->region, e) ? NULL : e;
}

static Tag *hidden(Slice *s) {
  return tag_hidden(s->tags, s->near);
}

static void wrap_in_if(Slice *s, Expr *cond) {
  s->body = stmt_list(s->arena, stmt_if(s->arena, hidden(s), cond, s->body, (StmtList){0}));
}

static void make_statements(Slice *s) {
  Arena *a = s->arena;
  if (s->body.count)
    return;
  PUSH(a, s->body, stmt_reduce(a, hidden(s), FT_OP_MIN, s->least, (ExprList){0}, s->low));
  PUSH(a, s->body, stmt_reduce(a, hidden(s), FT_OP_MAX, s->greatest, (ExprList){0}, s->high));
  if (s->cond)
    wrap_in_if(s, s->cond);
}

static void pass_condition(Slice *s, Expr *cond) {
  if (s->body.count)
    wrap_in_if(s, cond);
  else
    s->cond = expr_and(s->arena, cond, s->cond);
}

static void pass_loop(Slice *s, Stmt *loop) {
  Arena *a = s->arena;
  int64_t low_slope, high_slope;
  if (s->body.count || expr_uses(s->cond, loop->var) ||
      !expr_is_linear_in(a, s->low, loop->var, &low_slope, NULL) ||
      !expr_is_linear_in(a, s->high, loop->var, &high_slope, NULL)) {
    make_statements(s);
    s->body = stmt_list(a, stmt_with_body(a, loop, s->body));
    return;
  }
  Expr *last = loop_value(a, loop, expr_offset(a, loop_trips(a, loop), -1));
  Expr *least = loop->step > 0 ? loop->begin : last,
       *greatest = loop->step > 0 ? last : loop->begin;
  s->low = simplify_expr(a, NULL,
                         expr_substitute(a, s->low, loop->var, low_slope > 0 ? least : greatest));
  s->high = simplify_expr(
      a, NULL, expr_substitute(a, s->high, loop->var, high_slope > 0 ? greatest : least));
  pass_condition(s, expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT, loop->begin, loop->end));
}

static bool find_fault(void *data, Expr *e) {
  *(bool *)data |= !expr_is_speculable(e) && !(e->kind == EXPR_LOAD && e->var->kind == VAR_LOCAL);
  return false;
}

// Whether what has been passed may also run where the kernel would not come to it.
static bool is_harmless(const Slice *s) {
  bool may_fault = false;
  Walker finder = {.expr = find_fault, .data = &may_fault};
  walk_stmts(&finder, s->body);
  EACH (e, EXPRS(s->cond, s->low, s->high))
    walk_expr(&finder, e);
  return !may_fault;
}

// A <While> only repeats the same values, but whether it runs at all is not known.
static bool pass_link(Slice *s, Link *link) {
  if (link->kind == LINK_SPAN || link->kind == LINK_FACT)
    return true;
  if (link->kind == LINK_TRIP && link->stmt->kind == FT_STMT_FOR) {
    Expr *begin = at_entry(s, link->outer, link->outer->begin, link->stmt->begin);
    Expr *end = at_entry(s, link->outer, link->outer->begin, link->stmt->end);
    if (begin && end)
      pass_loop(s, stmt_new(s->arena, (struct ft_stmt){FT_STMT_FOR, hidden(s), link->stmt->var,
                                                       .begin = begin, .end = end,
                                                       .step = link->stmt->step}));
    return begin && end;
  }
  Expr *cond = link->cond ? at_entry(s, link, link->begin, link->cond) : NULL;
  if (cond)
    pass_condition(s, link->is_denied ? expr_not(s->arena, cond) : cond);
  return cond || is_harmless(s);
}

static StmtList slice_of(Slice s, Site *site, int dim) {
  s.near = site->stmt->tag;
  s.low = s.high =
      site->any_cell ? NULL : at_entry(&s, site->link, site->position, site->index.at[dim]);
  if (!s.low)
    return (StmtList){0};
  for (Link *link = site->link; link; link = link->outer)
    if (!pass_link(&s, link))
      return (StmtList){0};
  make_statements(&s);
  return stmts_clone(s.tags, s.body, NULL);
}

static Var *declare(Slice *s, const char *name, int64_t value, StmtList *out) {
  Arena *a = s->arena;
  Var *var = var_new(a, VAR_LOCAL, name, FT_I64, 0);
  PUSH(a, *out, stmt_var_def(a, hidden(s), var, (ExprList){0}));
  PUSH(a, *out, stmt_store(a, hidden(s), var, (ExprList){0}, expr_int(a, value)));
  return var;
}

Scanned scan_subscript(Tags *tags, const Survey *survey, SiteList sites, int dim, StmtList *out) {
  Arena *a = tags->arena;
  Slice s = {a, tags, survey, sites.at[0]->stmt->tag};
  const char *name = sites.at[0]->var->name;
  StmtList all = {0};
  s.least = declare(&s, format(a, "%s_least", name), INT64_MAX, &all);
  s.greatest = declare(&s, format(a, "%s_greatest", name), INT64_MIN, &all);
  EACH (site, sites) {
    StmtList slice = slice_of(s, site, dim);
    if (!slice.count)
      return (Scanned){0};
    APPEND(a, all, slice);
  }
  APPEND(a, *out, all);
  return (Scanned){expr_load(a, s.least, (ExprList){0}), expr_load(a, s.greatest, (ExprList){0})};
}

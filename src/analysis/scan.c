// A scan is a slice of a region: the loops and conditions around an access, with its subscript in
// place of the body. They must read only what the region never writes; then the scan reads the same
// cells that the region will. Inner loops in which the subscript is linear are not run.
#include "analysis/scan_slice.h"

#include "analysis/stale.h"
#include "arith/bound.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/text.h"

// A wider range than this, known from a type alone, is no use.
enum { MAX_TYPE_RANGE = 1 << 16 };

Tag *scan_tag(RangeScan *scan) {
  return tag_hidden(scan->tags, scan->near);
}

bool is_declared_inside(const Survey *survey, Var *var) {
  return survey_declares(survey, survey->region, var);
}

static bool loads_inner_local(const Survey *survey, Expr *e) {
  EACH (arg, e->args)
    if (loads_inner_local(survey, arg))
      return true;
  return (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS) && is_declared_inside(survey, e->var);
}

static bool is_known_ahead(const Survey *survey, Expr *e) {
  return !loads_inner_local(survey, e) && !survey_changes(survey, survey->region, e);
}

static bool find_fault(void *data, Expr *e) {
  bool is_scalar = e->kind == EXPR_LOAD && e->var->kind == VAR_LOCAL && !e->var->rank;
  *(bool *)data |=
      (e->kind == EXPR_LOAD && !is_scalar) || e->kind == EXPR_CALL || divides_by_variable(e);
  return true;
}

bool may_fault(StmtList list, ExprList exprs) {
  bool found = false;
  Walker finder = {.expr = find_fault, .data = &found};
  walk_stmts(&finder, list);
  EACH (e, exprs)
    walk_expr(&finder, e);
  return found;
}

// The load under conversions that keep every value; else null.
Expr *widened_load(Expr *e) {
  for (; expr_is_op(e, FT_OP_CAST); e = e->args.at[0]) {
    Type from = e->args.at[0]->type;
    if (!type_is_integer(from) || !type_is_integer(e->type) ||
        !(e->type == FT_I64 ||
          (ft_type_size(from) < ft_type_size(e->type) && type_is_signed(e->type))))
      return NULL;
  }
  return e->kind == EXPR_LOAD && e->var->kind == VAR_LOCAL ? e : NULL;
}

// A local may also hold a value such as LONG_MAX, which it does not have when it is used.
// Arithmetic on that bound could wrap.
static void note_if_huge(RangeScan *scan, Expr *bound, bool upper) {
  Arena *a = scan->arena;
  Expr *is_huge = expr_compare(a, upper ? FT_OP_GT : FT_OP_LT, bound,
                               expr_int(a, upper ? beyond_memory : -beyond_memory));
  scan->may_wrap = scan->may_wrap ? expr_or(a, scan->may_wrap, is_huge) : is_huge;
}

static Expr *bound_ahead(const Bounder *b, Expr *e, bool upper) {
  RangeScan *scan = (RangeScan *)b->data;
  if (is_known_ahead(scan->survey, e))
    return e;
  scan->is_exact = false;
  Expr *load = widened_load(e), *bound;
  if (load) {
    Scanned ends = scan_local(scan, load->var);
    bound = upper ? ends.greatest : ends.least;
    // That test comes after the loops, so it cannot use the limit, which may name their iterators.
    if (bound && ft_type_size(load->type) == sizeof(int64_t))
      note_if_huge(scan, bound, upper);
    Expr *limit = bound ? tested_limit(scan, load->var, upper) : NULL;
    if (limit)
      bound = (upper ? expr_min : expr_max)(b->arena, bound, limit);
  } else {
    bound = bound_of_operator(b, e, upper);
    // The bound of `?:` evaluates both sides, whatever the condition.
    if (bound && expr_is_op(e, FT_OP_SELECT) && may_fault((StmtList){0}, EXPRS(bound)))
      bound = NULL;
  }
  Interval range = expr_interval(b->arena, NULL, e);
  int64_t limit = upper ? range.high : range.low;
  bool is_narrow = limit >= -MAX_TYPE_RANGE && limit <= MAX_TYPE_RANGE;
  return bound ? bound : is_narrow ? expr_int(b->arena, limit) : NULL;
}

static Expr *resolved(const RangeScan *scan, Link *link, int position, Expr *e) {
  return survey_resolve_floats_too(scan->arena, scan->survey, link, position, e);
}

Expr *scan_end(RangeScan *scan, Link *link, int position, Expr *e, bool upper) {
  e = resolved(scan, link, position, e);
  if (is_known_ahead(scan->survey, e))
    return expr_cast(scan->arena, FT_I64, e);
  struct Site outer_use = scan->use; // the scan of a local bounds what is stored in it
  scan->use = (struct Site){.link = link, .position = position};
  Bounder bounder = {scan->arena, NULL, bound_ahead, scan};
  Expr *end = bound_of(&bounder, expr_index(scan->arena, e), upper);
  scan->use = outer_use;
  return end;
}

// Lets what has been passed also run where the region would not come to it, if that is harmless.
static bool overshoot(Slice *s) {
  s->scan->is_exact = false;
  return !may_fault(s->body, EXPRS(s->cond, s->low, s->high));
}

static bool is_always_evaluated(Expr *cond, Expr *e) {
  bool is_lazy =
      expr_is_op(cond, FT_OP_AND) || expr_is_op(cond, FT_OP_OR) || expr_is_op(cond, FT_OP_SELECT);
  EACH (arg, is_lazy ? SLICE(cond->args, 0, 1) : cond->args)
    if (is_always_evaluated(arg, e))
      return true;
  return expr_equal(cond, e);
}

static Expr *hide_if_evaluated(const Rewriter *r, Expr *e) {
  return e->kind == EXPR_LOAD && is_always_evaluated(r->data, e)
             ? expr_const(r->arena, e->type, (Value){0})
             : e;
}

// Likewise past a condition, which may itself have loaded all that the slice does.
static bool overshoot_condition(Slice *s, Expr *cond) {
  Rewriter hider = {s->scan->arena, (void *)cond, hide_if_evaluated};
  return overshoot(s) ||
         (cond && !s->body.count &&
          !may_fault(s->body, rewrite_exprs(&hider, EXPRS(s->cond, s->low, s->high))));
}

// Whether `e` can be evaluated ahead, and can decide there if what has been passed runs.
static bool can_steer(const Slice *s, Expr *e) {
  const Survey *survey = s->scan->survey;
  return is_known_ahead(survey, e) && !is_misled(survey, (Moment){0}, e) &&
         !misleads_into(survey, e, s->body, EXPRS(s->cond, s->low, s->high));
}

static bool pass_for(Slice *s, Link *trip) {
  RangeScan *scan = s->scan;
  Link *whole = trip->outer;
  struct ft_stmt loop = {FT_STMT_FOR, scan_tag(scan), trip->stmt->var, .step = trip->stmt->step};
  loop.begin = resolved(scan, whole, whole->begin, trip->stmt->begin);
  loop.end = resolved(scan, whole, whole->begin, trip->stmt->end);
  if (!can_steer(s, loop.begin) || !can_steer(s, loop.end)) {
    if (!overshoot(s))
      return false;
    if (!s->sums && !slice_uses(s, loop.var))
      return true;
    loop.step = loop.step > 0 ? 1 : -1;
    loop.begin = scan_end(scan, whole, whole->begin, loop.begin, loop.step < 0);
    loop.end = scan_end(scan, whole, whole->begin, loop.end, loop.step > 0);
  }
  if (loop.begin && loop.end)
    slice_pass_loop(s, stmt_new(scan->arena, loop));
  return loop.begin && loop.end;
}

// A <While> only repeats the same values, but how often is not known.
static bool pass_link(Slice *s, Link *link) {
  if (link->kind == LINK_SPAN || link->kind == LINK_FACT)
    return true;
  // Each trip has a counter of its own, so if the trips are alike, one stands for all.
  if (link->kind == LINK_TRIP && link->depth < s->fresh_depth &&
      (link->stmt->kind != FT_STMT_FOR || !slice_uses(s, link->stmt->var)) && overshoot(s))
    return true;
  if (link->kind == LINK_TRIP)
    return link->stmt->kind == FT_STMT_FOR ? pass_for(s, link) : !s->sums && overshoot(s);
  Expr *cond = link->cond ? resolved(s->scan, link, link->begin, link->cond) : NULL;
  if (!cond || !can_steer(s, cond))
    return overshoot_condition(s, cond);
  // A bound that is loose anyway may as well take every trip, which needs no loop.
  if ((s->sums || !s->scan->is_exact) && expr_reads_memory(cond) && overshoot(s))
    return true;
  slice_pass_condition(s, link->is_denied ? expr_not(s->scan->arena, cond) : cond);
  return true;
}

static bool pass_links(Slice s, Site *site) {
  for (Link *link = site->link; link != s.scan->survey->region; link = link->outer)
    if (!pass_link(&s, link))
      return false;
  slice_make_statements(&s);
  APPEND(s.scan->arena, s.scan->out, stmts_clone(s.scan->tags, s.body, NULL));
  return true;
}

static Slice typed_slice(RangeScan *scan, const char *name, Type type) {
  Arena *a = scan->arena;
  Slice s = {scan, scan_declare(scan, format(a, "%s_least", name),
                                expr_const(a, type, op_neutral(FT_OP_MIN, type)))};
  s.greatest = scan_declare(scan, format(a, "%s_greatest", name),
                            expr_const(a, type, op_neutral(FT_OP_MAX, type)));
  return s;
}

// The narrow integer from memory, if the value is one that has been widened, scaled and shifted.
static Expr *narrow_part(Linear form) {
  Expr *atom =
      form.terms.count == 1 && form.terms.at[0].coefficient > 0 ? form.terms.at[0].atom : NULL;
  Expr *x = atom && expr_is_op(atom, FT_OP_CAST) ? atom->args.at[0] : NULL;
  return x && type_is_integer(x->type) && ft_type_size(x->type) < sizeof(int64_t) &&
                 expr_reads_memory(x)
             ? x
             : NULL;
}

// More lanes fit a vector if the extremes are found before the value is widened.
static bool add_narrow_slice(Slice wide, Site *site, Linear form) {
  Arena *a = wide.scan->arena;
  Expr *x = narrow_part(form);
  Slice narrow = typed_slice(wide.scan, "index", x->type);
  narrow.low = narrow.high = x;
  if (!pass_links(narrow, site))
    return false;
  Scanned ends = slice_results(narrow);
  wide.cond = expr_compare(a, FT_OP_LE, ends.least, ends.greatest);
  form.terms.at[0].atom = expr_cast(a, FT_I64, ends.least);
  wide.low = linear_expr(a, form);
  form.terms.at[0].atom = expr_cast(a, FT_I64, ends.greatest);
  wide.high = linear_expr(a, form);
  slice_make_statements(&wide);
  APPEND(a, wide.scan->out, wide.body);
  return true;
}

// Adds the slice for a value at a site. False if there can be none.
bool add_slice(Slice s, Site *site, Expr *value) {
  Arena *a = s.scan->arena;
  s.low = s.high = scan_end(s.scan, site->link, site->position, value, true);
  if (!s.only_greatest)
    s.low = scan_end(s.scan, site->link, site->position, value, false);
  if (!s.low || !s.high || is_misled(s.scan->survey, (Moment){0}, s.low) ||
      is_misled(s.scan->survey, (Moment){0}, s.high))
    return false;
  if (s.sums) {
    s.low = expr_min(a, s.low, expr_int(a, 0));
    s.high = expr_max(a, s.high, expr_int(a, 0));
  } else if (expr_equal(s.low, s.high) && narrow_part(linear_of(a, s.low))) {
    return add_narrow_slice(s, site, linear_of(a, s.low));
  }
  return pass_links(s, site);
}

Var *scan_declare(RangeScan *scan, const char *name, Expr *value) {
  Arena *a = scan->arena;
  Var *var = var_new(a, VAR_LOCAL, name, value->type, 0);
  PUSH(a, scan->out, stmt_var_def(a, scan_tag(scan), var, (ExprList){0}));
  PUSH(a, scan->out, stmt_store(a, scan_tag(scan), var, (ExprList){0}, value));
  return var;
}

Slice new_slice(RangeScan *scan, const char *name) {
  return typed_slice(scan, name, FT_I64);
}

Scanned slice_results(Slice s) {
  Arena *a = s.scan->arena;
  return (Scanned){expr_load(a, s.least, (ExprList){0}), expr_load(a, s.greatest, (ExprList){0}),
                   s.scan->is_exact};
}

static RangeScan scan_new(Tags *tags, const Survey *survey, Site *near) {
  return (RangeScan){tags->arena, tags, survey, near->stmt->tag, .is_exact = true};
}

// A range that may have wrapped becomes one that no test at entry passes, and no copy can hold.
static Scanned finish(Slice s, StmtList *out) {
  RangeScan *scan = s.scan;
  Arena *a = scan->arena;
  if (scan->may_wrap) {
    Stmt *low = stmt_store(a, scan_tag(scan), s.least, (ExprList){0}, expr_int(a, -beyond_memory));
    Stmt *high =
        stmt_store(a, scan_tag(scan), s.greatest, (ExprList){0}, expr_int(a, beyond_memory));
    PUSH(a, scan->out, stmt_if(a, scan_tag(scan), scan->may_wrap, STMTS(low, high), (StmtList){0}));
  }
  APPEND(a, *out, scan->out);
  return slice_results(s);
}

Scanned scan_subscript(Tags *tags, const Survey *survey, SiteList sites, int dim, StmtList *out) {
  RangeScan scan = scan_new(tags, survey, sites.at[0]);
  Slice s = new_slice(&scan, sites.at[0]->var->name);
  EACH (site, sites)
    if (site->any_cell || !add_slice(s, site, site->index.at[dim]))
      return (Scanned){0};
  return finish(s, out);
}

Scanned scan_value(Tags *tags, const Survey *survey, Site *site, Expr *value, StmtList *out) {
  RangeScan scan = scan_new(tags, survey, site);
  Slice s = new_slice(&scan, "size");
  s.only_greatest = true;
  if (!add_slice(s, site, value))
    return (Scanned){0};
  return finish(s, out);
}

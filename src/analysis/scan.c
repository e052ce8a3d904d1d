// A scan is a slice of a region: the loops and conditions around an access, with its subscript in
// place of the body. They must read only what the region never writes; then the scan reads the same
// cells that the region will. Inner loops in which the subscript is linear are not run.
//
// A local that the region does write, such as a pivot or a count of results, is bounded by a scan
// of all that is stored in it.
#include "analysis/scan.h"

#include "arith/bound.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/text.h"

// A wider range than this, known from a type alone, is no use.
enum { MAX_TYPE_RANGE = 1 << 16, MAX_SCANNED_LOCALS = 16 };

typedef struct {
  Arena *arena;
  Tags *tags;
  const Survey *survey;
  Tag *near;
  StmtList out;
  Map locals; // the Scanned of each that has been asked for, with nulls until it is finished
  int local_count;
  bool is_exact;
} Scan;

typedef struct {
  Scan *scan;
  Var *least, *greatest;
  bool sums; // each execution moves the two apart by its value, as a counter's increment does
  // What has been passed on the way out: either statements, or `if (cond)` these two values.
  StmtList body;
  Expr *cond, *low, *high;
} Slice;

static Scanned scan_local(Scan *scan, Var *var);

static Tag *hidden(Scan *scan) {
  return tag_hidden(scan->tags, scan->near);
}

static bool is_declared_inside(const Survey *survey, Var *var) {
  const Usage *usage = survey_usage(survey, var);
  return var->kind == VAR_LOCAL && usage && link_is_inside(usage->scope, survey->region);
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
  bool may_divide = e->kind == EXPR_OP && e->args.count == 2 && !expr_is_int(e->args.at[1], NULL) &&
                    (e->op == FT_OP_DIV || e->op == FT_OP_REM || e->op == FT_OP_FLOOR_DIV ||
                     e->op == FT_OP_CEIL_DIV || e->op == FT_OP_FLOOR_MOD);
  *(bool *)data |= (e->kind == EXPR_LOAD && !is_scalar) || e->kind == EXPR_CALL ||
                   (may_divide && !type_is_float(e->type));
  return true;
}

static bool may_fault(StmtList list, ExprList exprs) {
  bool found = false;
  Walker finder = {.expr = find_fault, .data = &found};
  walk_stmts(&finder, list);
  EACH (e, exprs)
    walk_expr(&finder, e);
  return found;
}

// The load under conversions that keep every value; else null.
static Expr *widened_load(Expr *e) {
  for (; expr_is_op(e, FT_OP_CAST); e = e->args.at[0]) {
    Type from = e->args.at[0]->type;
    if (!type_is_integer(from) || !type_is_integer(e->type) ||
        !(e->type == FT_I64 ||
          (ft_type_size(from) < ft_type_size(e->type) && type_is_signed(e->type))))
      return NULL;
  }
  return e->kind == EXPR_LOAD && e->var->kind == VAR_LOCAL ? e : NULL;
}

static Expr *bound_ahead(const Bounder *b, Expr *e, bool upper) {
  Scan *scan = (Scan *)b->data;
  if (is_known_ahead(scan->survey, e))
    return e;
  scan->is_exact = false;
  Expr *load = widened_load(e), *bound;
  if (load) {
    Scanned ends = scan_local(scan, load->var);
    bound = upper ? ends.greatest : ends.least;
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

static Expr *resolved(const Scan *scan, Link *link, int position, Expr *e) {
  return survey_resolve_floats_too(scan->arena, scan->survey, link, position, e);
}

// A bound of an integer that can be evaluated ahead of the region, in the same loops; or null.
static Expr *end_of(Scan *scan, Link *link, int position, Expr *e, bool upper) {
  e = resolved(scan, link, position, e);
  if (is_known_ahead(scan->survey, e))
    return expr_cast(scan->arena, FT_I64, e);
  return bound_of(&(Bounder){scan->arena, NULL, bound_ahead, scan}, expr_index(scan->arena, e),
                  upper);
}

static void wrap_in_if(Slice *s, Expr *cond) {
  Arena *a = s->scan->arena;
  s->body = stmt_list(a, stmt_if(a, hidden(s->scan), cond, s->body, (StmtList){0}));
}

static void make_statements(Slice *s) {
  Arena *a = s->scan->arena;
  if (s->body.count)
    return;
  PUSH(a, s->body,
       stmt_reduce(a, hidden(s->scan), s->sums ? FT_OP_ADD : FT_OP_MIN, s->least, (ExprList){0},
                   s->low));
  PUSH(a, s->body,
       stmt_reduce(a, hidden(s->scan), s->sums ? FT_OP_ADD : FT_OP_MAX, s->greatest, (ExprList){0},
                   s->high));
  if (s->cond)
    wrap_in_if(s, s->cond);
}

static void pass_condition(Slice *s, Expr *cond) {
  if (s->body.count)
    wrap_in_if(s, cond);
  else
    s->cond = expr_and(s->scan->arena, cond, s->cond);
}

static bool slice_uses(const Slice *s, Var *iterator) {
  if (s->body.count)
    return CONTAINS(vars_free(s->scan->arena, s->body), iterator);
  return exprs_use(EXPRS(s->cond, s->low, s->high), iterator);
}

static Expr *loop_runs(Arena *a, Stmt *loop) {
  return expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT, loop->begin, loop->end);
}

// Takes the two values to their extremes over the loop, if those lie at its ends.
static bool skip_to_ends(Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  int64_t low_slope, high_slope;
  if (s->body.count || expr_uses(s->cond, loop->var) ||
      !expr_is_linear_in(a, s->low, loop->var, &low_slope, NULL) ||
      !expr_is_linear_in(a, s->high, loop->var, &high_slope, NULL))
    return false;
  Expr *last = loop_value(a, loop, expr_offset(a, loop_trips(a, loop), -1));
  Expr *least = loop->step > 0 ? loop->begin : last,
       *greatest = loop->step > 0 ? last : loop->begin;
  s->low = simplify_expr(a, NULL,
                         expr_substitute(a, s->low, loop->var, low_slope > 0 ? least : greatest));
  s->high = simplify_expr(
      a, NULL, expr_substitute(a, s->high, loop->var, high_slope > 0 ? greatest : least));
  return true;
}

static bool skip_to_total(Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  if (s->body.count || slice_uses(s, loop->var))
    return false;
  s->low = expr_mul(a, s->low, loop_trips(a, loop));
  s->high = expr_mul(a, s->high, loop_trips(a, loop));
  return true;
}

static void pass_loop(Slice *s, Stmt *loop) {
  Arena *a = s->scan->arena;
  if (s->sums ? skip_to_total(s, loop) : !slice_uses(s, loop->var) || skip_to_ends(s, loop)) {
    pass_condition(s, loop_runs(a, loop));
    return;
  }
  make_statements(s);
  s->body = stmt_list(a, stmt_with_body(a, loop, s->body));
}

// Lets what has been passed also run where the region would not come to it, if that is harmless.
static bool overshoot(Slice *s) {
  s->scan->is_exact = false;
  return !may_fault(s->body, EXPRS(s->cond, s->low, s->high));
}

static bool pass_for(Slice *s, Link *trip) {
  Scan *scan = s->scan;
  Link *whole = trip->outer;
  struct ft_stmt loop = {FT_STMT_FOR, hidden(scan), trip->stmt->var, .step = trip->stmt->step};
  loop.begin = resolved(scan, whole, whole->begin, trip->stmt->begin);
  loop.end = resolved(scan, whole, whole->begin, trip->stmt->end);
  if (!is_known_ahead(scan->survey, loop.begin) || !is_known_ahead(scan->survey, loop.end)) {
    if (!overshoot(s))
      return false;
    if (!s->sums && !slice_uses(s, loop.var))
      return true;
    loop.step = loop.step > 0 ? 1 : -1;
    loop.begin = end_of(scan, whole, whole->begin, loop.begin, loop.step < 0);
    loop.end = end_of(scan, whole, whole->begin, loop.end, loop.step > 0);
  }
  if (loop.begin && loop.end)
    pass_loop(s, stmt_new(scan->arena, loop));
  return loop.begin && loop.end;
}

// A <While> only repeats the same values, but how often is not known.
static bool pass_link(Slice *s, Link *link) {
  if (link->kind == LINK_SPAN || link->kind == LINK_FACT)
    return true;
  if (link->kind == LINK_TRIP)
    return link->stmt->kind == FT_STMT_FOR ? pass_for(s, link) : !s->sums && overshoot(s);
  Expr *cond = link->cond ? resolved(s->scan, link, link->begin, link->cond) : NULL;
  if (!cond || !is_known_ahead(s->scan->survey, cond))
    return overshoot(s);
  // A count that takes every trip is nearly as good, and needs no loop.
  if (s->sums && expr_reads_memory(cond) && overshoot(s))
    return true;
  pass_condition(s, link->is_denied ? expr_not(s->scan->arena, cond) : cond);
  return true;
}

// Adds the slice for a value at a site. False if there can be none.
static bool add_slice(Slice s, Site *site, Expr *value) {
  Scan *scan = s.scan;
  Arena *a = scan->arena;
  s.low = end_of(scan, site->link, site->position, value, false);
  s.high = end_of(scan, site->link, site->position, value, true);
  if (!s.low || !s.high)
    return false;
  if (s.sums) {
    s.low = expr_min(a, s.low, expr_int(a, 0));
    s.high = expr_max(a, s.high, expr_int(a, 0));
  }
  for (Link *link = site->link; link != scan->survey->region; link = link->outer)
    if (!pass_link(&s, link))
      return false;
  make_statements(&s);
  APPEND(a, scan->out, stmts_clone(scan->tags, s.body, NULL));
  return true;
}

static Var *declare(Scan *scan, const char *name, int64_t value) {
  Arena *a = scan->arena;
  Var *var = var_new(a, VAR_LOCAL, name, FT_I64, 0);
  PUSH(a, scan->out, stmt_var_def(a, hidden(scan), var, (ExprList){0}));
  PUSH(a, scan->out, stmt_store(a, hidden(scan), var, (ExprList){0}, expr_int(a, value)));
  return var;
}

static Slice new_slice(Scan *scan, const char *name) {
  Slice s = {scan, declare(scan, format(scan->arena, "%s_least", name), INT64_MAX)};
  s.greatest = declare(scan, format(scan->arena, "%s_greatest", name), INT64_MIN);
  return s;
}

static Scanned results_of(Slice s) {
  Arena *a = s.scan->arena;
  return (Scanned){expr_load(a, s.least, (ExprList){0}), expr_load(a, s.greatest, (ExprList){0}),
                   s.scan->is_exact};
}

static bool is_set_ahead(const Survey *survey, Var *var) {
  EACH (write, var->rank ? (SiteList){0} : survey_usage(survey, var)->writes)
    if (write->position < survey->region->begin && link_is_inside(survey->region, write->link))
      return true;
  return false;
}

// The region's writes of a local and of those that it is copied from, but for those copies
// themselves.
static bool gather_writes(Scan *scan, Var *var, VarList *group, SiteList *writes) {
  if (CONTAINS(*group, var))
    return true;
  if (!type_is_integer(var->type) ||
      !(is_declared_inside(scan->survey, var) || is_set_ahead(scan->survey, var)))
    return false;
  PUSH(scan->arena, *group, var);
  EACH (write, survey_usage(scan->survey, var)->writes) {
    if (!link_holds(scan->survey->region, write->position))
      continue;
    if (write->any_cell)
      return false;
    Expr *copied = write->reads ? NULL : widened_load(write->stmt->value);
    if (!copied || !is_declared_inside(scan->survey, copied->var))
      PUSH(scan->arena, *writes, write);
    else if (!gather_writes(scan, copied->var, group, writes))
      return false;
  }
  return true;
}

// A narrower counter, or an unsigned one of 32 bits, may wrap.
static bool is_increment(Stmt *s) {
  return s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD && s->value->type == s->var->type &&
         (s->var->type == FT_I32 || ft_type_size(s->var->type) == sizeof(int64_t));
}

static bool stores_its_value(Stmt *s) {
  return s->kind == FT_STMT_STORE ||
         ((s->op == FT_OP_MIN || s->op == FT_OP_MAX) && s->value->type == s->var->type);
}

// In a condition, an expression that the counter is below, or above if it counts down; else null.
static Expr *limit_in(Expr *cond, Var *counter, bool ascends) {
  if (expr_is_op(cond, FT_OP_AND)) {
    Expr *first = limit_in(cond->args.at[0], counter, ascends);
    return first ? first : limit_in(cond->args.at[1], counter, ascends);
  }
  bool is_less = expr_is_op(cond, FT_OP_LT) || expr_is_op(cond, FT_OP_LE);
  if (!is_less && !expr_is_op(cond, FT_OP_GT) && !expr_is_op(cond, FT_OP_GE))
    return NULL;
  int side = is_less != ascends;
  Expr *load = widened_load(cond->args.at[side]);
  return load && load->var == counter ? cond->args.at[!side] : NULL;
}

// As in `while (i < n) i++`, an increment that runs once for each time that its loop has tested the
// counter can take it only that far past the limit. So the limit counts as a value that is stored.
static bool add_limit(Slice s, Site *increment, int64_t *overrun) {
  Link *trip = increment->link;
  while (trip->outer && trip->kind != LINK_TRIP)
    trip = trip->outer;
  int64_t step;
  if (!trip->outer || trip->stmt->kind != FT_STMT_WHILE || trip->stmt->test_after ||
      increment->var->rank || !expr_is_int(increment->stmt->value, &step))
    return false;
  Expr *limit = limit_in(trip->stmt->cond, increment->var, step > 0);
  struct Site test = {trip->stmt, trip->outer, trip->begin};
  if (!limit || may_fault((StmtList){0}, EXPRS(limit)) || !add_slice(s, &test, limit))
    return false;
  overrun[step > 0] += step;
  return true;
}

// Whatever the order of the writes, each cell holds a value that was stored plus some of the
// increments.
static Scanned scan_local(Scan *scan, Var *var) {
  Scanned *ends = map_get(&scan->locals, var);
  if (ends)
    return *ends;
  map_put(scan->arena, &scan->locals, var, ends = NEW(scan->arena, Scanned));
  SiteList writes = {0}, counted = {0};
  VarList group = {0};
  if (++scan->local_count > MAX_SCANNED_LOCALS || !gather_writes(scan, var, &group, &writes))
    return *ends;
  Slice s = new_slice(scan, var->name);
  if (!is_declared_inside(scan->survey, var)) {
    Slice first = s;
    first.low = first.high =
        expr_cast(scan->arena, FT_I64, expr_load(scan->arena, var, (ExprList){0}));
    make_statements(&first);
    APPEND(scan->arena, scan->out, first.body);
  }
  int64_t overrun[2] = {0};
  EACH (write, writes) {
    if (is_increment(write->stmt)) {
      if (group.count > 1 || !add_limit(s, write, overrun))
        PUSH(scan->arena, counted, write);
    } else if (!stores_its_value(write->stmt) || !add_slice(s, write, write->stmt->value)) {
      return *ends;
    }
  }
  s.sums = true;
  EACH (write, counted)
    if (!add_slice(s, write, write->stmt->value))
      return *ends;
  *ends = results_of(s);
  ends->least = expr_offset(scan->arena, ends->least, overrun[0]);
  ends->greatest = expr_offset(scan->arena, ends->greatest, overrun[1]);
  return *ends;
}

static Scan scan_new(Tags *tags, const Survey *survey, Site *near) {
  return (Scan){tags->arena, tags, survey, near->stmt->tag, .is_exact = true};
}

Scanned scan_subscript(Tags *tags, const Survey *survey, SiteList sites, int dim, StmtList *out) {
  Scan scan = scan_new(tags, survey, sites.at[0]);
  Slice s = new_slice(&scan, sites.at[0]->var->name);
  EACH (site, sites)
    if (site->any_cell || !add_slice(s, site, site->index.at[dim]))
      return (Scanned){0};
  APPEND(scan.arena, *out, scan.out);
  return results_of(s);
}

Scanned scan_value(Tags *tags, const Survey *survey, Site *site, Expr *value, StmtList *out) {
  Scan scan = scan_new(tags, survey, site);
  Slice s = new_slice(&scan, "size");
  if (!add_slice(s, site, value))
    return (Scanned){0};
  APPEND(scan.arena, *out, scan.out);
  return results_of(s);
}

// A local that a region writes, such as a pivot or a count of results, is bounded by a scan of all
// that is stored in it.
#include "analysis/scan_slice.h"

enum { MAX_SCANNED_LOCALS = 16 };

static bool is_set_ahead(const Survey *survey, Var *var) {
  EACH (write, var->rank ? (SiteList){0} : survey_usage(survey, var)->writes)
    if (write->position < survey->region->begin && link_is_inside(survey->region, write->link))
      return true;
  return false;
}

// The region's writes of a local and of those that it is copied from, but for those copies
// themselves.
static bool gather_writes(RangeScan *scan, Var *var, VarList *group, SiteList *writes) {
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

typedef struct {
  Expr *value; // null if there is none
  bool is_reached;
} Limit;

// In a condition, what the counter is below, or above if it counts down.
static Limit limit_in(Expr *cond, Var *counter, bool ascends) {
  if (expr_is_op(cond, FT_OP_AND)) {
    Limit first = limit_in(cond->args.at[0], counter, ascends);
    return first.value ? first : limit_in(cond->args.at[1], counter, ascends);
  }
  bool is_less = expr_is_op(cond, FT_OP_LT) || expr_is_op(cond, FT_OP_LE);
  if (!is_less && !expr_is_op(cond, FT_OP_GT) && !expr_is_op(cond, FT_OP_GE))
    return (Limit){0};
  int side = is_less != ascends;
  Expr *load = widened_load(cond->args.at[side]);
  return (Limit){load && load->var == counter ? cond->args.at[!side] : NULL,
                 cond->op == FT_OP_LE || cond->op == FT_OP_GE};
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
  Expr *limit = limit_in(trip->stmt->cond, increment->var, step > 0).value;
  if (limit && limit->type == FT_U64 && step > 0) // a larger one would pass for a negative number
    limit = expr_binary(s.scan->arena, FT_OP_MIN, limit,
                        expr_number(s.scan->arena, FT_U64, 2 * beyond_memory));
  struct Site test = {trip->stmt, trip, trip->begin};
  if (!limit || may_fault((StmtList){0}, EXPRS(limit)) || !add_slice(s, &test, limit))
    return false;
  overrun[step > 0] += step;
  return true;
}

static bool has_inner_trip(Link *link, Link *trip) {
  while (link != trip && link->kind != LINK_TRIP)
    link = link->outer;
  return link != trip;
}

// Whether a trip may write the counter before it comes to the use.
static bool is_written_first(const RangeScan *scan, Var *counter, Link *trip) {
  EACH (write, survey_usage(scan->survey, counter)->writes)
    if (link_is_inside(write->link, trip) &&
        (write->position <= scan->use.position ||
         has_inner_trip(link_common(write->link, scan->use.link), trip)))
      return true;
  return false;
}

// A use in the loop's own test may come before the comparison.
static bool opens_body_of_while(Link *link) {
  return link->kind == LINK_MAYBE && link->outer->kind == LINK_TRIP &&
         link->outer->stmt == link->stmt && !link->stmt->test_after;
}

Expr *tested_limit(RangeScan *scan, Var *counter, bool upper) {
  for (Link *link = scan->use.link; link && link != scan->survey->region; link = link->outer) {
    if (counter->rank || !opens_body_of_while(link))
      continue;
    Link *trip = link->outer;
    Limit limit = limit_in(link->stmt->cond, counter, upper);
    if (!limit.value || !type_is_signed(limit.value->type) || is_written_first(scan, counter, trip))
      continue;
    Expr *end = scan_end(scan, trip, trip->begin, limit.value, upper);
    int inward = upper ? -1 : 1;
    if (end && !may_fault((StmtList){0}, EXPRS(end)))
      return expr_offset(scan->arena, end, limit.is_reached ? 0 : inward);
  }
  return NULL;
}

// A cache's own scan starts from the extremes of its type, which nothing uses. It stores a huge
// range if its arithmetic may have wrapped, and then a scan of that scan finds the same.
static bool is_mark_of_a_scan(Stmt *s) {
  int64_t value;
  return s->tag->hidden && expr_is_int(s->value, &value) &&
         (value == beyond_memory || value == -beyond_memory || value == INT64_MAX ||
          value == INT64_MIN);
}

// Of the scope that holds the scopes of all the others, since values are copied between them.
static int outermost_depth(const Survey *survey, VarList group) {
  int depth = INT32_MAX;
  EACH (var, group) {
    int own = is_declared_inside(survey, var) ? survey_usage(survey, var)->scope->depth : 0;
    depth = own < depth ? own : depth;
  }
  return depth;
}

// Whatever the order of the writes, each cell holds a value that was stored plus some of the
// increments.
Scanned scan_local(RangeScan *scan, Var *var) {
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
    slice_make_statements(&first);
    APPEND(scan->arena, scan->out, first.body);
  }
  int64_t overrun[2] = {0};
  EACH (write, writes) {
    if (is_mark_of_a_scan(write->stmt))
      continue;
    if (is_increment(write->stmt)) {
      if (group.count > 1 || !add_limit(s, write, overrun))
        PUSH(scan->arena, counted, write);
    } else if (!stores_its_value(write->stmt) || !add_slice(s, write, write->stmt->value)) {
      return *ends;
    }
  }
  s.sums = true;
  s.fresh_depth = outermost_depth(scan->survey, group);
  EACH (write, counted)
    if (!add_slice(s, write, write->stmt->value))
      return *ends;
  *ends = slice_results(s);
  ends->least = expr_offset(scan->arena, ends->least, overrun[0]);
  ends->greatest = expr_offset(scan->arena, ends->greatest, overrun[1]);
  return *ends;
}

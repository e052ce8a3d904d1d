// fuse: two consecutive loops become one, whose trip k runs trip k of each. That is legal if no
// trip of the second loop depends on a later trip of the first. Where their lengths may differ, the
// new loop runs for the longer, and each body is guarded.
#include "analysis/footprint.h"
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"
#include "support/number.h"

#include <inttypes.h>

// A larger distance usually comes from the range of a type, and is no constant of the kernel.
enum { LONGEST_SUGGESTED_LAG = 64 };

// What may stand between the loops, and goes before both.
static bool is_preamble(StmtList list, int i) {
  Stmt *s = list.at[i];
  if (stmt_is_inert(s) || s->kind == FT_STMT_ASSERT)
    return true;
  return s->kind == FT_STMT_STORE && i > 0 && list.at[i - 1]->kind == FT_STMT_VAR_DEF &&
         list.at[i - 1]->var == s->var;
}

// The one statement that a block or an else-less branch holds, declarations apart; or null.
static Stmt *wrapped_in(Stmt *s) {
  if ((s->kind != FT_STMT_IF && s->kind != FT_STMT_BLOCK) || s->orelse.count || !s->body.count)
    return NULL;
  EACH (child, SLICE(s->body, 0, s->body.count - 1))
    if (child->kind != FT_STMT_VAR_DEF)
      return NULL;
  return LAST(s->body);
}

static Stmt *next_loop(Step *step, Stmt *first) {
  Stmt *top = first;
  while (wrapped_in(step_parent(step, top)))
    top = step_parent(step, top);
  StmtList list = stmt_siblings(step_parent(step, top), top);
  int i = INDEX_OF(list, top) + 1;
  while (i < list.count && is_preamble(list, i))
    i++;
  Stmt *next = i < list.count ? list.at[i] : NULL;
  while (next && next->kind != FT_STMT_FOR)
    next = wrapped_in(next);
  if (!next)
    refuse(step, FT_INVALID, first, "no loop follows `%s`", step_name(step, first));
  step_structure_jumps(step, next);
  step_structure_extrema(step, next);
  return next;
}

static _Noreturn void refuse_apart(Step *step, Stmt *at, const char *why) {
  refuse(step, FT_INVALID, at,
         "the loops are not consecutive: %s\nnote: move_to may bring them together", why);
}

// Moves the wrappers of the path, from `depth` down, into the loop at its end.
static void unwrap(Step *step, StmtList path, int depth) {
  for (int i = path.count - 2; i >= depth; i--) {
    Stmt *wrapper = step_current(step, path.at[i]);
    if (!wrapped_in(wrapper) || wrapped_in(wrapper)->kind != FT_STMT_FOR)
      refuse_apart(step, wrapper,
                   format(step->scratch, "one lies inside `%s`", step_name(step, wrapper)));
    EACH (def, SLICE(wrapper->body, 0, wrapper->body.count - 1))
      hoist_local(step, def, false);
    sink_wrapper(step, wrapper);
  }
}

static void bring_together(Step *step, Stmt *first, Stmt *second) {
  StmtList one = step_path(step, first), other = step_path(step, second);
  int depth = 0;
  while (depth < one.count && depth < other.count && one.at[depth] == other.at[depth])
    depth++;
  if (depth == one.count || depth == other.count)
    refuse(step, FT_INVALID, second,
           one.count == other.count
               ? "a loop cannot be fused with itself"
               : "one loop lies inside the other\nnote: merge makes one loop of nested ones");
  unwrap(step, one, depth);
  unwrap(step, other, depth);
  first = step_current(step, first);
  StmtList list = stmt_siblings(step_parent(step, first), first), order = {0};
  int begin = INDEX_OF(list, first), end = INDEX_OF(list, step_current(step, second));
  if (end < begin)
    refuse_apart(step, second, "the second does not follow the first");
  for (int i = begin + 1; i < end; i++) {
    if (!is_preamble(list, i))
      refuse_apart(step, list.at[i],
                   format(step->scratch, "`%s` stands between them",
                          print_stmt_head(step->scratch, list.at[i])));
    PUSH(step->scratch, order, list.at[i]);
  }
  PUSH(step->scratch, order, first);
  reorder_siblings(step, SLICE(list, begin, end), order,
                   "what is declared between the loops must go before both");
}

static bool run_in_step(Stmt *first, Stmt *second) {
  return first->step == second->step && expr_equal(first->begin, second->begin);
}

// The least lag that keeps every dependence of the query, as advice; null if none does.
static const char *lag_advice(Step *step, DependenceQuery query, int64_t lag) {
  int64_t most_ahead = 0;
  EACH (distance, dependence_distances(step->scratch, &query)) {
    if (distance.low[0] < -LONGEST_SUGGESTED_LAG)
      return NULL;
    most_ahead = max64(most_ahead, -distance.low[0]);
  }
  return format(step->scratch, "lag=%" PRId64 " would hold the second loop back far enough",
                lag + most_ahead);
}

static void check_order(Step *step, Stmt *first, Stmt *second, int64_t lag) {
  Arena *a = step->scratch;
  bool by_iterator = run_in_step(first, second) && (!lag || first->step == 1);
  Expr *(*time)(Arena *, Stmt *) = by_iterator ? loop_time : loop_trip_number;
  DependenceQuery query = {.func = step->func,
                           .within = step_parent(step, first),
                           .one_trip = true,
                           .sources = STMTS(first),
                           .sinks = STMTS(second),
                           .test = TIMES_REVERSED,
                           .source_time = EXPRS(time(a, first)),
                           .sink_time = EXPRS(expr_offset(a, time(a, second), lag)),
                           .ignore_reductions = true,
                           .fp = step->fp};
  Dependence d = find_dependence(step, query);
  if (d.status) {
    query.source_time.at[0] = loop_trip_number(a, first);
    query.sink_time.at[0] = expr_offset(a, loop_trip_number(a, second), lag);
    refuse_dependence(step, d, lag_advice(step, query, lag));
  }
  if (stmts_change_bounds(first->body, second) || stmts_change_bounds(second->body, first))
    refuse(step, FT_UNPROVED, second, "one loop writes a variable that the other's bounds read");
  if (stmts_have_effects(STMTS(first)) && !bounds_are_harmless(a, second))
    refuse(step, FT_UNPROVED, second, "the bounds of `%s` may be valid only once `%s` has ended",
           step_name(step, second), step_name(step, first));
}

static bool spans_match(Arena *a, Span own, Span other, Stmt *first, Stmt *second) {
  Expr *i = expr_symbol(a, first->var);
  StmtList both = STMTS(first, second);
  return own.extent && other.extent && !stmts_change(both, own.begin) &&
         !stmts_change(both, own.end) &&
         expr_equal(own.begin, expr_substitute(a, other.begin, second->var, i)) &&
         expr_equal(own.end, expr_substitute(a, other.end, second->var, i));
}

// A promise says that no other trip of the first loop touches what one trip writes. If each trip of
// the second uses only what the same trip of the first wrote, the promise holds for both together.
static Stmt *share_promises(Step *step, Stmt *first, Stmt *second) {
  Arena *a = step->arena;
  if (!first->body.count || !run_in_step(first, second) || !expr_equal(first->end, second->end))
    return second;
  EACH (promise, LAST(first->body)->promises) {
    if (!expr_is_symbol(LAST(promise.iteration), first->var) ||
        !stmts_use(second->body, promise.var))
      continue;
    Footprint written = footprint_of(a, step->func, first->body, promise.var, ACCESS_WRITES);
    Footprint used = footprint_of(a, step->func, second->body, promise.var, ACCESS_ALL);
    bool is_within = !written.is_empty && !used.is_empty && written.is_exact && !written.guard;
    for (int d = 0; is_within && d < promise.var->rank; d++)
      is_within = spans_match(a, written.spans[d], used.spans[d], first, second);
    if (!is_within)
      continue;
    promise.iteration = LIST_COPY(a, promise.iteration);
    LAST(promise.iteration) = expr_symbol(a, second->var);
    second = stmt_with_body(a, second, stmts_promise(a, second->body, promise));
    step_replace(step, second, STMTS(second));
  }
  return second;
}

// The loop's body for the trip in which its iterator would be `value`.
static StmtList body_at(Step *step, Stmt *loop, Expr *value, bool is_longest) {
  Arena *a = step->arena;
  StmtList body = loop_body_at(a, loop, value);
  return stmts_guarded(&step->tags, loop->tag,
                       is_longest ? NULL : loop_precedes(a, loop, value, loop->end), body);
}

static bool outlasts(Step *step, Stmt *at, Stmt *x, Stmt *y) {
  Arena *a = step->scratch;
  return prove(a, step->func, at, expr_compare(a, FT_OP_GE, loop_trips(a, x), loop_trips(a, y))) ||
         (run_in_step(x, y) && expr_equal(x->end, y->end));
}

static Stmt *fused_loop(Step *step, Stmt *first, Stmt *second, bool strict) {
  Arena *a = step->arena;
  bool first_is_longest = outlasts(step, first, first, second);
  bool second_is_longest = outlasts(step, first, second, first);
  if (strict && !(first_is_longest && second_is_longest))
    refuse(step, FT_UNPROVED, second, "the loops make `%s` and `%s` trips, which may differ",
           print_expr(a, loop_trips(a, first)), print_expr(a, loop_trips(a, second)));
  struct ft_stmt fused = {FT_STMT_FOR,
                          tag_derive(&step->tags, "fuse", first->tag, second->tag),
                          var_iterator(a, first->var->name),
                          .begin = first->begin,
                          .end = first->end,
                          .step = first->step,
                          .context = first->context};
  Expr *i = expr_symbol(a, fused.var), *j = i, *second_end = second->end;
  if (!run_in_step(first, second)) {
    j = simplify_expr(a, NULL, loop_value(a, second, loop_trip_number(a, stmt_new(a, fused))));
    second_end = loop_value(a, first, loop_trips(a, second));
  }
  if (!first_is_longest)
    fused.end = second_is_longest ? second_end : loop_later(a, first, first->end, second_end);
  fused.end = simplify_expr(a, step_facts(step, first), fused.end);
  APPEND(a, fused.body, body_at(step, first, i, first_is_longest));
  APPEND(a, fused.body, body_at(step, second, j, second_is_longest));
  return stmt_new(a, fused);
}

// The same loop, with `lag` idle trips before its first.
static Stmt *delayed(Step *step, Stmt *loop, int64_t lag) {
  Arena *a = step->arena;
  if (!lag)
    return loop;
  Expr *begun = expr_not(a, loop_precedes(a, loop, expr_symbol(a, loop->var), loop->begin));
  Stmt *early = loop_with_bounds(a, loop, loop_value(a, loop, expr_int(a, -lag)), loop->end);
  return stmt_with_body(a, early, stmts_guarded(&step->tags, loop->tag, begun, loop->body));
}

static void fuse(Step *step) {
  Stmt *first = step->args[0].stmt;
  Stmt *second = step->args[1].stmt ? step->args[1].stmt : next_loop(step, first);
  bring_together(step, first, second);
  first = step_current(step, first);
  second = share_promises(step, first, step_current(step, second));
  int64_t lag = step->args[3].number;
  check_order(step, first, second, lag);
  Stmt *fused = fused_loop(step, first, delayed(step, second, lag), step->args[2].number);
  step_replace_run(step, first, 2, STMTS(fused));
  step_result(step, fused);
}

Primitive fuse_step = {
    .name = "fuse",
    .help =
        "Makes one loop of two consecutive ones; the second is by default the next. Where their "
        "lengths may differ each body is guarded, or with `strict` the step is refused. With "
        "`lag`, the second runs that many trips behind the first.",
    .params = {{"first", ARG_LOOP},
               {"second", ARG_LOOP, .optional = true},
               {"strict", ARG_BOOL, .keyword = true},
               {"lag", ARG_INT, .keyword = true, .most = INT32_MAX}},
    .results = {"loop"},
    .run = fuse,
};

const char *ft_fuse_with(ft_schedule *s, const char *first, const char *second,
                         const ft_fuse_options *options) {
  ft_fuse_options o = options ? *options : (ft_fuse_options){0};
  return APPLY(s, fuse, {first}, {second}, {.number = o.strict}, {.number = o.lag}).at[0];
}

const char *ft_fuse(ft_schedule *s, const char *first, const char *second) {
  return ft_fuse_with(s, first, second, NULL);
}

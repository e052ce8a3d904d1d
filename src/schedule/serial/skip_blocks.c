// skip_blocks: for a loop whose trips do nothing unless some condition holds, tests a block of
// trips first, and runs it only if the condition holds somewhere. Until a trip passes nothing
// changes, so the test finds the first that does, even where the condition reads what such a trip
// writes, as in a search for the greatest element and its index.
//
// Past that trip the test goes on with stale values. Its answer no longer matters, but it must not
// fault, so those values may not choose which cells are read.
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/serial/filter.h"

#include <ft/serial.h>

typedef struct {
  Arena *arena;
  Map stale;     // what may differ from the value that the trip would see
  Map per_trip;  // the iterator, and what the trip has written so far
  ExprList sure; // loads that every trip has made by now
} Staleness;

// Whether the test may evaluate it where the trip might not.
static bool is_safe_anywhere(const Staleness *s, Expr *e) {
  if (e->kind == EXPR_LOAD)
    return (e->var->kind == VAR_LOCAL && !e->args.count) || exprs_have(s->sure, e);
  EACH (arg, e->args)
    if (!is_safe_anywhere(s, arg))
      return false;
  return e->kind == EXPR_OP ? op_never_faults(e) : e->kind != EXPR_CALL;
}

// With `is_certain`, every trip evaluates `e`. Then a cell that is the same for the whole block,
// such as `x[best]`, is one that its first trip reads.
static bool is_safe(Staleness *s, Expr *e, bool is_certain) {
  if (e->kind == EXPR_LOAD) {
    if (is_certain)
      PUSH(s->arena, s->sure, e);
    return !exprs_use_any(e->args, &s->stale) ||
           (is_certain && !exprs_use_any(e->args, &s->per_trip));
  }
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  for (int i = 0; i < e->args.count; i++) {
    bool is_chosen = is_lazy && i > 0;
    if (is_chosen && expr_uses_any(e->args.at[0], &s->stale)
            ? !is_safe_anywhere(s, e->args.at[i])
            : !is_safe(s, e->args.at[i], is_certain && !is_chosen))
      return false;
  }
  return !expr_uses_any(e, &s->stale) || (e->kind == EXPR_OP && op_never_faults(e));
}

static bool setup_is_safe(Staleness *s, Stmt *stmt) {
  bool is_stale = false;
  EACH (var, vars_read(s->arena, STMTS(stmt)))
    is_stale |= map_get(&s->stale, var) != NULL;
  if (!stmt_is_write(stmt) || stmt->index.count)
    return !is_stale;
  if (!is_safe(s, stmt->value, true))
    return false;
  if (is_stale)
    map_put(s->arena, &s->stale, stmt->var, stmt->var);
  return true;
}

// If arguments may overlap, a write to one may change any.
static bool test_is_safe(Step *step, const Filter *filter, bool may_overlap) {
  Arena *a = step->scratch;
  Staleness s = {a};
  bool writes_buffer = false;
  EACH (var, vars_written(a, filter->rest)) {
    writes_buffer |= var->kind == VAR_BUFFER;
    if (!stmt_find_def(filter->loop, var) || filter->triggers.count > 1)
      map_put(a, &s.stale, var, var);
  }
  EACH (buffer, step->func->buffers)
    if (may_overlap && writes_buffer)
      map_put(a, &s.stale, buffer.var, buffer.var);
  map_put(a, &s.per_trip, filter->loop->var, filter->loop->var);
  note_changing(a, &s.per_trip, filter->setup);
  EACH (stmt, filter->setup)
    if (!setup_is_safe(&s, stmt))
      return false;
  EACH (trigger, filter->triggers) {
    if (trigger.is_certain ? !is_safe(&s, trigger.cond, true) : !is_safe_anywhere(&s, trigger.cond))
      return false;
    note_changing(a, &s.per_trip, STMTS(trigger.stmt));
  }
  return !exprs_use_any(EXPRS(filter->loop->begin, filter->loop->end), &s.stale);
}

static void skip_blocks(Step *step) {
  Arena *a = step->arena;
  Filter filter = require_filter(step, step->args[0].stmt);
  Stmt *loop = filter.loop;
  int64_t size = step->args[1].number;
  if (!test_is_safe(step, &filter, false))
    refuse(step, FT_UNPROVED, loop,
           "what the condition of `%s` reads or divides by may depend on earlier trips",
           step_name(step, loop));
  if (!test_is_safe(step, &filter, true))
    require_testable(step, STMTS(loop));

  Stmt *blocks = block_loop(step, loop, size, "skip_blocks");
  StmtList body = {0}, test = filter.setup;
  Var *found = declare_zero(step, loop, "found", FT_BOOL, &body);
  EACH (trigger, filter.triggers)
    PUSH(a, test,
         stmt_reduce(a, tag_hidden(&step->tags, loop->tag), FT_OP_OR, found, (ExprList){0},
                     trigger.cond));
  Stmt *tester = loop_in_block(step, loop, blocks, size, test);
  tester = stmts_clone(&step->tags, STMTS(tester), "skip_blocks.test").at[0];
  PUSH(a, body, tester);
  APPEND(a, body,
         stmts_guarded(&step->tags, loop->tag, expr_load(a, found, (ExprList){0}),
                       STMTS(loop_in_block(step, loop, blocks, size, loop->body))));
  step_replace(step, loop, STMTS(stmt_with_body(a, blocks, body)));
  step_result(step, tester);
}

Primitive skip_blocks_step = {
    .name = "skip_blocks",
    .help = "For a loop that ends in an `if`: tests `size` iterations at a time, and runs only the "
            "blocks in which the condition holds somewhere.",
    .params = {{"loop", ARG_LOOP},
               {"size", ARG_INT, .optional = true, .fallback = 32, .least = 1,
                .most = LARGEST_BLOCK}},
    .results = {"test"},
    .run = skip_blocks,
};

const char *ft_skip_blocks(ft_schedule *s, const char *loop, int size) {
  return APPLY(s, skip_blocks, {loop}, {.number = size}).at[0];
}

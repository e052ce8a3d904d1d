// skip_blocks: for a loop whose trips do nothing unless a condition holds, tests a block of trips
// first, and runs it only if the condition holds somewhere. Until a trip passes nothing changes, so
// the test finds the first that does, even where the condition reads what such a trip writes, as in
// a search for the greatest element and its index.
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
  Map stale;    // what may differ from the value that the trip would see
  Map per_trip; // the iterator, and what the body declares
} Staleness;

// With `is_certain`, every trip evaluates `e`. Then a cell that is the same for the whole block,
// such as `x[best]`, is one that its first trip reads.
static bool is_safe(const Staleness *s, Expr *e, bool is_certain) {
  if (!expr_uses_any(e, &s->stale))
    return true;
  if (e->kind == EXPR_LOAD)
    return !exprs_use_any(e->args, &s->stale) ||
           (is_certain && !exprs_use_any(e->args, &s->per_trip));
  if (e->kind != EXPR_OP)
    return false;
  bool is_lazy = e->op == FT_OP_SELECT || e->op == FT_OP_AND || e->op == FT_OP_OR;
  for (int i = 0; i < e->args.count; i++) {
    bool is_chosen = is_lazy && i > 0;
    if (is_chosen && expr_uses_any(e->args.at[0], &s->stale)
            ? !expr_is_harmless(s->arena, e->args.at[i])
            : !is_safe(s, e->args.at[i], is_certain && !is_chosen))
      return false;
  }
  return op_never_faults(e);
}

static bool setup_is_safe(Staleness *s, Stmt *stmt) {
  bool is_stale = false;
  EACH (var, vars_read(s->arena, STMTS(stmt)))
    is_stale |= map_get(&s->stale, var) != NULL;
  if (!is_stale)
    return true;
  if (!stmt_is_write(stmt) || stmt->index.count || !is_safe(s, stmt->value, true))
    return false;
  map_put(s->arena, &s->stale, stmt->var, stmt->var);
  return true;
}

// If arguments may overlap, a write to one may change any.
static bool test_is_safe(Step *step, const Filter *filter, bool may_overlap) {
  Arena *a = step->scratch;
  Staleness s = {a};
  bool writes_buffer = false;
  EACH (var, vars_written(a, filter->work)) {
    writes_buffer |= var->kind == VAR_BUFFER;
    if (!stmt_find_def(filter->loop, var))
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
  return is_safe(&s, filter->cond, true) &&
         !exprs_use_any(EXPRS(filter->loop->begin, filter->loop->end), &s.stale);
}

static void skip_blocks(Step *step) {
  Arena *a = step->arena;
  Filter filter = require_filter(step, step->args[0].stmt);
  Stmt *loop = filter.loop;
  int64_t size = step->args[1].number;
  if (stmts_have_effects(filter.work))
    refuse(step, FT_UNSUPPORTED, loop,
           "`%s` has an assertion or a call, after which later trips may not run",
           step_name(step, loop));
  if (!test_is_safe(step, &filter, false))
    refuse(step, FT_UNPROVED, loop,
           "what the condition of `%s` reads or divides by may depend on earlier trips",
           step_name(step, loop));
  if (!test_is_safe(step, &filter, true))
    require_testable(step, STMTS(loop));

  Stmt *blocks = block_loop(step, loop, size, "skip_blocks");
  StmtList body = {0}, test = filter.setup;
  Var *found = declare_zero(step, loop, "found", FT_BOOL, &body);
  PUSH(a, test,
       stmt_reduce(a, tag_hidden(&step->tags, loop->tag), FT_OP_OR, found, (ExprList){0},
                   filter.cond));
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
                .most = LARGEST_BLOCK, .tuning = TUNE_COPIES}},
    .results = {"test"},
    .run = skip_blocks,
};

const char *ft_skip_blocks(ft_schedule *s, const char *loop, int size) {
  return APPLY(s, skip_blocks, {loop}, {.number = size}).at[0];
}

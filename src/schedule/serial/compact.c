// compact: for a loop whose trips do nothing unless a condition holds, evaluates the condition for
// a block of trips first. A block in which all pass runs without the test. In any other the trips
// that pass are listed, and then run; neither takes a branch that could be mispredicted.
//
// Those trips keep their order, so this is legal if none writes what the condition reads.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/serial/filter.h"
#include "schedule/storage/variable.h"

#include <ft/serial.h>

typedef struct {
  Step *step;
  Filter filter;
  Expr *cond;
  StmtList work;
  Stmt *blocks;
  int64_t size;
  Stmt *trips; // of one block, with the setup and the work
  Var *passes, *count;
} Compaction;

static Tag *hidden(Compaction *c) {
  return tag_hidden(&c->step->tags, c->filter.loop->tag);
}

static Var *declare_block(Compaction *c, const char *name, StmtList *out) {
  Arena *a = c->step->arena;
  Var *var = var_new(a, VAR_LOCAL, step_fresh_name(c->step, name), FT_I32, 1);
  PUSH(a, *out, stmt_var_def(a, hidden(c), var, EXPRS(expr_int(a, c->size))));
  return var;
}

static Stmt *test_loop(Compaction *c) {
  Arena *a = c->step->arena;
  Expr *place = loop_trip_number(a, c->trips);
  StmtList body = c->filter.setup;
  PUSH(a, body, stmt_store(a, hidden(c), c->passes, EXPRS(place), expr_cast(a, FT_I32, c->cond)));
  PUSH(a, body,
       stmt_reduce(a, hidden(c), FT_OP_ADD, c->count, (ExprList){0},
                   expr_load(a, c->passes, EXPRS(place))));
  return stmts_clone(&c->step->tags, STMTS(stmt_with_body(a, c->trips, body)), "compact.test")
      .at[0];
}

// Every trip writes its number at the end of the list, and one that passes then makes that longer.
static StmtList run_by_list(Compaction *c) {
  Step *step = c->step;
  Arena *a = step->arena;
  ExprList scalar = {0};
  StmtList all = {0};
  Var *list = declare_block(c, "listed", &all);
  Var *length = declare_zero(step, c->trips, "length", FT_I64, &all);
  Expr *trip = expr_symbol(a, var_iterator(a, "trip")), *end = expr_load(a, length, scalar);
  Expr *passes = expr_cast(a, FT_I64, expr_load(a, c->passes, EXPRS(trip)));
  StmtList append = STMTS(stmt_store(a, hidden(c), list, EXPRS(end), expr_cast(a, FT_I32, trip)),
                          stmt_reduce(a, hidden(c), FT_OP_ADD, length, scalar, passes));
  PUSH(a, all, stmt_for(a, hidden(c), trip->var, expr_int(a, 0), loop_trips(a, c->trips), append));

  Expr *entry = expr_symbol(a, var_iterator(a, "entry"));
  Expr *value = loop_value(a, c->trips, expr_cast(a, FT_I64, expr_load(a, list, EXPRS(entry))));
  StmtList body = c->trips->body;
  EACH (s, stmts_flatten(step->scratch, body))
    EACH (promise, s->promises)
      body = stmts_drop_promises(a, body, promise.var);
  body =
      stmts_substitute(a, stmts_clone(&step->tags, body, "compact.listed"), c->trips->var, value);
  PUSH(a, all, stmt_for(a, hidden(c), entry->var, expr_int(a, 0), end, body));
  return all;
}

static void require_independent_test(const Compaction *c) {
  Step *step = c->step;
  Arena *a = step->scratch;
  Stmt *loop = c->filter.loop;
  EACH (var, vars_written(a, c->work)) {
    if (!stmts_read(c->filter.setup, var) && !expr_uses(c->cond, var))
      continue;
    DependenceQuery query = carried_by(a, step->func, loop, step->fp);
    query.only = var;
    EACH (d, dependences_list(a, &query, false))
      if (d.source.writes && d.sink.reads && !stmts_hold(c->work, d.sink.stmt->tag->id))
        refuse(step, FT_UNPROVED, d.source.stmt,
               "the condition may read what an earlier trip writes to `%s`\nnote: skip_blocks "
               "allows that",
               var->name);
  }
  require_testable(step, STMTS(loop));
}

static void compact(Step *step) {
  Arena *a = step->arena;
  Compaction c = {step, require_filter(step, step->args[0].stmt), .size = step->args[1].number};
  Stmt *loop = c.filter.loop;
  Stmt *branch = LAST(loop->body);
  if (c.filter.triggers.count > 1 || branch->kind != FT_STMT_IF)
    refuse(step, FT_UNSUPPORTED, loop, "`%s` must end in just one `if`, with one branch",
           step_name(step, loop));
  c.cond = c.filter.triggers.at[0].cond;
  c.work = branch->body.count ? branch->body : branch->orelse;
  require_independent_test(&c);
  StmtList passing = c.filter.setup, body = {0};
  APPEND(a, passing, c.work);
  c.blocks = block_loop(step, loop, c.size, "compact");
  c.trips = loop_in_block(step, loop, c.blocks, c.size, stmts_prune(a, passing));
  c.passes = declare_block(&c, "passes", &body);
  c.count = declare_zero(step, loop, "count", FT_I32, &body);
  Stmt *test = test_loop(&c);
  PUSH(a, body, test);

  Expr *count = expr_cast(a, FT_I64, expr_load(a, c.count, (ExprList){0}));
  StmtList some = stmts_guarded(&step->tags, loop->tag,
                                expr_compare(a, FT_OP_GT, count, expr_int(a, 0)), run_by_list(&c));
  Expr *all_pass = expr_compare(a, FT_OP_EQ, count, loop_trips(a, c.trips));
  PUSH(a, body, stmt_if(a, hidden(&c), all_pass, STMTS(c.trips), some));
  step_replace(step, loop, STMTS(stmt_with_body(a, c.blocks, body)));
  step_result(step, test);
  step_result(step, c.trips);
}

Primitive compact_step = {
    .name = "compact",
    .help =
        "For a loop that ends in an `if`: lists the iterations that pass, `size` at a time, and "
        "runs those without a branch.",
    .params = {{"loop", ARG_LOOP},
               {"size", ARG_INT, .optional = true, .fallback = 64, .least = 1,
                .most = LARGEST_BLOCK}},
    .results = {"test", "dense"},
    .run = compact,
};

ft_stmt_pair ft_compact(ft_schedule *s, const char *loop, int size) {
  StepResults made = APPLY(s, compact, {loop}, {.number = size});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}

// The shape of a launch: its block loops become a perfect nest, and its thread loops give the size
// of a block.
#include "schedule/device/plan.h"

#include "analysis/dependence.h"
#include "arith/bound.h"
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/structure.h"
#include "ast/walk.h"
#include "program/print.h"
#include "support/number.h"
#include "support/text.h"

#include <inttypes.h>

void replace_root(LaunchPlan *plan, Stmt *root) {
  Arena *a = plan->tags->arena;
  Stmt *whole = stmt_replace(a, plan->func->root, plan->root->tag->id, STMTS(root));
  plan->func = func_with_root(a, plan->func, whole, plan->tags->next_id);
  plan->root = root;
  plan->blocks = (StmtList){0};
  for (Stmt *s = root; s && is_block_loop(s); s = s->body.count == 1 ? s->body.at[0] : NULL)
    PUSH(a, plan->blocks, s);
}

static _Noreturn void refuse_nest(Arena *a, Stmt *s, const char *reason) {
  fail_at(arena_context(a), FT_UNSUPPORTED, s->tag->place, "`%s` %s", print_stmt_head(a, s),
          reason);
}

static void require_nesting(Arena *a, StmtList list, ScopeSet around) {
  EACH (s, list) {
    ft_parallel_scope scope = s->marks.parallel;
    if (scope && scope_is_in(scope, around))
      refuse_nest(a, s, format(a, "lies in another loop that is bound to %s", scope_word(scope)));
    if (scope && !scope_may_nest(scope, around))
      refuse_nest(a, s, "is bound to blocks, but lies in a thread loop\nnote: reorder them");
    require_nesting(a, s->body, scope ? around | SCOPE_BIT(scope) : around);
    require_nesting(a, s->orelse, around);
  }
}

// A bound loop that is also vectorized or unrolled gives each block or thread that many trips.
static void split_off_lanes(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  s = rewrite_parts(r, s);
  int64_t size = max64(s->marks.vector_width, 1) * max64(s->marks.unroll, 1);
  if (!s->marks.parallel || size == 1 || has_bound_loop(s->body, DEVICE_SCOPES)) {
    PUSH(a, *out, s);
    return;
  }
  Var *outer = var_iterator(a, s->var->name), *inner = var_iterator(a, s->var->name);
  Expr *trips = loop_trips(a, s), *first = expr_scale(a, expr_symbol(a, outer), size);
  Expr *value = loop_value(a, s, expr_add(a, first, expr_symbol(a, inner)));
  Stmt *lanes = stmt_for(a, tag_hidden(r->data, s->tag), inner, expr_int(a, 0),
                         expr_min(a, expr_int(a, size), expr_sub(a, trips, first)),
                         stmts_substitute(a, s->body, s->var, value));
  lanes = stmt_with_marks(
      a, lanes, (LoopMarks){.vector_width = s->marks.vector_width, .unroll = UNROLL_FULL});
  Stmt *bound =
      stmt_for(a, s->tag, outer, expr_int(a, 0), expr_ceil_div(a, trips, size), STMTS(lanes));
  PUSH(a, *out,
       stmt_with_marks(a, bound, (LoopMarks){s->marks.parallel, .reduce = s->marks.reduce}));
}

static const char cannot_wait[] = "lies between block loops, where one block would have to wait "
                                  "for another\nnote: move it into a nest of its own, by fission";

// Each block can repeat what lies between two block loops, if that only sets locals, from cells
// that no block changes.
static void require_repeatable(LaunchPlan *plan, Stmt *outer, Stmt *s, Stmt *inner) {
  Arena *a = plan->tags->arena;
  struct ft_stmt alone = *s;
  bool is_around = stmt_find(s, inner->tag->id);
  if (is_around)
    alone.body = alone.orelse = (StmtList){0};
  EACH (var, vars_written(a, STMTS(&alone)))
    if (!stmt_find_def(outer, var))
      refuse_nest(a, s, cannot_wait);
  if (may_overwrite(plan, STMTS(&alone), inner->body))
    refuse_nest(a, s, cannot_wait);
  EACH (var, vars_written(a, inner->body)) {
    DependenceQuery query = {plan->func,          outer,      true, stmt_list(a, s),
                             stmt_list(a, inner), .only = var};
    if (s->var == var ||
        (stmts_use(STMTS(&alone), var) && (is_around || dependence_may_exist(a, &query))))
      refuse_nest(a, s, cannot_wait);
  }
  if (s->kind == FT_STMT_VAR_DEF &&
      (expr_uses(inner->begin, s->var) || expr_uses(inner->end, s->var)))
    refuse_nest(a, inner, "has bounds that are not known before the launch");
}

// The block loop that comes next inside the list, with the rest of the list moved into it.
static Stmt *sink_into_blocks(LaunchPlan *plan, Stmt *outer, StmtList list) {
  Arena *a = plan->tags->arena;
  Stmt *last = LAST(list), *inner = last;
  StmtList body = SLICE(list, 0, list.count - 1);
  if (has_bound_loop(body, BLOCK_SCOPES))
    refuse_nest(a, last, cannot_wait);
  if (is_block_loop(last)) {
    APPEND(a, body, last->body);
  } else {
    if (stmt_is_loop(last) || last->orelse.count)
      refuse_nest(a, last, cannot_wait);
    inner = sink_into_blocks(plan, outer, last->body);
    if (last->cond && !expr_is_speculable(loop_trips(a, inner)))
      refuse_nest(a, inner, "has bounds that are not known before the launch");
    PUSH(a, body, stmt_with_body(a, last, inner->body));
  }
  EACH (s, list)
    if (!is_block_loop(s))
      require_repeatable(plan, outer, s, stmt_find(outer, inner->tag->id));
  return stmt_with_body(a, inner, body);
}

static Stmt *make_perfect(LaunchPlan *plan, Stmt *loop) {
  Arena *a = plan->tags->arena;
  if (!has_bound_loop(loop->body, BLOCK_SCOPES))
    return loop;
  Stmt *inner = sink_into_blocks(plan, loop, loop->body);
  loop = stmt_with_body(a, loop, STMTS(inner));
  replace_root(plan, stmt_replace(a, plan->root, loop->tag->id, STMTS(loop)));
  return make_perfect(plan, inner);
}

static void size_grid(LaunchPlan *plan) {
  Arena *a = plan->tags->arena;
  for (int i = 0; i < plan->blocks.count; i++) {
    Stmt *loop = plan->blocks.at[i];
    Expr *trips = loop_trips(a, loop);
    EACH (outer, SLICE(plan->blocks, 0, i))
      if (expr_uses(trips, outer->var))
        trips = bound_over_loops(a, trips, SLICE(plan->blocks, 0, i), true);
    if (!trips)
      refuse_nest(a, loop, "has bounds that are not known before the launch");
    int64_t count, most = axis_of(loop) ? MAX_GRID_BLOCKS_YZ : MAX_GRID_BLOCKS_X;
    if (expr_is_int(trips, &count) && count > most)
      fail_at(arena_context(a), FT_LIMIT, loop->tag->place,
              "the grid would have %" PRId64 " blocks along %s, and may have %" PRId64, count,
              scope_word(loop->marks.parallel), most);
    PUSH(a, plan->grid, trips);
  }
}

static void size_block(LaunchPlan *plan) {
  Arena *a = plan->tags->arena;
  EACH (loop, stmts_flatten(a, STMTS(plan->root))) {
    if (!is_thread_loop(loop))
      continue;
    Facts *known = facts_at(a, stmt_path(a, plan->func->root, loop->tag->id));
    int64_t trips = loop_max_trips(a, known, loop);
    int axis = axis_of(loop), most = axis == 2 ? MAX_BLOCK_THREADS_Z : MAX_BLOCK_THREADS;
    if (trips == INT64_MAX)
      fail_at(arena_context(a), FT_LIMIT, loop->tag->place,
              "`%s` may make any number of trips, and a block may have %d threads along %s\n"
              "note: split it, and bind the inner loop",
              print_stmt_head(a, loop), most, scope_word(loop->marks.parallel));
    if (trips > most)
      fail_at(arena_context(a), FT_LIMIT, loop->tag->place,
              "a block would have %" PRId64 " threads along %s, and may have %d", trips,
              scope_word(loop->marks.parallel), most);
    plan->threads[axis] = (int)max64(plan->threads[axis], trips);
    plan->axes |= SCOPE_BIT(loop->marks.parallel);
  }
  if (plan_threads(plan) > MAX_BLOCK_THREADS)
    fail_at(arena_context(a), FT_LIMIT, plan->root->tag->place,
            "a block would have %d x %d x %d = %d threads, and may have %d", plan->threads[0],
            plan->threads[1], plan->threads[2], plan_threads(plan), MAX_BLOCK_THREADS);
}

void prepare_nest(LaunchPlan *plan) {
  Arena *a = plan->tags->arena;
  if (!plan->root->marks.parallel)
    return;
  require_nesting(a, STMTS(plan->root), NO_SCOPES);
  Stmt *root = structure_jumps(plan->tags, plan->root);
  replace_root(
      plan, rewrite_stmts(&(Rewriter){a, plan->tags, .stmt = split_off_lanes}, STMTS(root)).at[0]);
  make_perfect(plan, plan->root);
  size_grid(plan);
  size_block(plan);
}

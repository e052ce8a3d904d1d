// Rebuilds perfect nests in new coordinates. The same iterations run, in the lexicographic order of
// their coordinates; that is legal if no dependence leads to lesser coordinates than it comes from.
#include "schedule/rewrite/remap.h"

#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"
#include "selector/selector.h"

Stmt *shift_loop(Step *step, Stmt *loop, Expr *offset) {
  Arena *a = step->arena;
  struct ft_stmt shifted = *loop;
  shifted.var = var_iterator(a, loop->var->name);
  shifted.begin = expr_add(a, loop->begin, offset);
  shifted.end = expr_add(a, loop->end, offset);
  shifted.body =
      stmts_substitute(a, loop->body, loop->var, expr_sub(a, expr_symbol(a, shifted.var), offset));
  StmtList result = simplify_exprs_in(a, step_facts(step, loop), STMTS(stmt_new(a, shifted)));
  step_replace(step, loop, result);
  return step_current(step, loop);
}

StmtList make_bare_nest(Step *step, Stmt *outer, Stmt *inner) {
  make_perfect(step, outer, inner, FT_REORDER_MOVE_OUT, true);
  for (;;) {
    StmtList chain = outer == inner ? stmt_list(step->scratch, step_current(step, outer))
                                    : nest_chain(step, STMTS(outer, inner));
    int last = chain.count - 1;
    while (last >= 0 && chain.at[last]->kind == FT_STMT_FOR)
      last--;
    if (last < 0)
      return chain;
    sink_wrapper(step, chain.at[last]);
  }
}

// The loop that is all there is in `s`, apart from conditions without an else-branch; or null.
static Stmt *only_loop_in(Stmt *s) {
  if (s->body.count != 1 || s->orelse.count)
    return NULL;
  Stmt *child = s->body.at[0];
  bool is_wrapper = child->kind == FT_STMT_IF || (child->kind == FT_STMT_BLOCK && !child->exits);
  return child->kind == FT_STMT_FOR ? child : is_wrapper ? only_loop_in(child) : NULL;
}

StmtList nest_of_depth(Step *step, Stmt *outer, int64_t depth) {
  Stmt *inner = outer = step_current(step, outer);
  int count = 1;
  for (; count < (depth ? depth : FT_MAX_NEST) && only_loop_in(inner); count++)
    inner = only_loop_in(inner);
  if (count < depth)
    refuse(step, FT_INVALID, inner, "the perfect nest at `%s` is only %d deep",
           step_name(step, outer), count);
  return make_bare_nest(step, outer, inner);
}

void require_regular_bounds(Step *step, const Remapping *r) {
  Stmt *loop = remapping_irregular_loop(step->scratch, r);
  if (loop)
    refuse(step, FT_UNPROVED, loop,
           "the bounds of `%s` are not affine in the outer iterators, or read what the loops write",
           step_name(step, loop));
}

// Where two nests share loops, the first one's body runs first at equal coordinates.
static void require_order_kept(Step *step, const Remapping *r) {
  for (int i = 0; i < r->count; i++) {
    const MappedNest *nest = &r->nests[i];
    DependenceQuery query = {.within = nest->loops.at[0],
                             .test = TIMES_REVERSED,
                             .source_time = nest->map,
                             .ignore_reductions = true};
    Dependence d = find_dependence(step, query);
    if (d.status)
      refuse_dependence(step, d, advice_for(step, LAST(nest->loops), &d, NULL));
  }
  if (r->count == 1)
    return;
  DependenceQuery across = {.within = step_parent(step, r->region.at[0]),
                            .one_trip = true,
                            .sources = SLICE(r->nests[0].loops, 0, 1),
                            .sinks = SLICE(r->nests[1].loops, 0, 1),
                            .test = TIMES_REVERSED,
                            .source_time = SLICE(r->nests[0].map, 0, r->shared),
                            .sink_time = SLICE(r->nests[1].map, 0, r->shared),
                            .ignore_reductions = true};
  require_no_dependence(step, across, NULL);
}

// A coordinate that follows one old iterator is named after it.
static Var *new_iterator(Arena *a, const MappedNest *nest, int level) {
  StringList used = {0};
  EACH (loop, nest->loops)
    if (expr_uses(nest->map.at[level], loop->var))
      PUSH(a, used, loop->var->name);
  return var_iterator(a, used.count == 1 ? used.at[0] : format(a, "c%d", level));
}

static StmtList new_loop(Step *step, const MappedNest *nest, NewLoop bounds, int level, Tag *tag,
                         StmtList body) {
  struct ft_stmt loop = {FT_STMT_FOR,
                         tag,
                         nest->iterators.at[level],
                         .begin = bounds.begin,
                         .end = bounds.end,
                         .step = 1,
                         .body = body,
                         .promises = nest->loops.at[0]->promises};
  return stmt_list(step->arena, stmt_new(step->arena, loop));
}

// What one nest runs inside the shared loops. `tags` receives those of its own loops.
static StmtList own_part(Step *step, const Remapping *r, int position, const NewNest *new,
                         const char *prefix, Tag **tags) {
  Arena *a = step->arena;
  const MappedNest *nest = &r->nests[position];
  Tag *old = nest->loops.at[0]->tag;
  VarList iterators = {0};
  EACH (loop, nest->loops)
    PUSH(step->scratch, iterators, loop->var);
  for (int k = r->shared; k < nest->map.count; k++)
    tags[k] = tag_derive(&step->tags, format(a, "%s.%d", prefix, k - r->shared), old, NULL);
  StmtList body = stmts_substitute_all(a, LAST(nest->loops)->body, iterators, new->iterators);
  for (int k = nest->map.count - 1; k >= r->shared; k--)
    body = new_loop(step, nest, new->loops[k], k, tags[k],
                    stmts_guarded(&step->tags, old, new->loops[k].guard, body));
  return stmts_guarded(&step->tags, old, r->shared ? new->loops[r->shared - 1].guard : NULL, body);
}

void apply_remapping(Step *step, Remapping *r, const char *name) {
  Arena *a = step->arena;
  MappedNest *first = &r->nests[0], *last = &r->nests[r->count - 1];
  for (MappedNest *nest = first; nest <= last; nest++) {
    if (nest->map.count > FT_MAX_NEST)
      refuse(step, FT_LIMIT, nest->loops.at[0], "a nest may get at most %d loops", FT_MAX_NEST);
    for (int k = 0; k < nest->map.count; k++)
      PUSH(a, nest->iterators,
           nest != first && k < r->shared ? first->iterators.at[k] : new_iterator(a, nest, k));
  }
  NewNest new[2];
  const char *problem = remapping_generate(a, r, new);
  if (problem)
    refuse(step, FT_INVALID, r->region.at[0], "%s", problem);
  require_order_kept(step, r);

  Tag *tags[FT_MAX_NEST];
  StmtList body = {0};
  for (int i = 0; i < r->count; i++)
    APPEND(a, body,
           own_part(step, r, i, &new[i], r->shared ? format(a, "%s.inner", name) : name, tags));
  for (int k = r->shared - 1; k >= 0; k--) {
    tags[k] = tag_derive(&step->tags, format(a, "%s.fused.%d", name, k), first->loops.at[0]->tag,
                         last->loops.at[0]->tag);
    body = new_loop(step, first, new[0].loops[k], k, tags[k], body);
  }
  body = simplify_exprs_in(a, step_facts(step, r->region.at[0]), body);
  step_replace_run(step, r->region.at[0], r->region.count, body);
  for (int k = 0; k < (r->shared ? r->shared : first->map.count); k++)
    step_result(step, stmt_find(body.at[0], tags[k]->id));
}

static int count_parallel_loops(ft_schedule *s, const ft_nest *nest) {
  ft_context *ctx = ft_schedule_context(s);
  GUARD(ctx, 0);
  SCRATCH(scratch, ctx);
  Func *f = schedule_func(s);
  for (int k = 0; k < nest->count; k++) {
    Stmt *loop = select_one(scratch, f, nest->loops[k]);
    DependenceQuery query = carried_by(scratch, f, loop, schedule_options(s)->fp);
    if (dependence_may_exist(scratch, &query))
      return k;
  }
  return nest->count;
}

ft_nest nest_of_results(ft_schedule *s, StepResults results) {
  ft_nest nest = {0};
  for (; nest.count < results.count && results.at[nest.count]; nest.count++)
    nest.loops[nest.count] = results.at[nest.count];
  if (nest.count)
    nest.parallel = count_parallel_loops(s, &nest);
  return nest;
}

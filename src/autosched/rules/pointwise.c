// A stage whose results only one later stage reads, each at the very point where it was computed,
// needs no array at all. The two become one nest, and the results stay in registers. Unlike
// inlining, this also takes a stage with scalars, short loops or several results.
#include "ast/walk.h"
#include "autosched/rules/stages.h"
#include "cost/cost.h"
#include "schedule/storage/variable.h"

enum { LARGEST_BODY = 200 };

// The loops of a perfect nest, outermost first.
static StmtList perfect_loops(Arena *a, Stmt *nest) {
  StmtList loops = stmt_list(a, nest);
  while (LAST(loops)->body.count == 1 && LAST(loops)->body.at[0]->kind == FT_STMT_FOR)
    PUSH(a, loops, LAST(loops)->body.at[0]);
  return loops;
}

static bool have_same_range(Arena *a, Stmt *x, Stmt *y) {
  return x->step == y->step && !x->tag->hidden && !y->tag->hidden &&
         expr_equal(x->begin, y->begin) &&
         expr_is(simplify_expr(a, NULL, expr_sub(a, x->end, y->end)), 0);
}

static bool is_used_at_points(Arena *a, StmtList loops, Var *var) {
  EACH (use, uses_of(a, STMTS(loops.at[0]), var))
    for (int d = 0; d < var->rank; d++)
      if (!expr_is_symbol(use.index.at[d], loops.at[d]->var))
        return false;
  return true;
}

static bool holds_long_loop(Arena *a, StmtList list) {
  EACH (s, stmts_flatten(a, list))
    if (stmt_is_loop(s) && (s->kind != FT_STMT_FOR || loop_max_trips(a, NULL, s) > 16))
      return true;
  return false;
}

// The arrays that go from one nest to the other, if those are all that the first computes.
static VarList handed_on(const Auto *au, StmtList first, StmtList second) {
  Arena *a = au->arena;
  Stmt *root = auto_func(au)->root;
  VarList arrays = {0};
  EACH (var, vars_written(a, STMTS(first.at[0]))) {
    if (!var->rank || stmt_find_def(first.at[0], var))
      continue;
    if (var->kind != VAR_LOCAL || var->rank > first.count || var->rank > second.count ||
        (arrays.count && var->rank != arrays.at[0]->rank) || !is_used_at_points(a, first, var) ||
        !is_used_at_points(a, second, var) ||
        uses_of(a, root->body, var).count !=
            uses_of(a, STMTS(first.at[0], second.at[0]), var).count)
      return (VarList){0};
    for (int d = 0; d < var->rank; d++)
      if (!have_same_range(a, first.at[d], second.at[d]))
        return (VarList){0};
    PUSH(a, arrays, var);
  }
  return arrays;
}

// Returns the ID of the nest that has taken the place of the second.
static int try_joining(Auto *au, Stmt *producer, Stmt *consumer, bool are_neighbours) {
  Arena *a = au->arena;
  StmtList first = perfect_loops(a, producer), second = perfect_loops(a, consumer);
  VarList arrays = handed_on(au, first, second);
  int depth = arrays.count ? arrays.at[0]->rank : 0;
  if (!depth || producer->size + consumer->size > LARGEST_BODY ||
      holds_long_loop(a, first.at[depth - 1]->body) ||
      holds_long_loop(a, second.at[depth - 1]->body) ||
      estimate_footprint(auto_scenario(au), producer, arrays.at[0]) <
          (double)au->target->l1_bytes ||
      loop_kind(auto_scenario(au), first.at[depth - 1], (StmtList){0}) != LOOP_FREE ||
      loop_kind(auto_scenario(au), second.at[depth - 1], (StmtList){0}) != LOOP_FREE)
    return consumer->tag->id;
  auto_try(au, "%s is read only where it is computed", arrays.at[0]->name);
  if (!are_neighbours)
    ft_move_to(au->s, auto_selector(au, producer->tag->id), FT_BEFORE,
               auto_selector(au, consumer->tag->id));
  const char *outermost = NULL, *innermost = NULL;
  for (int d = 0; d < depth; d++) {
    innermost = ft_fuse(au->s, auto_selector(au, first.at[d]->tag->id),
                        auto_selector(au, second.at[d]->tag->id));
    outermost = d ? outermost : innermost;
  }
  EACH (var, arrays) {
    StmtList path = scenario_path_to_def(auto_scenario(au), var);
    ft_privatize(au->s, innermost, auto_selector(au, LAST(path)->tag->id));
  }
  return auto_keep(au) ? selector_id(outermost) : consumer->tag->id;
}

static bool is_plain_nest(Stmt *s) {
  return s && s->kind == FT_STMT_FOR && !stmts_have_marks(STMTS(s));
}

static bool feeds(Arena *a, Stmt *producer, Stmt *consumer) {
  EACH (var, vars_written(a, STMTS(producer)))
    if (var->rank && stmts_read(STMTS(consumer), var))
      return true;
  return false;
}

static void join_in(Auto *au, StmtList list) {
  for (int last = list.count - 1; last >= 0; last--) {
    int id = list.at[last]->tag->id;
    bool are_neighbours = true;
    for (int i = last - 1; i >= 0 && is_plain_nest(auto_find(au, id)); i--) {
      Stmt *s = auto_find(au, list.at[i]->tag->id);
      int before = id;
      if (is_plain_nest(s) && feeds(au->arena, s, auto_find(au, id)))
        id = try_joining(au, s, auto_find(au, id), are_neighbours);
      are_neighbours &= !s || id != before || s->kind == FT_STMT_VAR_DEF;
    }
    Stmt *s = auto_find(au, id);
    if (s && !s->marks.vector_width) {
      join_in(au, s->body);
      join_in(au, s->orelse);
    }
  }
}

void join_pointwise_stages(Auto *au) {
  join_in(au, auto_func(au)->root->body);
}

// Before anything is planned, loops that were unrolled, blocked or flattened by hand get their
// plain form back. What their author tuned them for is seldom this machine, and the other rules can
// do more with a plain nest than with a tuned one.
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/estimate.h"
#include "schedule/idioms/idioms.h"

#include <ft/idioms.h>

// Each condition doubles a nest.
enum { MOST_UNSWITCHED_CONDITIONS = 2, LARGEST_UNSWITCHED_NEST = 120 };
// Shorter rows would not fill a vector.
enum { SHORTEST_ROW = 8 };

static bool is_innermost(Stmt *loop) {
  return !stmts_contain_kind(loop->body, FT_STMT_FOR);
}

// A counter that is still updated would pass for a reduction.
static void prune(Auto *au, Stmt *loop) {
  VarList counters = unread_scalars(au->arena, auto_func(au), loop, true);
  if (!counters.count)
    return;
  auto_try(au, "nothing reads %s any more", counters.at[0]->name);
  ft_prune(au->s, auto_selector(au, loop->tag->id));
  auto_keep(au);
}

static void unblock(Auto *au, Stmt *loop) {
  int64_t size = block_size(au->arena, loop);
  if (!size)
    return;
  auto_try(au, "%s runs over blocks of %d, which are planned afresh", loop->var->name, (int)size);
  ft_unblock(au->s, auto_selector(au, loop->tag->id));
  auto_keep(au);
}

static void reroll(Auto *au, Stmt *loop) {
  int copies = is_innermost(loop) ? unrolled_copies(au->arena, auto_func(au), loop, au->fp) : 1;
  if (copies == 1)
    return;
  auto_try(au, "%s was unrolled %d times by hand", loop->var->name, copies);
  ft_reroll(au->s, auto_selector(au, loop->tag->id));
  auto_keep(au);
}

static void renumber(Auto *au, Stmt *loop) {
  if (!is_innermost(loop) || loop->step == 1 || loop->step == -1)
    return;
  auto_try(au, "%s takes steps of %d", loop->var->name, (int)loop->step);
  ft_renumber(au->s, auto_selector(au, loop->tag->id));
  auto_keep(au);
}

// A division in an outer loop costs little, and that loop is the easier one to give to threads.
static void unflatten(Auto *au, Stmt *loop) {
  Expr *length = is_innermost(loop) ? counter_divisor(au->arena, auto_func(au), loop, true) : NULL;
  if (!length || estimate(auto_scenario(au), auto_path(au, loop->tag->id), length) < SHORTEST_ROW)
    return;
  auto_try(au, "%s counts rows and columns at once", loop->var->name);
  ft_unflatten(au->s, auto_selector(au, loop->tag->id));
  auto_keep(au);
}

static bool has_invariant_choice(Auto *au, Stmt *loop) {
  Func *f = auto_func(au);
  Expr *cond =
      loop->size <= LARGEST_UNSWITCHED_NEST ? invariant_condition(au->arena, f, loop, true) : NULL;
  EACH (inner, cond ? stmts_flatten(au->arena, STMTS(loop)) : (StmtList){0}) {
    Expr *own = inner->kind == FT_STMT_FOR && is_innermost(inner)
                    ? invariant_condition(au->arena, f, inner, true)
                    : NULL;
    if (own && expr_equal(own, cond))
      return true;
  }
  return false;
}

static void unswitch_nests(Auto *au, StmtList list, int conditions) {
  EACH (found, conditions ? outermost_loops(au->arena, list) : (StmtList){0}) {
    Stmt *loop = auto_find(au, found->tag->id);
    if (loop->tag->hidden || stmts_have_marks(STMTS(loop)) || !has_invariant_choice(au, loop)) {
      unswitch_nests(au, loop->body, conditions);
      continue;
    }
    auto_try(au, "every trip of %s takes the same branch", loop->var->name);
    ft_stmt_pair copies = ft_unswitch(au->s, auto_selector(au, loop->tag->id));
    if (auto_keep(au))
      unswitch_nests(au,
                     STMTS(auto_find(au, selector_id(copies.first)),
                           auto_find(au, selector_id(copies.second))),
                     conditions - 1);
  }
}

static void in_each_loop(Auto *au, void (*rule)(Auto *au, Stmt *loop)) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_find(au, id);
    if (loop && !auto_is_settled(au, id) && !stmts_have_marks(STMTS(loop)))
      rule(au, loop);
  }
}

void rule_normalize(Auto *au) {
  in_each_loop(au, prune);
  unswitch_nests(au, auto_func(au)->root->body, MOST_UNSWITCHED_CONDITIONS);
  in_each_loop(au, reroll);
  in_each_loop(au, unblock);
  in_each_loop(au, renumber);
  in_each_loop(au, unflatten);
  rule_channels(au);
}

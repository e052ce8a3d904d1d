// A core that runs out of order seldom gains from software pipelining, and the model cannot tell
// when. So a busy scalar loop is pipelined only if a tuner chooses to, which may then move up to
// three of its operations.
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/cost.h"

#include <ft/pipeline.h>

enum { MOVABLE_OPERATIONS = 12, MOST_MOVES = 3 };
static const double least_share = 0.2; // of the kernel's time

// Each move opens the way to another. Returns how many pairs it has put in `moves`.
static int choose_moves(Auto *au, int id, int moves[2 * MOST_MOVES]) {
  static const int shifts[] = {2, -2, 6, -6};
  Arena *a = au->arena;
  for (int k = 0; k < MOST_MOVES; k++) {
    int moved = auto_choose(au, format(a, "move %d in #%d", k, id), 1 + MOVABLE_OPERATIONS);
    if (!moved)
      return k;
    *moves++ = moved - 1;
    *moves++ = shifts[auto_choose(au, format(a, "shift %d in #%d", k, id), COUNT_OF(shifts))];
  }
  return MOST_MOVES;
}

void rule_pipeline(Auto *au) {
  EACH (id, auto_is_tuned(au) ? auto_loop_ids(au) : (IntList){0}) {
    Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
    if (!loop || loop_is_marked(loop) || stmts_contain_kind(loop->body, FT_STMT_FOR))
      continue;
    const Scenario *sc = auto_scenario(au);
    if (cost_of(sc, loop)->serial < least_share * cost_of(sc, sc->func->root)->serial)
      continue;
    int more_stages = auto_choose(au, format(au->arena, "pipeline of #%d", id), 3);
    if (!more_stages)
      continue;
    int moves[2 * MOST_MOVES], count = choose_moves(au, id, moves);
    auto_try(au, "the trips of %s overlap", loop->var->name);
    ft_pipeline_with(au->s, auto_selector(au, id),
                     &(ft_pipeline_options){1 + more_stages, .moves = moves, .move_count = count});
    auto_keep(au);
  }
}

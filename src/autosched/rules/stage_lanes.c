// Stages that slide have their rows in cache, and gain nothing from tiles or another order. Each
// gets vectors along its row. All are planned from one view of the program, since pricing the
// whole again after each would take time that grows with the square of their number.
#include "ast/walk.h"
#include "autosched/rules/stages.h"
#include "autosched/tile/tile.h"
#include "cost/cost.h"

enum { SHORTEST_ROW = 32, LONGEST_WINDOW = 16 };

typedef struct {
  Stmt *row;
  const Nest *nest; // null if the lanes go around the loops inside
  Plan plan;
} StagePlan;
typedef LIST(StagePlan) StagePlans;

bool holds_windows(const Auto *au, Stmt *row) {
  bool is_dense = false;
  EACH (s, stmts_flatten(au->arena, row->body)) {
    if (stmt_is_loop(s) &&
        (s->kind != FT_STMT_FOR || loop_max_trips(au->arena, NULL, s) > LONGEST_WINDOW))
      return false;
    is_dense |= stmt_is_write(s) && s->index.count && expr_uses(LAST(s->index), row->var);
  }
  return is_dense && row->body.count > 1 && stmts_contain_kind(row->body, FT_STMT_FOR) &&
         loop_kind(auto_scenario(au), row, (StmtList){0}) == LOOP_FREE;
}

static void plan_row(const Auto *au, Stmt *row, StagePlans *plans) {
  const Scenario *sc = auto_scenario(au);
  if (holds_windows(au, row)) {
    PUSH(au->arena, *plans, (StagePlan){row});
    return;
  }
  // The row may come in pieces, as after `unflatten`.
  if (row->body.count == 1 && row->body.at[0]->kind == FT_STMT_FOR &&
      loop_typical_trips(sc, row->body.at[0]) >= target_lanes(au->target, FT_F32))
    row = row->body.at[0];
  Nest *nest = stmts_contain_kind(row->body, FT_STMT_FOR) ? NULL : nest_of(sc, row);
  if (!nest)
    return;
  nest_classify(sc, nest);
  PlanList found = plan_search(au, nest, nest->count - 1);
  if (found.count && found.at[0].vector >= 0)
    PUSH(au->arena, *plans, (StagePlan){row, nest, found.at[0]});
}

static void plan_rows(const Auto *au, StmtList list, StagePlans *plans) {
  EACH (loop, outermost_loops(au->arena, list)) {
    if (loop_typical_trips(auto_scenario(au), loop) < SHORTEST_ROW)
      plan_rows(au, loop->body, plans);
    else if (!loop->tag->hidden && !stmts_have_marks(STMTS(loop)))
      plan_row(au, loop, plans);
  }
}

void vectorize_sliding_stages(Auto *au) {
  StagePlans plans = {0};
  EACH (loop, sliding_loops(au))
    plan_rows(au, loop->body, &plans);
  if (!plans.count || auto_choose(au, "tiles in sliding stages", 2))
    return;
  EACH (stage, plans) {
    if (stage.nest) {
      plan_apply(au, stage.nest, &stage.plan, &(IntList){0});
      continue;
    }
    auto_try(au, "lanes along %s, around the windows inside", stage.row->var->name);
    ft_vectorize(au->s, auto_selector(au, stage.row->tag->id));
    auto_keep(au);
  }
}

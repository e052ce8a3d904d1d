#include "schedule/device/steps.h"

#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/device/plan.h"
#include "schedule/marks.h"

enum { USUAL_STAGES = 3 };

static LaunchPlan *plan_for(Step *step, Stmt *root) {
  Tags *tags = MAKE(step->scratch, Tags, step->scratch, step->tags.next_id);
  return plan_launch(tags, step->func, root, step->target->card, step->fp, (EntryFindings){0});
}

static void check_list(Step *step, Func *before, StmtList list) {
  EACH (s, list) {
    if (!s->marks.parallel) {
      check_list(step, before, s->body);
      check_list(step, before, s->orelse);
    } else if (stmt_find(before->root, s->tag->id) != s) {
      plan_for(step, s);
    }
  }
}

void check_launches(Step *step, Func *before) {
  if (step->target->card)
    check_list(step, before, step->func->root->body);
}

// The statement of the path at `i`, with `inside` in place of all that it holds.
static StmtList around(Arena *a, StmtList path, int i, StmtList inside) {
  struct ft_stmt s = *path.at[i];
  if (CONTAINS(s.orelse, path.at[i + 1]))
    s.cond = expr_not(a, s.cond);
  s.body = inside;
  s.orelse = (StmtList){0};
  return stmt_list(a, stmt_new(a, s));
}

Func *as_whole_block(Step *step, Stmt *s, Var *var, Stmt **nest) {
  Arena *a = step->arena;
  StmtList path = step_path(step, s), inside = {0};
  int first = 0;
  while (first + 1 < path.count && !is_thread_loop(path.at[first]))
    first++;
  Map varying = varying_at(a, path);
  if (!varying.count || map_get(&varying, var))
    return NULL;
  Stmt *control = divergent_control(a, path);
  if (control)
    refuse_divergence(a, control);
  for (int i = first; i + 1 < path.count; i++)
    EACH (sibling, stmt_siblings(path.at[i], path.at[i + 1]))
      if (sibling->kind == FT_STMT_VAR_DEF && stmts_use(STMTS(s), sibling->var))
        PUSH(a, inside, sibling);
  PUSH(a, inside, s);
  for (int is_guard = 1; is_guard >= 0; is_guard--) {
    for (int i = path.count - 2; i >= first; i--) {
      Stmt *at = path.at[i];
      if (is_guard == (is_thread_loop(at) || (at->cond && expr_uses_any(at->cond, &varying))))
        inside = around(a, path, i, inside);
    }
    *nest = is_guard ? inside.at[0] : *nest;
  }
  Stmt *root = stmt_replace(a, step->func->root, path.at[first]->tag->id, inside);
  return func_with_root(a, step->func, root, step->tags.next_id);
}

bool stage_copies(Step *step, Stmt *loop, int stages) {
  bool has_copy = false;
  EACH (s, loop->body)
    has_copy |= s->kind == FT_STMT_VAR_DEF && s->memory == FT_MEM_SHARED;
  if (!has_copy)
    return false;
  LoopMarks marks = loop->marks;
  marks.stages = !stages ? USUAL_STAGES : stages > 1 ? stages : 0;
  step_result(step, NULL);
  step_result(step, step_mark(step, loop, marks));
  step_result(step, NULL);
  step->keeps_order = true;
  Stmt *root = NULL;
  EACH (s, step_path(step, loop))
    root = !root && s->marks.parallel ? s : root;
  const LaunchPlan *plan = root && marks.stages ? plan_for(step, root) : NULL;
  if (!plan || !plan->axes) // the threads may yet be bound
    return true;
  EACH (part, parts_flatten(step->scratch, plan->parts))
    if (part->is_staged && part->parent->stmt->tag->id == loop->tag->id)
      return true;
  refuse(
      step, FT_UNSUPPORTED, loop,
      "no copy in shared memory can be filled ahead of its trip\nnote: the whole block must fill "
      "it at once, from cells that the loop does not change");
}

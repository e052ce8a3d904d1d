// A barrier, a shuffle or a copy by the whole block must be reached by all threads together.
//
// A thread that has no trip of a thread loop still goes through its body, and only skips the runs.
// A branch on the threads' iterators is passed in the same way. Any other loop or branch around
// must be the same for all threads.
#include "schedule/device/plan.h"

#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/print.h"

Map varying_at(Arena *a, StmtList path) {
  Map varying = {0};
  EACH (s, SLICE(path, 0, path.count - 1)) {
    if (!is_thread_loop(s))
      continue;
    map_put(a, &varying, s->var, s);
    EACH (inner, stmts_flatten(a, s->body))
      if (stmt_is_write(inner) || inner->kind == FT_STMT_VAR_DEF)
        map_put(a, &varying, inner->var, inner);
  }
  return varying;
}

static bool header_varies(Stmt *s, const Map *varying) {
  EACH (e, EXPRS(s->cond, s->begin, s->end))
    if (e && expr_uses_any(e, varying))
      return true;
  return false;
}

Stmt *divergent_control(Arena *a, StmtList path) {
  Map varying = varying_at(a, path);
  bool in_threads = false;
  EACH (s, SLICE(path, 0, path.count - 1)) {
    bool is_guard = is_thread_loop(s) || (s->kind == FT_STMT_IF && expr_is_speculable(s->cond));
    if (in_threads && !is_guard && (header_varies(s, &varying) || s->kind == FT_STMT_WHILE))
      return s;
    in_threads |= is_thread_loop(s);
  }
  return NULL;
}

void refuse_divergence(Arena *a, Stmt *control) {
  fail_at(arena_context(a), FT_UNSUPPORTED, control->tag->place,
          "the threads of a block would wait at a barrier under divergent control: `%s` is not the "
          "same for all of them",
          print_stmt_head(a, control));
}

// The first guard on the path that the first thread may fail though another passes them all.
static Stmt *guard_against_first(const LaunchPlan *plan, Stmt *s) {
  Arena *a = plan->tags->arena;
  StmtList path = stmt_path(a, plan->func->root, s->tag->id);
  Facts *known = facts_at(a, path);
  Map varying = varying_at(a, path);
  VarList iterators = {0};
  ExprList firsts = {0};
  for (int i = 0; i + 1 < path.count; i++) {
    Stmt *around = path.at[i];
    Expr *holds = is_thread_loop(around)
                      ? expr_compare(a, FT_OP_GT, loop_trips(a, around), expr_int(a, 0))
                  : CONTAINS(around->orelse, path.at[i + 1]) ? expr_not(a, around->cond)
                                                             : around->cond;
    if (iterators.count && is_thread_loop(around) && !expr_is_speculable(holds))
      return around;
    if (holds && expr_uses_any(holds, &varying) &&
        !facts_prove(a, known, expr_substitute_all(a, holds, iterators, firsts)))
      return around;
    if (is_thread_loop(around)) {
      PUSH(a, firsts, expr_substitute_all(a, around->begin, iterators, firsts));
      PUSH(a, iterators, around->var);
    }
  }
  return NULL;
}

// What is read for the whole block may not exist if no thread has a trip.
static bool reads_for_all(const Part *part) {
  Stmt *s = part->stmt;
  if (part->kind != PART_CONTROL)
    return part->fills_common;
  EACH (inner, part->body)
    if (inner->is_staged)
      return true;
  EACH (e, EXPRS(s->cond, s->begin, s->end))
    if (e && !expr_is_speculable(e))
      return true;
  return false;
}

static bool require_in(LaunchPlan *plan, PartList list) {
  Arena *a = plan->tags->arena;
  bool any = false;
  EACH (part, list) {
    part->is_joint = require_in(plan, part->body);
    part->is_joint |= require_in(plan, part->orelse);
    part->is_joint |= part->kind == PART_COMBINE || part->fills_common;
    any |= part->is_joint || part->waits;
    if (!part->bound || !(part->is_joint || part->waits))
      continue;
    Stmt *s = part->run.count ? part->run.at[0] : part->parent->stmt;
    Stmt *control =
        part->run.count ? divergent_control(a, stmt_path(a, plan->root, s->tag->id)) : s;
    part->follows_first = !control && part->is_joint && reads_for_all(part);
    if (part->follows_first)
      control = guard_against_first(plan, s);
    if (control)
      refuse_divergence(a, control);
  }
  return any;
}

void require_uniform(LaunchPlan *plan) {
  require_in(plan, plan->parts);
}

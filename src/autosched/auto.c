#include "autosched/auto.h"
#include "ast/structure.h"
#include "ast/walk.h"
#include "cost/cost.h"
#include "program/print.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void auto_begin(Auto *au) {
  ft_schedule_begin(au->s);
  au->open++;
}

void auto_try(Auto *au, const char *why, ...) {
  char reason[512];
  va_list args;
  va_start(args, why);
  vsnprintf(reason, sizeof reason, why, args);
  va_end(args);
  scenario_spend(&au->view->scenario,
                 (int64_t)EFFORT_OF_STATEMENT * schedule_func(au->s)->root->size);
  auto_begin(au);
  ft_schedule_comment(au->s, reason);
}

void auto_undo(Auto *au) {
  ft_status status = ft_schedule_status(au->s);
  if (status == FT_NO_MEMORY)
    fail(au->ctx, status, "out of memory");
  if (status && schedule_options(au->s)->verbose >= 2)
    print_verbose(au->ctx, format(au->arena, "// passed over: %s\n", ft_schedule_message(au->s)));
  au->open--;
  au->view->written = NULL;
  ft_schedule_clear(au->s);
  ft_schedule_abort(au->s);
}

bool auto_keep(Auto *au) {
  if (ft_schedule_status(au->s)) {
    auto_undo(au);
    return false;
  }
  au->open--;
  ft_schedule_commit(au->s);
  return true;
}

// Outermost loops that a change has left alone are the same nodes, and need no price.
static double cycles_not_in(const Scenario *sc, const Scenario *other) {
  double cycles = 0;
  EACH (loop, outermost_loops(sc->arena, sc->func->root->body)) {
    StmtList twin = scenario_path(other, loop->tag->id);
    cycles += twin.count && LAST(twin) == loop ? 0 : cost_of(sc, loop)->serial;
  }
  return cycles;
}

double auto_added_cycles(const Auto *au, const Scenario *before) {
  return cycles_not_in(auto_scenario(au), before) - cycles_not_in(before, auto_scenario(au));
}

Func *auto_func(const Auto *au) {
  Func *f = schedule_func(au->s);
  scenario_spend(&au->view->scenario,
                 au->view->written == f ? 1 : (int64_t)EFFORT_OF_STATEMENT * f->root->size);
  if (au->view->written != f) {
    Stmt *root = structure_extrema(au->arena, f->root);
    au->view->written = f;
    scenario_set_func(&au->view->scenario,
                      root == f->root ? f : func_with_root(au->arena, f, root, f->next_id));
  }
  return au->view->scenario.func;
}

const Scenario *auto_scenario(const Auto *au) {
  auto_func(au);
  return &au->view->scenario;
}

Stmt *auto_find(const Auto *au, int id) {
  StmtList path = auto_path(au, id);
  return path.count ? LAST(path) : NULL;
}

StmtList auto_path(const Auto *au, int id) {
  return scenario_path(auto_scenario(au), id);
}

const char *auto_selector(const Auto *au, int id) {
  return format(au->arena, "#%d", id);
}

int selector_id(const char *selector) {
  return selector ? (int)strtol(selector + 1, NULL, 10) : -1;
}

void auto_order_loops(Auto *au, StmtList path, StringList wanted) {
  StringList present = {0};
  EACH (s, path)
    EACH (loop, wanted)
      if (selector_id(loop) == s->tag->id)
        PUSH(au->arena, present, loop);
  int first = 0, end = present.count;
  while (first < end && present.at[first] == wanted.at[first])
    first++;
  while (first < end && present.at[end - 1] == wanted.at[end - 1])
    end--;
  if (first < end)
    ft_reorder(au->s, wanted.at + first, end - first);
}

StmtList auto_nests(const Auto *au) {
  StmtList nests = {0};
  EACH (loop, outermost_loops(au->arena, auto_func(au)->root->body))
    if (!CONTAINS(au->view->foreign, loop->tag->id))
      PUSH(au->arena, nests, loop);
  return nests;
}

IntList auto_loop_ids(const Auto *au) {
  IntList ids = {0};
  EACH (s, stmts_flatten(au->arena, auto_nests(au)))
    if (s->kind == FT_STMT_FOR && !s->tag->hidden)
      PUSH(au->arena, ids, s->tag->id);
  return ids;
}

bool stmts_have_marks(StmtList list) {
  EACH (s, list)
    if (loop_is_marked(s) || s->kind == FT_STMT_MATMUL || stmts_have_marks(s->body) ||
        stmts_have_marks(s->orelse))
      return true;
  return false;
}

bool auto_is_settled(const Auto *au, int id) {
  StmtList path = auto_path(au, id);
  EACH (s, path)
    if (s->marks.vector_width || s->kind == FT_STMT_MATMUL)
      return true;
  return !path.count;
}

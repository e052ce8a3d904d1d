#include "autosched/auto.h"
#include "analysis/dependence.h"
#include "analysis/proof.h"
#include "ast/structure.h"
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/choice.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void auto_try(Auto *au, const char *why, ...) {
  char reason[512];
  va_list args;
  va_start(args, why);
  vsnprintf(reason, sizeof reason, why, args);
  va_end(args);
  ft_schedule_begin(au->s);
  au->open++;
  ft_schedule_comment(au->s, reason);
}

void auto_undo(Auto *au) {
  ft_status status = ft_schedule_status(au->s);
  if (status == FT_NO_MEMORY)
    fail(au->ctx, status, "out of memory");
  if (status && schedule_options(au->s)->verbose >= 2)
    print_verbose(au->ctx, format(au->arena, "// passed over: %s\n", ft_schedule_message(au->s)));
  au->open--;
  *au->view = (View){0};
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

int auto_choose(Auto *au, const char *name, int count) {
  return count > 1 ? schedule_choose(au->s, name, count) : 0;
}

Func *auto_func(const Auto *au) {
  Func *f = schedule_func(au->s);
  if (au->view->written != f) {
    Stmt *root = structure_extrema(au->arena, f->root);
    *au->view = (View){f, root == f->root ? f : func_with_root(au->arena, f, root, f->next_id)};
  }
  return au->view->structured;
}

Stmt *auto_find(const Auto *au, int id) {
  return stmt_find(auto_func(au)->root, id);
}

StmtList auto_path(const Auto *au, int id) {
  return stmt_path(au->arena, auto_func(au)->root, id);
}

const char *auto_selector(const Auto *au, int id) {
  return format(au->arena, "#%d", id);
}

int selector_id(const char *selector) {
  return selector ? (int)strtol(selector + 1, NULL, 10) : -1;
}

const char *auto_name(const Auto *au, Stmt *s) {
  return s->kind == FT_STMT_FOR ? s->var->name : print_tag(au->arena, s->tag);
}

StmtList outermost_loops(Arena *a, StmtList list) {
  StmtList loops = {0};
  EACH (s, list) {
    if (s->kind == FT_STMT_FOR) {
      PUSH(a, loops, s);
    } else if (s->kind != FT_STMT_MATMUL) {
      APPEND(a, loops, outermost_loops(a, s->body));
      APPEND(a, loops, outermost_loops(a, s->orelse));
    }
  }
  return loops;
}

IntList auto_loop_ids(const Auto *au) {
  IntList ids = {0};
  EACH (s, stmts_flatten(au->arena, auto_func(au)->root->body))
    if (s->kind == FT_STMT_FOR && !s->tag->hidden)
      PUSH(au->arena, ids, s->tag->id);
  return ids;
}

bool loop_is_marked(Stmt *s) {
  return s->marks.parallel || s->marks.vector_width || s->marks.unroll;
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

// Under any flags a reduction is told from a recurrence, since other loops may move around it.
static DependenceQuery query_for(Arena *a, Func *f, Stmt *loop, StmtList part) {
  DependenceQuery query = carried_by(a, f, loop, 0);
  query.sources = query.sinks = part;
  EACH (var, vars_written(a, part.count ? part : loop->body))
    if (var->kind == VAR_LOCAL && !var->rank && !stmt_find_def(loop, var) &&
        reads_are_covered(a, f, loop->body, var))
      PUSH(a, query.ignored, var);
  return query;
}

LoopKind loop_kind(const Auto *au, Stmt *loop, StmtList part) {
  SCRATCH(a, au->ctx);
  DependenceQuery query = query_for(a, auto_func(au), loop, part);
  if (!dependence_may_exist(a, &query))
    return LOOP_FREE;
  query.ignore_reductions = true;
  return dependence_may_exist(a, &query) ? LOOP_SERIAL : LOOP_REDUCES;
}

bool loop_stays_free(const Auto *au, Stmt *loop, Stmt *outer, StmtList part) {
  SCRATCH(a, au->ctx);
  DependenceQuery query = query_for(a, auto_func(au), loop, part);
  query.within = outer;
  return !dependence_may_exist(a, &query);
}

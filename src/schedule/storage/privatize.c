// privatize(L, var): each trip of L gets its own copy of the box of `var` that it uses.
//
// Legal where each trip reads only what it has written itself. If the variable may be read later,
// the last trip copies its cells out, so every trip must write the same ones.
#include "schedule/storage/privatize.h"

#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/storage/cache.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

typedef struct {
  Tags *tags;
  Func *func;
  Stmt *loop;
  Var *var;
  Footprint cells, written; // by one trip; the second only if `is_live`
  bool is_live;
} Privatizer;

static bool is_same_in_every_trip(Arena *a, Stmt *loop, Var *var, const Footprint *part) {
  ExprList exprs = {0};
  PUSH(a, exprs, part->guard);
  PUSH(a, exprs, part->is_exact ? NULL : part->member);
  for (int d = 0; d < var->rank; d++)
    APPEND(a, exprs, EXPRS(part->spans[d].begin, part->spans[d].end));
  EACH (e, exprs)
    if (e && !is_invariant_in(a, STMTS(loop), e))
      return false;
  return true;
}

// Finds the footprints. Returns null, or why the variable cannot be made private.
static const char *examine(Privatizer *p) {
  Arena *a = p->tags->arena;
  StmtList body = p->loop->body;
  if (!reads_are_covered(a, p->func, body, p->var))
    return "a trip may read a value of it that the trip has not written";
  if (p->var->rank) {
    p->cells = footprint_of(a, p->func, body, p->var, ACCESS_ALL);
    if (p->cells.is_empty || !p->cells.is_bounded)
      return "its subscripts have no known bounds";
  }
  p->is_live = var_is_live_after(a, p->func, p->loop, p->var);
  if (!p->is_live)
    return NULL;
  p->written = footprint_of(a, p->func, body, p->var, ACCESS_WRITES);
  if (p->written.is_empty || !p->written.is_bounded || !footprint_is_known(&p->written) ||
      !is_same_in_every_trip(a, p->loop, p->var, &p->written))
    return "it may be read after the loop, and the last trip may not write all that the others do";
  return NULL;
}

static Expr *is_last_trip(Arena *a, Stmt *loop) {
  Expr *next = expr_offset(a, expr_symbol(a, loop->var), loop->step);
  return expr_compare(a, loop->step > 0 ? FT_OP_GE : FT_OP_LE, next, loop->end);
}

// The declaration that the copy can take over, as nothing else will use it; or null.
static Stmt *spare_declaration(const Privatizer *p) {
  if (p->is_live)
    return NULL;
  Stmt *without = stmt_replace(p->tags->arena, p->func->root, p->loop->tag->id, (StmtList){0});
  return stmts_use(without->body, p->var) ? NULL : stmt_find_def(without, p->var);
}

// Updates `func`, and returns the new declaration.
static Stmt *make_private(Privatizer *p, const char *name) {
  Arena *a = p->tags->arena;
  Stmt *root = p->func->root, *spare = spare_declaration(p);
  Window w = window_over(p->tags, p->func, p->loop->body, p->var, &p->cells);
  if (spare) {
    window_declare(&w, spare->tag, p->var->name);
    root = stmt_replace(a, root, spare->tag->id, (StmtList){0});
  } else {
    window_declare(&w, tag_derive(p->tags, "privatize", p->loop->tag, NULL), name);
  }
  StmtList body = window_redirect(&w, p->loop->body);
  if (p->is_live) {
    WindowCell cell = window_cell(&w);
    Stmt *flush = window_flush(&w, &p->written, &cell, NULL);
    body = stmts_finally(p->tags, body,
                         stmt_if(a, tag_hidden(p->tags, p->loop->tag), is_last_trip(a, p->loop),
                                 STMTS(flush), (StmtList){0}));
  }
  StmtList list = stmt_list(a, w.def);
  APPEND(a, list, body);
  root = stmt_replace(a, root, p->loop->tag->id, STMTS(stmt_with_body(a, p->loop, list)));
  p->func = func_with_root(a, p->func, root, p->tags->next_id);
  return w.def;
}

// Whether it is a scalar from outside the loop that the loop assigns, and names only directly.
static bool is_candidate(Arena *a, Stmt *loop, Var *var) {
  if (var->kind != VAR_LOCAL || var->rank || stmt_find_def(loop, var) ||
      address_taken(loop->body, var))
    return false;
  EACH (use, uses_of(a, loop->body, var))
    if (!use.load && use.stmt->kind == FT_STMT_STORE)
      return true;
  return false;
}

Func *privatize_scalars(Arena *a, Func *f, int loop_id) {
  Tags tags = {a, f->next_id};
  EACH (var, vars_written(a, stmt_find(f->root, loop_id)->body)) {
    Privatizer p = {&tags, f, stmt_find(f->root, loop_id), var};
    if (!is_candidate(a, p.loop, var) || examine(&p))
      continue;
    make_private(&p, format(a, "%s_p%d", var->name, tags.next_id));
    f = p.func;
  }
  return f;
}

static void run(Step *step) {
  Privatizer p = {&step->tags, step->func, step->args[0].stmt, step->args[1].var};
  require_used_from_outside(step, p.loop, p.var);
  if (!stmts_write(p.loop->body, p.var))
    refuse(step, FT_INVALID, p.loop, "`%s` does not write `%s`", step_name(step, p.loop),
           p.var->name);
  if (p.var->kind == VAR_BUFFER)
    require_testable(step, STMTS(p.loop));
  const char *problem = examine(&p);
  if (problem)
    refuse(step, FT_UNPROVED, p.loop, "`%s` cannot be private: %s", p.var->name, problem);
  Stmt *def = make_private(&p, step_fresh_name(step, format(step->arena, "%s_p", p.var->name)));
  step->func = p.func;
  step_result(step, def);
}

Primitive privatize_step = {
    .name = "privatize",
    .help = "Gives each iteration of a loop its own copy of a variable that it writes before it "
            "reads.",
    .params = {{"loop", ARG_LOOP}, {"var", ARG_VAR}},
    .results = {"copy"},
    .run = run,
};

const char *ft_privatize(ft_schedule *s, const char *loop, const char *var) {
  return APPLY(s, privatize, {loop}, {var}).at[0];
}

// Settles which marks will be carried out. Dropping one is always legal, as marks never change what
// a loop computes.
#include "analysis/dependence.h"
#include "ast/scopes.h"
#include "lower/passes/passes.h"
#include "schedule/lanes.h"
#include "schedule/storage/privatize.h"

// The pragma is the author's word on arrays that are passed in. Its clauses are lost, though, so
// locals must prove to be private or reductions.
static bool shares_a_local(Pass *p, Func *f, Stmt *loop) {
  EACH (var, vars_written(p->arena, loop->body)) {
    DependenceQuery query = carried_by(p->arena, f, loop, 0);
    query.only = var;
    query.ignore_reductions = true;
    if (var->kind == VAR_LOCAL && dependence_may_exist(p->arena, &query))
      return true;
  }
  return false;
}

Func *honor_pragmas(Pass *p, Func *f) {
  Arena *a = p->arena;
  EACH (s, stmts_flatten(a, f->root->body)) {
    if (s->kind != FT_STMT_FOR || !s->wants_threads)
      continue;
    Func *private = privatize_scalars(a, f, s->tag->id);
    Stmt *loop = stmt_find(private->root, s->tag->id);
    if (shares_a_local(p, private, loop))
      continue;
    loop = stmt_with_marks(a, loop, (LoopMarks){.parallel = FT_OPENMP});
    f = func_with_root(a, private, stmt_replace(a, private->root, s->tag->id, STMTS(loop)),
                       private->next_id);
  }
  return f;
}

// The marks of the loops around.
typedef struct {
  ScopeSet offered; // those that may be used at all
  ScopeSet scopes;
  bool in_vector;
} Surroundings;

static void settle(const Rewriter *r, Stmt *s, StmtList *out) {
  Surroundings around = *(Surroundings *)r->data;
  if (s->kind == FT_STMT_FOR) {
    LoopMarks marks = s->marks;
    if (!scope_is_in(marks.parallel, around.offered) || around.in_vector ||
        !scope_may_nest(marks.parallel, around.scopes))
      marks.parallel = 0;
    if (marks.vector_width &&
        (around.in_vector || marks.vector_width == 1 || lane_obstacle(r->arena, s).why))
      marks.vector_width = 0;
    if (marks.parallel != s->marks.parallel || marks.vector_width != s->marks.vector_width)
      s = stmt_with_marks(r->arena, s, marks);
    around.scopes |= marks.parallel ? SCOPE_BIT(marks.parallel) : NO_SCOPES;
    around.in_vector |= marks.vector_width != 0;
  }
  PUSH(r->arena, *out, rewrite_parts(&(Rewriter){r->arena, &around, .stmt = settle}, s));
}

// Of nested vector loops, and of parallel loops whose scopes do not nest, the outermost keeps its
// mark.
Func *settle_marks(Pass *p, Func *f) {
  ScopeSet offered = p->target->card     ? DEVICE_SCOPES
                     : p->options.serial ? NO_SCOPES
                                         : SCOPE_BIT(FT_OPENMP);
  Rewriter rewriter = {p->arena, &(Surroundings){offered}, .stmt = settle};
  return func_with_root(p->arena, f, rewrite_parts(&rewriter, f->root), f->next_id);
}

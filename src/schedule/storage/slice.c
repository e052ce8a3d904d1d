// A dimension can be narrowed where every piece of the producer stays within one subscript of it:
// a loop whose trips each use a subscript of their own and share nothing else, or a single write.
// Leaving out the pieces for other subscripts then changes no cell that is kept.
#include "schedule/storage/slice.h"

#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/variable.h"
#include "schedule/storage/window.h"

StmtList slice_for_variables(Arena *a, StmtList producers, VarList vars) {
  StmtList slice = stmts_drop_checks(a, producers);
  EACH (other, vars_written(a, producers))
    if (!CONTAINS(vars, other) && !stmts_declare(producers, other))
      slice = stmts_drop_writes(a, slice, other);
  return stmts_prune(a, slice);
}

typedef struct {
  Tags *tags;
  Facts *known; // where the slice is going
  VarList vars;
  int dim;
  Span span;
  bool failed;
} Narrower;

// The subscript that all the uses have, or null.
static Expr *common_subscript(UseList uses, int dim) {
  EACH (use, uses)
    if (!expr_equal(use.index.at[dim], uses.at[0].index.at[dim]))
      return NULL;
  return uses.at[0].index.at[dim];
}

// Whether the subscript is the loop's iterator plus `*rest`, and its trips share nothing else.
static bool runs_over(Arena *a, Stmt *loop, VarList vars, Expr *subscript, Expr **rest) {
  int64_t coefficient;
  if (loop->kind != FT_STMT_FOR || loop->step != 1 ||
      !expr_is_linear_in(a, subscript, loop->var, &coefficient, rest) || coefficient != 1)
    return false;
  EACH (written, vars_written(a, loop->body))
    if (!CONTAINS(vars, written) && !stmts_declare(loop->body, written))
      return false;
  return expr_is_speculable(*rest) && is_invariant_in(a, STMTS(loop), *rest);
}

static Stmt *narrow_loop(Arena *a, Facts *known, Stmt *loop, Expr *rest, Span span) {
  Expr *start = expr_sub(a, span.origin, rest); // the old iterator where the new one is 0
  struct ft_stmt narrowed = *loop;
  narrowed.var = var_iterator(a, loop->var->name);
  narrowed.begin = relative_to(a, NULL, span.begin, span.origin);
  Expr *old_begin = relative_to(a, NULL, loop->begin, start);
  if (!facts_prove(a, known, expr_compare(a, FT_OP_LE, old_begin, expr_int(a, 0))))
    narrowed.begin = expr_max(a, narrowed.begin, old_begin);
  narrowed.end = expr_min(a, relative_to(a, NULL, span.end, span.origin),
                          relative_to(a, NULL, loop->end, start));
  narrowed.body =
      stmts_substitute(a, loop->body, loop->var, expr_add(a, start, expr_symbol(a, narrowed.var)));
  return stmt_new(a, narrowed);
}

static Stmt *narrow_write(const Narrower *n, Stmt *write, Expr *subscript) {
  Arena *a = n->tags->arena;
  Expr *is_needed = expr_and(a, expr_compare(a, FT_OP_GE, subscript, n->span.begin),
                             expr_compare(a, FT_OP_LT, subscript, n->span.end));
  return stmt_if(a, tag_hidden(n->tags, write->tag), is_needed, STMTS(write), (StmtList){0});
}

static void narrow(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Narrower *n = r->data;
  UseList uses = {0};
  EACH (var, n->vars)
    APPEND(a, uses, uses_of(a, STMTS(s), var));
  Expr *subscript = uses.count ? common_subscript(uses, n->dim) : NULL, *rest;
  if (!uses.count) {
    PUSH(a, *out, s);
  } else if (subscript && runs_over(a, s, n->vars, subscript, &rest)) {
    PUSH(a, *out, narrow_loop(a, n->known, s, rest, n->span));
  } else if (subscript && stmt_is_write(s) && CONTAINS(n->vars, s->var)) {
    PUSH(a, *out, narrow_write(n, s, subscript));
  } else {
    EACH (use, uses)
      n->failed |= use.stmt == s;
    PUSH(a, *out, rewrite_parts(r, s));
  }
}

bool slice_to_span(Tags *tags, Facts *known, StmtList *slice, VarList vars, int dim, Span span) {
  Narrower narrower = {tags, known, vars, dim, span};
  StmtList narrowed = rewrite_stmts(&(Rewriter){tags->arena, &narrower, .stmt = narrow}, *slice);
  if (!narrower.failed)
    *slice = narrowed;
  return !narrower.failed;
}

#include "ast/partials.h"

#include "ast/rewrite.h"
#include "ast/walk.h"

typedef struct {
  Var *var;
  unsigned fp;
  Stmt *first;
  bool is_mixed;
} Reductions;

static bool note_reduction(void *data, Stmt *s) {
  Reductions *r = data;
  if (s->var != r->var)
    return !r->is_mixed;
  if (!r->first)
    r->first = s;
  r->is_mixed |= s->kind != FT_STMT_REDUCE_TO || !reduction_commutes(s, r->fp) ||
                 s->op != r->first->op || s->value->type != r->first->value->type;
  return !r->is_mixed;
}

static bool note_other_use(void *data, Expr *e) {
  Reductions *r = data;
  r->is_mixed |= expr_uses(e, r->var);
  return false;
}

Stmt *sole_reduction(StmtList list, Var *var, unsigned fp) {
  Reductions r = {var, fp};
  walk_stmts(&(Walker){note_reduction, note_other_use, .data = &r}, list);
  return r.is_mixed ? NULL : r.first;
}

Expr *reduction_neutral(Arena *a, Stmt *reduce) {
  return expr_const(a, reduce->value->type, op_neutral(reduce->op, reduce->value->type));
}

static Expr *is_not_neutral(Arena *a, Stmt *reduce, Expr *x) {
  if (reduce->op == FT_OP_FMIN || reduce->op == FT_OP_FMAX)
    return expr_not(a, expr_unary(a, FT_OP_ISNAN, x));
  Expr *differs = expr_binary(a, FT_OP_NE, x, reduction_neutral(a, reduce));
  if (reduce->op != FT_OP_ADD || !type_is_float(x->type))
    return differs;
  return expr_or(a, differs, expr_not(a, expr_unary(a, FT_OP_SIGNBIT, x)));
}

Stmt *reduction_flush(Tags *tags, Stmt *reduce, ExprList index, Expr *partial) {
  Arena *a = tags->arena;
  struct ft_stmt update = *reduce;
  update.tag = tag_hidden(tags, reduce->tag);
  update.index = index;
  update.value = partial;
  return stmt_if(a, tag_hidden(tags, reduce->tag), is_not_neutral(a, reduce, partial),
                 stmt_list(a, stmt_new(a, update)), (StmtList){0});
}

static void mark_atomic(const Rewriter *r, Stmt *s, StmtList *out) {
  if (s->kind == FT_STMT_REDUCE_TO && s->var == r->data)
    s = stmt_with_marks(r->arena, s, (LoopMarks){.reduce = REDUCE_ATOMIC});
  PUSH(r->arena, *out, rewrite_parts(r, s));
}

StmtList make_atomic(Arena *a, StmtList list, Var *var) {
  return rewrite_stmts(&(Rewriter){a, (void *)var, .stmt = mark_atomic}, list);
}

VarList vars_reduced(Arena *a, StmtList list) {
  VarList seen = {0}, reduced = {0};
  EACH (s, stmts_flatten(a, list)) {
    if ((s->kind != FT_STMT_VAR_DEF && s->kind != FT_STMT_REDUCE_TO) || CONTAINS(seen, s->var))
      continue;
    PUSH(a, seen, s->var);
    if (s->kind == FT_STMT_REDUCE_TO)
      PUSH(a, reduced, s->var);
  }
  return reduced;
}

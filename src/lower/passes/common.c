// What several passes share.
#include "lower/passes/passes.h"

StmtList rewrite_knowing(Pass *p, Facts *known, StmtList list, KnowingHook *hook) {
  StmtList out = {0};
  EACH (s, list) {
    hook(p, known, s, &out);
    known = facts_after(p->arena, known, s);
  }
  return out;
}

Stmt *rewrite_inside(Pass *p, Facts *known, Stmt *s, KnowingHook *hook) {
  if (!s->body.count && !s->orelse.count)
    return s;
  struct ft_stmt t = *s;
  t.body = rewrite_knowing(p, facts_inside(p->arena, known, s, false), s->body, hook);
  if (s->orelse.count)
    t.orelse = rewrite_knowing(p, facts_inside(p->arena, known, s, true), s->orelse, hook);
  return stmt_new(p->arena, t);
}

Stmt *stmt_block(Arena *a, Tag *tag, StmtList body) {
  return stmt_new(a, (struct ft_stmt){FT_STMT_BLOCK, tag, .body = body});
}

Stmt *stmt_counted(Arena *a, Tag *tag, Var *iterator, Expr *trips, LoopMarks marks, StmtList body) {
  return stmt_with_marks(a, stmt_for(a, tag, iterator, expr_int(a, 0), trips, body), marks);
}

int stmts_size(StmtList list) {
  int size = 0;
  EACH (s, list)
    size += s->size;
  return size;
}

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

Stmt *flush_partial(Pass *p, Stmt *reduce, ExprList index, Expr *partial) {
  Arena *a = p->arena;
  struct ft_stmt update = *reduce;
  update.tag = tag_hidden(&p->tags, reduce->tag);
  update.index = index;
  update.value = partial;
  return stmt_if(a, tag_hidden(&p->tags, reduce->tag), is_not_neutral(a, reduce, partial),
                 stmt_list(a, stmt_new(a, update)), (StmtList){0});
}

bool reduces_into_fixed_cell(Pass *p, Stmt *s, const Map *changing) {
  return s->kind == FT_STMT_REDUCE_TO && reduction_commutes(s, p->fp) &&
         !exprs_use_any(s->index, changing);
}

static void add_certain_loads(Arena *a, Expr *e, ExprList *loads) {
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  for (int i = 0; i < (is_lazy ? 1 : e->args.count); i++)
    add_certain_loads(a, e->args.at[i], loads);
  if (e->kind != EXPR_LOAD)
    return;
  EACH (load, *loads)
    if (expr_equal(load, e))
      return;
  PUSH(a, *loads, e);
}

ExprList certain_loads(Arena *a, StmtList list) {
  ExprList loads = {0};
  EACH (s, list) {
    if (stmt_is_write(s))
      add_certain_loads(a, s->value, &loads);
    else if (s->kind != FT_STMT_VAR_DEF)
      break;
  }
  return loads;
}

bool load_is_unchanged(Pass *p, Expr *load, Stmt *loop) {
  EACH (subscript, load->args)
    if (!expr_is_speculable(subscript))
      return false;
  EACH (var, vars_written(p->arena, loop->body))
    if (var == load->var || (CONTAINS(p->aliased, var) && CONTAINS(p->aliased, load->var)))
      return false;
  return !stmt_find_def(loop, load->var) && !stmts_have_effects(loop->body);
}

typedef struct {
  ExprList from, to;
} Replacements;

static Expr *replace_expr(const Rewriter *r, Expr *e) {
  const Replacements *replacements = r->data;
  for (int i = 0; i < replacements->from.count; i++)
    if (expr_equal(e, replacements->from.at[i]))
      return replacements->to.at[i];
  return e;
}

StmtList stmts_replace_exprs(Arena *a, StmtList list, ExprList from, ExprList to) {
  return rewrite_stmts(&(Rewriter){a, &(Replacements){from, to}, replace_expr}, list);
}

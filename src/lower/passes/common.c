// What several passes share.
#include "analysis/entry.h"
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

bool reduces_into_fixed_cell(Pass *p, Stmt *s, const Map *changing) {
  return s->kind == FT_STMT_REDUCE_TO && reduction_commutes(s, p->fp) &&
         !exprs_use_any(s->index, changing);
}

static void add_certain_loads(Arena *a, Expr *e, ExprList *loads) {
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  for (int i = 0; i < (is_lazy ? 1 : e->args.count); i++)
    add_certain_loads(a, e->args.at[i], loads);
  if (e->kind == EXPR_LOAD && !exprs_have(*loads, e))
    PUSH(a, *loads, e);
}

// Returns whether what follows the list is as certain to run.
static bool add_loads_of_list(Arena *a, StmtList list, ExprList *loads) {
  EACH (s, list) {
    if (stmt_is_write(s))
      add_certain_loads(a, s->value, loads);
    else if (s->kind == FT_STMT_BLOCK ? !add_loads_of_list(a, s->body, loads)
                                      : s->kind != FT_STMT_VAR_DEF)
      return false;
  }
  return true;
}

ExprList certain_loads(Arena *a, StmtList list) {
  ExprList loads = {0};
  add_loads_of_list(a, list, &loads);
  return loads;
}

// An outside call may reach any buffer, but it does not make two of them one.
bool may_share_cells(const Pass *p, Var *x, Var *y) {
  if (x == y || !CONTAINS(p->aliased, x) || !CONTAINS(p->aliased, y))
    return x == y;
  const Buffer *first = func_buffer(p->func, x), *second = func_buffer(p->func, y);
  return !first || !second || buffers_may_overlap(first, second);
}

bool load_is_unchanged(Pass *p, Expr *load, Stmt *loop) {
  EACH (subscript, load->args)
    if (!expr_is_speculable(subscript))
      return false;
  EACH (var, vars_written(p->arena, loop->body))
    if (may_share_cells(p, var, load->var))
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

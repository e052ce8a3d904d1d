// A derivative has no loops that are right for overlapping arguments, so its entry refuses them. It
// does so only where it is sure, since a doubt is no reason to refuse a call.
#include "ast/walk.h"
#include "lower/translate/entry.h"
#include "support/text.h"

#include <stdlib.h>

void plan_required_tests(Pass *p, Func *f, EntryTests *tests) {
  LIST(const Reach *) earlier = {0};
  for (int i = 0; i < f->buffers.count; i++) {
    const Buffer *buffer = &f->buffers.at[i];
    if (buffer->is_field || buffer_param(f, buffer) < 0 || !stmts_use(f->root->body, buffer->var))
      continue;
    BufferRange all = buffer_range(&p->tags, f, buffer, ACCESS_ALL, false);
    if (!all.is_known || !all.is_exact)
      continue;
    Reach *reach = MAKE(p->arena, Reach, buffer->var, all);
    if (stmts_write(f->root->body, buffer->var))
      reach->written = all;
    EACH (other, earlier)
      if (reach->written.is_known || other->written.is_known)
        PUSH(p->arena, tests->required, (Pair){other, reach});
    PUSH(p->arena, earlier, reach);
  }
}

typedef struct {
  Arena *arena;
  Var *var;
  bool may_skip;
} Gaps;

static void note_subscripts(Gaps *gaps, Var *var, ExprList index) {
  EACH (subscript, var == gaps->var ? index : (ExprList){0})
    EACH (term, linear_of(gaps->arena, subscript).terms)
      gaps->may_skip |= expr_uses_iterator(term.atom) &&
                        (term.atom->kind != EXPR_SYMBOL || llabs(term.coefficient) != 1);
}

static bool note_load(void *gaps, Expr *e) {
  if (e->kind == EXPR_LOAD)
    note_subscripts(gaps, e->var, e->args);
  return true;
}

static bool note_statement(void *data, Stmt *s) {
  Gaps *gaps = data;
  if (stmt_is_write(s))
    note_subscripts(gaps, s->var, s->index);
  gaps->may_skip |= s->kind == FT_STMT_FOR && llabs(s->step) != 1 && stmts_use(s->body, gaps->var);
  return true;
}

// Whether no other array can lie between its cells, as another block of one matrix may.
static Expr *has_no_gaps(Arena *a, Func *f, const Reach *reach) {
  const Buffer *buffer = func_buffer(f, reach->var);
  ExprList declared = f->params.at[buffer_param(f, buffer)].extents;
  if (declared.count && declared.at[0])
    return expr_bool(a, true);
  Gaps gaps = {a, reach->var, !expr_is(LAST(buffer->strides), 1)};
  walk_stmt(&(Walker){note_statement, note_load, .data = &gaps}, f->root);
  if (gaps.may_skip || buffer->strides.count == 1)
    return expr_bool(a, !gaps.may_skip);
  Expr *row = expr_max(a, buffer->strides.at[0], expr_int(a, 1));
  Expr *rest = expr_binary(a, FT_OP_FLOOR_MOD, expr_sub(a, reach->all.end, reach->all.begin), row);
  return expr_and(a, reach->all.accessed, expr_compare(a, FT_OP_EQ, rest, expr_int(a, 0)));
}

void translate_required_tests(Lowerer *t, Func *f, const EntryTests *tests) {
  Arena *a = t->arena;
  Map done = {0};
  EACH (pair, tests->required) {
    Var *x = pair.x->var, *y = pair.y->var;
    LowExpr *ranges_meet = low_not(a, pair_is_apart(t, f, pair, &done));
    Expr *are_solid = expr_and(a, has_no_gaps(a, f, pair.x), has_no_gaps(a, f, pair.y));
    LowExpr *are_one = low_binary(a, FT_OP_EQ, buffer_address(t, x), buffer_address(t, y));
    fail_if(t, low_and(a, ranges_meet, low_binary(a, FT_OP_OR, are_one, lower_expr(t, are_solid))),
            FT_ASSERTION,
            format(a, "`%s` overlaps `%s`, which a derivative forbids", y->name, x->name));
  }
}

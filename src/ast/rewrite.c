#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/map.h"

ExprList rewrite_exprs(const Rewriter *r, ExprList list) {
  ExprList result = SLICE(list, 0, list.count);
  for (int i = 0; i < list.count; i++) {
    Expr *e = rewrite_expr(r, list.at[i]);
    if (e == list.at[i])
      continue;
    if (result.at == list.at)
      result = LIST_COPY(r->arena, list);
    result.at[i] = e;
  }
  return result;
}

Expr *rewrite_expr(const Rewriter *r, Expr *e) {
  if (!e || !r->expr)
    return e;
  return r->expr(r, expr_with_args(r->arena, e, rewrite_exprs(r, e->args)));
}

StmtList rewrite_stmts(const Rewriter *r, StmtList list) {
  StmtList out = {0};
  EACH (s, list) {
    if (r->stmt)
      r->stmt(r, s, &out);
    else
      PUSH(r->arena, out, rewrite_parts(r, s));
  }
  return out;
}

static bool update(const Rewriter *r, Expr **field) {
  Expr *old = *field;
  *field = rewrite_expr(r, old);
  return *field != old;
}

// Returns whether anything changed.
static bool rewrite_fields(const Rewriter *r, struct ft_stmt *s) {
  if (!r->expr)
    return false;
  Expr **index = s->index.at;
  s->index = rewrite_exprs(r, s->index);
  bool changed = s->index.at != index;
  changed |= update(r, &s->value);
  changed |= update(r, &s->cond);
  changed |= update(r, &s->begin);
  changed |= update(r, &s->end);
  s->promises = LIST_COPY(r->arena, s->promises);
  for (int i = 0; i < s->promises.count; i++) {
    ExprList *iteration = &s->promises.at[i].iteration, old = *iteration;
    *iteration = rewrite_exprs(r, old);
    changed |= iteration->at != old.at;
  }
  return changed;
}

Stmt *rewrite_own_exprs(const Rewriter *r, Stmt *s) {
  struct ft_stmt fields = *s;
  return rewrite_fields(r, &fields) ? stmt_new(r->arena, fields) : s;
}

Stmt *rewrite_parts(const Rewriter *r, Stmt *s) {
  struct ft_stmt fields = *s;
  bool changed = rewrite_fields(r, &fields);
  fields.body = rewrite_stmts(r, s->body);
  fields.orelse = rewrite_stmts(r, s->orelse);
  changed |= !stmts_same(fields.body, s->body) || !stmts_same(fields.orelse, s->orelse);
  return changed ? stmt_new(r->arena, fields) : s;
}

typedef struct {
  VarList symbols;
  ExprList values;
} Substitution;

static Expr *substitute(const Rewriter *r, Expr *e) {
  const Substitution *s = r->data;
  int i = e->kind == EXPR_SYMBOL ? INDEX_OF(s->symbols, e->var) : -1;
  return i < 0 ? e : s->values.at[i];
}

Expr *expr_substitute_all(Arena *a, Expr *e, VarList symbols, ExprList values) {
  return rewrite_expr(&(Rewriter){a, &(Substitution){symbols, values}, substitute}, e);
}

StmtList stmts_substitute_all(Arena *a, StmtList list, VarList symbols, ExprList values) {
  return rewrite_stmts(&(Rewriter){a, &(Substitution){symbols, values}, substitute}, list);
}

Expr *expr_substitute(Arena *a, Expr *e, Var *symbol, Expr *value) {
  return expr_substitute_all(a, e, (VarList){&symbol, 1, 0}, EXPRS(value));
}

StmtList stmts_substitute(Arena *a, StmtList list, Var *symbol, Expr *value) {
  return stmts_substitute_all(a, list, (VarList){&symbol, 1, 0}, EXPRS(value));
}

typedef struct {
  Var *from, *to;
  IndexMap *map;
  void *data;
} Redirection;

static ExprList redirected_index(const Rewriter *r, ExprList index) {
  const Redirection *d = r->data;
  return d->map ? d->map(r->arena, index, d->data) : index;
}

static Expr *redirect_expr(const Rewriter *r, Expr *e) {
  const Redirection *d = r->data;
  if ((e->kind != EXPR_LOAD && e->kind != EXPR_ADDRESS) || e->var != d->from)
    return e;
  struct ft_expr fields = *e;
  fields.var = d->to;
  fields.args = redirected_index(r, e->args);
  return expr_new(r->arena, fields);
}

static void redirect_stmt(const Rewriter *r, Stmt *s, StmtList *out) {
  const Redirection *d = r->data;
  s = rewrite_parts(r, s);
  if (stmt_is_write(s) && s->var == d->from) {
    struct ft_stmt fields = *s;
    fields.var = d->to;
    fields.index = redirected_index(r, s->index);
    s = stmt_new(r->arena, fields);
  }
  PUSH(r->arena, *out, s);
}

ExprList no_subscripts(Arena *a, ExprList index, void *data) {
  (void)a, (void)index, (void)data;
  return (ExprList){0};
}

StmtList stmts_redirect(Arena *a, StmtList list, Var *from, Var *to, IndexMap *map, void *data) {
  return rewrite_stmts(
      &(Rewriter){a, &(Redirection){from, to, map, data}, redirect_expr, redirect_stmt}, list);
}

typedef struct {
  Tags *tags;
  const char *derivation;
  Map copies; // of the variables declared so far
} Cloning;

static Var *copy_of(const Cloning *c, Var *var) {
  Var *copy = var ? map_get(&c->copies, var) : NULL;
  return copy ? copy : var;
}

static Expr *clone_expr(const Rewriter *r, Expr *e) {
  if (e->kind != EXPR_SYMBOL && e->kind != EXPR_LOAD && e->kind != EXPR_ADDRESS)
    return e;
  struct ft_expr fields = *e;
  fields.var = copy_of(r->data, e->var);
  return fields.var == e->var ? e : expr_new(r->arena, fields);
}

static void clone_stmt(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Cloning *c = r->data;
  if (s->kind == FT_STMT_FOR || s->kind == FT_STMT_VAR_DEF)
    map_put(a, &c->copies, s->var, arena_copy(a, s->var, 1, sizeof *s->var));
  Tag *tag = c->derivation ? tag_derive(c->tags, c->derivation, s->tag, NULL)
                           : tag_hidden(c->tags, s->tag);
  struct ft_stmt fields = *rewrite_parts(r, s);
  fields.tag = tag;
  fields.var = copy_of(c, s->var);
  fields.promises = LIST_COPY(a, fields.promises);
  for (int i = 0; i < fields.promises.count; i++)
    fields.promises.at[i].var = copy_of(c, fields.promises.at[i].var);
  PUSH(a, *out, stmt_new(a, fields));
}

StmtList stmts_clone(Tags *tags, StmtList list, const char *derivation) {
  return rewrite_stmts(
      &(Rewriter){tags->arena, &(Cloning){tags, derivation}, clone_expr, clone_stmt}, list);
}

Stmt *stmt_replace_run(Arena *a, Stmt *root, int id, int count, StmtList replacement) {
  StmtList path = stmt_path(a, root, id);
  if (!path.count)
    fail(arena_context(a), FT_INTERNAL, "there is no statement #%d to replace", id);
  for (int depth = path.count - 1; depth > 0; depth--, count = 1) {
    struct ft_stmt parent = *path.at[depth - 1];
    StmtList *list = CONTAINS(parent.orelse, path.at[depth]) ? &parent.orelse : &parent.body;
    int at = INDEX_OF(*list, path.at[depth]);
    StmtList spliced = SLICE(*list, 0, at);
    APPEND(a, spliced, replacement);
    APPEND(a, spliced, SLICE(*list, at + count, list->count));
    *list = spliced;
    replacement = stmt_list(a, stmt_new(a, parent));
  }
  return replacement.at[0];
}

Stmt *stmt_replace(Arena *a, Stmt *root, int id, StmtList replacement) {
  return stmt_replace_run(a, root, id, 1, replacement);
}

static void promise_stmt(const Rewriter *r, Stmt *s, StmtList *out) {
  struct ft_stmt fields = *rewrite_parts(r, s);
  PUSH(r->arena, fields.promises, *(const Promise *)r->data);
  PUSH(r->arena, *out, stmt_new(r->arena, fields));
}

StmtList stmts_promise(Arena *a, StmtList list, Promise promise) {
  promise.iteration = LIST_COPY(a, promise.iteration);
  return rewrite_stmts(&(Rewriter){a, &promise, .stmt = promise_stmt}, list);
}

// Copies of parts of arrays.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "autodiff/diff.h"

SavedBox box_whole(Diff *d, ExprList extents) {
  SavedBox box = {.end = extents, .extents = extents};
  for (int k = 0; k < extents.count; k++)
    PUSH(d->arena, box.begin, expr_int(d->arena, 0));
  box.origin = box.begin;
  return box;
}

static bool box_from_spans(Diff *d, Footprint print, int rank, SavedBox *box) {
  Arena *a = d->arena;
  *box = (SavedBox){.guard = print.guard, .is_exact = print.is_exact};
  bool is_usable = print.is_bounded && expr_is_settled(d, print.guard);
  for (int k = 0; is_usable && k < rank; k++) {
    Span span = print.spans[k];
    EACH (e, EXPRS(span.begin, span.end, span.origin, span.extent))
      is_usable &= expr_is_settled(d, e);
    if (print.guard && !expr_is_speculable(span.extent))
      span.extent = expr_select(a, print.guard, span.extent, expr_int(a, 0));
    PUSH(a, box->begin, span.begin);
    PUSH(a, box->end, span.end);
    PUSH(a, box->origin, span.origin);
    PUSH(a, box->extents, span.extent);
  }
  return is_usable;
}

bool box_around(Diff *d, Func *f, StmtList region, Var *var, AccessKinds kinds, SavedBox *box) {
  Footprint print = footprint_of(d->arena, f, region, var, kinds);
  if (print.is_empty) {
    ExprList zeros = {0};
    for (int k = 0; k < var->rank; k++)
      PUSH(d->arena, zeros, expr_int(d->arena, 0));
    *box = box_whole(d, zeros);
    box->guard = expr_bool(d->arena, false);
    box->is_exact = true;
    return true;
  }
  if (print.is_readable && box_from_spans(d, print, var->rank, box))
    return true;
  const Buffer *buffer = func_buffer(f, var);
  if (buffer && buffer->unpromised) {
    Footprint all = footprint_of(d->arena, f, f->root->body, var, ACCESS_ALL);
    return all.is_readable && box_from_spans(d, all, var->rank, box);
  }
  ExprList extents = func_extents(f, var);
  if (CONTAINS(extents, NULL) || (buffer && !print.is_readable))
    return false;
  *box = box_whole(d, extents);
  box->guard = var->kind == VAR_BUFFER ? print.guard : NULL; // it may test for a null pointer
  return true;
}

ExprList home_index(Arena *a, const Home *home, ExprList index) {
  ExprList moved = SLICE(home->prefix, 0, home->prefix.count);
  for (int k = 0; k < index.count; k++) {
    Expr *e = index.at[k];
    bool shifts = home->origin.count && !expr_is(home->origin.at[k], 0);
    PUSH(a, moved, shifts ? simplify_expr(a, NULL, expr_sub(a, e, home->origin.at[k])) : e);
  }
  return moved;
}

static ExprList map_to_home(Arena *a, ExprList index, void *home) {
  return home_index(a, home, index);
}

StmtList move_to_home(Arena *a, StmtList list, Var *var, const Home *home) {
  return stmts_redirect(a, list, var, home->array, map_to_home, (void *)home);
}

ExprList box_iterators(Diff *d, const SavedBox *box) {
  ExprList iterators = {0};
  for (int k = 0; k < box->begin.count; k++)
    PUSH(d->arena, iterators, expr_symbol(d->arena, var_iterator(d->arena, "cell")));
  return iterators;
}

Stmt *box_loops(Diff *d, const char *derivation, Stmt *source, const SavedBox *box,
                ExprList iterators, StmtList body) {
  Arena *a = d->arena;
  for (int k = iterators.count - 1; k >= 0; k--)
    body = stmt_list(a, stmt_for(a, derive(d, derivation, source), iterators.at[k]->var,
                                 box->begin.at[k], box->end.at[k], body));
  if (box->guard)
    return stmt_if(a, tag_hidden(&d->tags, source->tag), box->guard, body, NO_STMTS);
  if (body.count == 1)
    return body.at[0];
  return stmt_new(a,
                  (struct ft_stmt){FT_STMT_BLOCK, tag_hidden(&d->tags, source->tag), .body = body});
}

Stmt *box_copy(Diff *d, const char *derivation, Stmt *source, const SavedBox *box, Home to,
               Home from) {
  Arena *a = d->arena;
  ExprList cell = box_iterators(d, box);
  Stmt *store = stmt_store(a, derive(d, derivation, source), to.array, home_index(a, &to, cell),
                           expr_load(a, from.array, home_index(a, &from, cell)));
  return box_loops(d, derivation, source, box, cell, STMTS(store));
}

Stmt *fill_with_zeros(Diff *d, Stmt *source, Var *var, ExprList extents) {
  Arena *a = d->arena;
  SavedBox box = box_whole(d, extents);
  ExprList cell = box_iterators(d, &box);
  Stmt *store = stmt_store(a, derive(d, "zero", source), var, cell, expr_number(a, var->type, 0));
  return box_loops(d, "zero", source, &box, cell, STMTS(store));
}

void allow_copy(Diff *d, Var *var, const SavedBox *box) {
  Stmt *def = declaration(d, var);
  if (!def || box->is_exact || note(d, var)->is_zeroed)
    return;
  note(d, var)->is_zeroed = true;
  insert_after(d, def, STMTS(fill_with_zeros(d, def, var, def->index)));
}

Home copy_box(Diff *d, Stmt *source, Var *var, const char *suffix, const SavedBox *box,
              StmtList *out) {
  Arena *a = d->arena;
  Home copy = {local_like(d, var, suffix, var->rank), .origin = box->origin};
  allow_copy(d, var, box);
  PUSH(a, *out, stmt_var_def(a, derive(d, "tape", source), copy.array, box->extents));
  PUSH(a, *out, box_copy(d, "tape", source, box, copy, (Home){var}));
  return copy;
}

#include "schedule/storage/window.h"

#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/variable.h"

Window window_over(Tags *tags, Func *f, StmtList region, Var *var, const Footprint *cells) {
  Arena *a = tags->arena;
  Window w = {tags, facts_at(a, stmt_path(a, f->root, region.at[0]->tag->id)), var};
  for (int d = 0; d < var->rank; d++) {
    Expr *extent = cells->spans[d].extent;
    // The local is declared whether or not the guard holds.
    if (cells->guard && !expr_is_int(extent, NULL))
      extent = expr_select(a, cells->guard, extent, expr_int(a, 0));
    PUSH(a, w.origin, cells->spans[d].origin);
    PUSH(a, w.extents, extent);
  }
  return w;
}

void window_declare(Window *w, Tag *tag, const char *name) {
  Arena *a = w->tags->arena;
  Var *local = var_new(a, VAR_LOCAL, name, w->var->type, w->extents.count);
  w->def = stmt_var_def(a, tag, local, w->extents);
}

ExprList window_index(Arena *a, ExprList index, void *window) {
  const Window *w = window;
  ExprList inside = {0};
  for (int d = 0; d < index.count; d++)
    PUSH(a, inside, expr_sub(a, index.at[d], w->origin.at[d]));
  return inside;
}

StmtList window_redirect(const Window *w, StmtList list) {
  return stmts_move_accesses(w->tags->arena, w->known, list, w->var, w->def->var,
                             w->var->rank ? window_index : NULL, (void *)w);
}

static bool has_extremum(Expr *e) {
  EACH (arg, e->args)
    if (has_extremum(arg))
      return true;
  return expr_is_extremum(e);
}

// The sum, with its other terms moved inside its one minimum or maximum, if it has just one.
static Expr *distribute_sum(Arena *a, Expr *sum) {
  EACH (term, linear_of(a, sum).terms) {
    if (term.coefficient != 1 || !expr_is_extremum(term.atom))
      continue;
    Expr *rest = linear_expr(a, linear_of(a, expr_sub(a, sum, term.atom)));
    if (has_extremum(rest))
      break;
    ExprList args = LIST_COPY(a, term.atom->args);
    for (int i = 0; i < args.count; i++)
      args.at[i] = distribute_sum(a, expr_add(a, args.at[i], rest));
    return expr_with_args(a, term.atom, args);
  }
  return sum;
}

Expr *relative_to(Arena *a, Facts *known, Expr *e, Expr *origin) {
  if (expr_equal(e, origin))
    return expr_int(a, 0);
  return simplify_expr(a, known, distribute_sum(a, expr_sub(a, e, origin)));
}

// Copy nests ------------------------------------------------------------------------------------

WindowCell window_cell(const Window *w) {
  Arena *a = w->tags->arena;
  WindowCell cell = {0};
  for (int d = 0; d < w->origin.count; d++) {
    Var *iterator = var_iterator(a, format(a, "d%d", d));
    Expr *at = expr_symbol(a, iterator);
    PUSH(a, cell.iterators, iterator);
    PUSH(a, cell.inside, at);
    PUSH(a, cell.outside, expr_add(a, w->origin.at[d], at));
  }
  return cell;
}

static Stmt *guarded(const Window *w, Expr *cond, Stmt *s) {
  if (!cond)
    return s;
  return stmt_if(w->tags->arena, tag_hidden(w->tags, w->def->tag), cond, STMTS(s), (StmtList){0});
}

Stmt *window_nest(const Window *w, const Footprint *part, const WindowCell *cell,
                  const char *derivation, Stmt *body) {
  Arena *a = w->tags->arena;
  if (part && !part->is_exact && part->member) {
    Expr *member = expr_substitute_all(a, part->member, part->cell, cell->outside);
    body = guarded(w, simplify_expr(a, w->known, member), body);
  }
  for (int d = cell->iterators.count - 1; d >= 0; d--) {
    Expr *begin = expr_int(a, 0), *end = w->extents.at[d];
    if (part) {
      begin = relative_to(a, w->known, part->spans[d].begin, w->origin.at[d]);
      end = relative_to(a, w->known, part->spans[d].end, w->origin.at[d]);
    }
    Tag *tag = tag_derive(w->tags, format(a, "%s.%d", derivation, d), w->def->tag, NULL);
    body = stmt_for(a, tag, cell->iterators.at[d], begin, end, STMTS(body));
  }
  return guarded(w, part ? part->guard : NULL, body);
}

Stmt *window_fill(const Window *w, const Footprint *part) {
  Arena *a = w->tags->arena;
  WindowCell cell = window_cell(w);
  Stmt *copy = stmt_store(a, tag_derive(w->tags, "cache.fill", w->def->tag, NULL), w->def->var,
                          cell.inside, expr_load(a, w->var, cell.outside));
  return window_nest(w, part, &cell, "cache.fill", copy);
}

Stmt *window_flush(const Window *w, const Footprint *part, const WindowCell *cell, Expr *cond) {
  Arena *a = w->tags->arena;
  Stmt *copy = stmt_store(a, tag_derive(w->tags, "cache.flush", w->def->tag, NULL), w->var,
                          cell->outside, expr_load(a, w->def->var, cell->inside));
  return window_nest(w, part, cell, "cache.flush", guarded(w, cond, copy));
}

bool footprint_is_known(const Footprint *part) {
  return part->is_exact || part->member;
}

Stmt *copy_with_promises(Arena *a, Stmt *copy, Stmt *s, Var *var) {
  EACH (promise, s->promises)
    if (promise.var == var)
      copy = stmts_promise(a, STMTS(copy), promise).at[0];
  return copy;
}

// Ways out --------------------------------------------------------------------------------------

typedef struct {
  Tags *tags;
  Stmt *epilogue;
  StmtList around; // the statements of the region that enclose the current one
} Finally;

static bool jump_leaves(Stmt *jump, StmtList around) {
  EACH (s, around) {
    bool is_target = jump->kind == FT_STMT_RETURN
                         ? jump->exits && s->kind == FT_STMT_BLOCK && s->exits == jump->exits
                         : stmt_is_loop(s);
    if (is_target)
      return false;
  }
  return true;
}

static void precede_jump(const Rewriter *r, Stmt *s, StmtList *out) {
  Finally *finally = r->data;
  if (stmt_is_jump(s) && jump_leaves(s, finally->around))
    APPEND(r->arena, *out, stmts_clone(finally->tags, STMTS(finally->epilogue), NULL));
  PUSH(r->arena, finally->around, s);
  PUSH(r->arena, *out, rewrite_parts(r, s));
  finally->around.count--;
}

StmtList stmts_finally(Tags *tags, StmtList region, Stmt *epilogue) {
  Arena *a = tags->arena;
  // Before a closing jump the epilogue itself will do, and keeps its labels.
  int end = region.count - stmt_is_jump(LAST(region));
  StmtList list = SLICE(region, 0, end);
  if (stmts_jump_out(list))
    list = rewrite_stmts(&(Rewriter){a, &(Finally){tags, epilogue}, .stmt = precede_jump}, list);
  PUSH(a, list, epilogue);
  APPEND(a, list, SLICE(region, end, region.count));
  return list;
}

// Keeps the loops that copy a cache in step with its layout. They are known by their labels,
// `$cache.fill.D{V}` and `$cache.flush.D{V}`; one that another step has replaced is left alone.
#include "ast/walk.h"
#include "schedule/storage/copy_marks.h"
#include "schedule/storage/layout.h"
#include "schedule/storage/window.h"

#include <string.h>

typedef struct {
  Tags *tags;
  Stmt *def;
  const int *renumbered;
  int dim;
  int64_t factor;
} Follower;

static Tag *tag_for_dimension(Arena *a, Tag *tag, int dim) {
  struct Tag *renamed = arena_copy(a, tag, 1, sizeof *tag);
  int stem = (int)(strrchr(tag->derivation, '.') - tag->derivation);
  renamed->derivation = dim < 0 ? format(a, "%.*s.outer", stem, tag->derivation)
                                : format(a, "%.*s.%d", stem, tag->derivation, dim);
  return renamed;
}

static void follow(Step *step, Follower follower,
                   void (*hook)(const Rewriter *r, Stmt *s, StmtList *out)) {
  if (!follower.def || !follower.def->tag->derivation)
    return;
  Arena *a = step->arena;
  Stmt *root = rewrite_parts(&(Rewriter){a, &follower, .stmt = hook}, step->func->root);
  step->func = func_with_root(a, step->func, root, step->tags.next_id);
}

static void renumber(const Rewriter *r, Stmt *s, StmtList *out) {
  const Follower *f = r->data;
  s = rewrite_parts(r, s);
  int dim = copied_dimension(s, f->def);
  if (dim >= 0)
    s = stmt_with_tag(r->arena, s, tag_for_dimension(r->arena, s->tag, f->renumbered[dim]));
  PUSH(r->arena, *out, s);
}

void copy_loops_renumber(Step *step, const Layout *layout, const int *renumbered) {
  follow(step, (Follower){&step->tags, layout->def, renumbered}, renumber);
}

// The pieces start at multiples of the factor, so that the new subscripts are their iterators. They
// visit the same values in the same order.
static void split(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  const Follower *f = r->data;
  if (copied_dimension(s, f->def) != f->dim || s->step != 1) {
    PUSH(a, *out, rewrite_parts(r, s));
    return;
  }
  struct ft_stmt outer = *s, inner = *s;
  outer.var = var_iterator(a, format(a, "%so", s->var->name));
  inner.var = var_iterator(a, format(a, "%si", s->var->name));
  Expr *start = expr_scale(a, expr_symbol(a, outer.var), f->factor);
  Tag *fresh = tag_derive(f->tags, s->tag->derivation, s->tag->sources.at[0], NULL);
  inner.tag = tag_for_dimension(a, fresh, f->dim + 1);
  inner.begin = expr_max(a, expr_int(a, 0), relative_to(a, NULL, s->begin, start));
  inner.end = expr_min(a, expr_int(a, f->factor), relative_to(a, NULL, s->end, start));
  inner.body = stmts_substitute(a, s->body, s->var, expr_add(a, start, expr_symbol(a, inner.var)));
  inner.marks = (LoopMarks){.vector_width = s->marks.vector_width, .unroll = s->marks.unroll};
  outer.begin = expr_floor_div(a, s->begin, f->factor);
  outer.end = expr_ceil_div(a, s->end, f->factor);
  outer.body = stmt_list(a, stmt_new(a, inner));
  outer.marks.vector_width = outer.marks.unroll = 0;
  outer.marks.instruction = NULL;
  PUSH(a, *out, stmt_new(a, outer));
}

void copy_loops_split(Step *step, const Layout *layout, int dim, int64_t factor) {
  follow(step, (Follower){&step->tags, layout->def, .dim = dim, .factor = factor}, split);
}

static bool bounds_are_speculable(StmtList loops) {
  for (int i = 1; i < loops.count; i++)
    if (!expr_is_speculable(loops.at[i]->begin) || !expr_is_speculable(loops.at[i]->end))
      return false;
  return true;
}

// Builds the nest from the outside in: next comes the lowest dimension whose bounds are in scope.
static Stmt *nest_sorted(Arena *a, Stmt *def, StmtList loops, StmtList body) {
  int best = -1;
  for (int i = 0; i < loops.count; i++)
    if (!expr_uses_loops(loops.at[i]->begin, loops) && !expr_uses_loops(loops.at[i]->end, loops) &&
        (best < 0 || copied_dimension(loops.at[i], def) < copied_dimension(loops.at[best], def)))
      best = i;
  StmtList rest = SLICE(loops, 0, best);
  APPEND(a, rest, SLICE(loops, best + 1, loops.count));
  if (rest.count)
    body = stmt_list(a, nest_sorted(a, def, rest, body));
  return stmt_with_body(a, loops.at[best], body);
}

static void sort(const Rewriter *r, Stmt *s, StmtList *out) {
  const Follower *f = r->data;
  StmtList loops = {0};
  bool is_free = true;
  for (Stmt *at = s; copied_dimension(at, f->def) >= 0; at = at->body.at[0]) {
    PUSH(r->arena, loops, at);
    is_free &= copies_distinct_cells(r->arena, at);
    if (at->body.count != 1)
      break;
  }
  if (loops.count > 1 && is_free && bounds_are_speculable(loops))
    PUSH(r->arena, *out, nest_sorted(r->arena, f->def, loops, LAST(loops)->body));
  else
    PUSH(r->arena, *out, rewrite_parts(r, s));
}

void copy_loops_sort(Step *step, const Layout *layout) {
  follow(step, (Follower){&step->tags, layout->def}, sort);
}

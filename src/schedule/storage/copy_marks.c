// A tile stays in registers only if its copies are unrolled and vectorized as its uses are. The
// marks need no dependence test, as they go only on loops that are seen to be plain copies.
#include "schedule/storage/copy_marks.h"

#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/variable.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// More copies of a body than this would not fit in registers anyway.
enum { MAX_INHERITED_UNROLL = 64 };

static bool is_part_of_copy(Stmt *s, Stmt *def) {
  Tag *tag = s->tag;
  return tag->derivation && strncmp(tag->derivation, "cache.f", strlen("cache.f")) == 0 &&
         tag->sources.at[0]->id == def->tag->id;
}

int copied_dimension(Stmt *s, Stmt *def) {
  if (s->kind != FT_STMT_FOR || !is_part_of_copy(s, def))
    return -1;
  const char *suffix = strrchr(s->tag->derivation, '.') + 1;
  return isdigit((unsigned char)*suffix) ? (int)strtol(suffix, NULL, 10) : -1;
}

// The one write under a chain of loops and conditions, or null.
static Stmt *sole_write(Stmt *s) {
  while ((s->kind == FT_STMT_FOR || s->kind == FT_STMT_IF) && s->body.count == 1 &&
         !s->orelse.count)
    s = s->body.at[0];
  return stmt_is_write(s) ? s : NULL;
}

bool copies_distinct_cells(Arena *a, Stmt *loop) {
  Stmt *write = sole_write(loop);
  if (!write || uses_of(a, STMTS(loop), write->var).count != 1)
    return false;
  EACH (subscript, write->index) {
    int64_t coefficient;
    if (expr_is_linear_in(a, subscript, loop->var, &coefficient, NULL) && coefficient)
      return true;
  }
  return false;
}

// How the uses of a cache run over one of its dimensions.
static LoopMarks marks_of_uses(Arena *a, StmtList scope, Stmt *def, int dim) {
  LoopMarks marks = {0};
  StmtList all = stmts_flatten(a, scope);
  EACH (use, uses_of(a, scope, def->var)) {
    if (is_part_of_copy(use.stmt, def))
      continue;
    Expr *subscript = use.index.at[dim];
    bool has_unrolled = false, has_rolled = false;
    EACH (loop, all) {
      if (loop->kind != FT_STMT_FOR || !expr_uses(subscript, loop->var))
        continue;
      if (loop->marks.vector_width > marks.vector_width)
        marks.vector_width = loop->marks.vector_width;
      has_unrolled |= loop->marks.unroll == UNROLL_FULL;
      has_rolled |= loop->marks.unroll != UNROLL_FULL && !loop->marks.vector_width;
    }
    // A constant subscript is what is left of a loop that was unrolled on the spot.
    if ((has_unrolled || expr_is_int(subscript, NULL)) && !has_rolled)
      marks.unroll = UNROLL_FULL;
  }
  return marks;
}

typedef struct {
  Stmt *def;
  StmtList scope;
  bool in_vector; // inside a loop that is vectorized already
} Heir;

static LoopMarks inherited_marks(Arena *a, const Heir *heir, Stmt *loop, int dim) {
  LoopMarks marks = marks_of_uses(a, heir->scope, heir->def, dim);
  if (heir->in_vector || stmts_contain_kind(loop->body, FT_STMT_FOR))
    marks.vector_width = 0;
  // The mark promises a constant bound on the trips, which a later step may have hidden.
  int64_t trips = loop_max_trips(a, NULL, loop);
  int64_t lanes = marks.vector_width ? marks.vector_width : 1;
  if (trips / lanes > MAX_INHERITED_UNROLL)
    marks.unroll = 0;
  return marks;
}

static void mark_copy_loop(const Rewriter *r, Stmt *s, StmtList *out) {
  Heir *heir = r->data;
  bool was_in_vector = heir->in_vector;
  heir->in_vector |= s->marks.vector_width != 0;
  s = rewrite_parts(r, s);
  heir->in_vector = was_in_vector;
  int dim = copied_dimension(s, heir->def);
  bool is_unmarked = !s->marks.parallel && !s->marks.vector_width && !s->marks.unroll;
  if (dim >= 0 && dim < heir->def->var->rank && is_unmarked && copies_distinct_cells(r->arena, s))
    s = stmt_with_marks(r->arena, s, inherited_marks(r->arena, heir, s, dim));
  PUSH(r->arena, *out, s);
}

Func *copies_inherit_marks(Arena *a, Func *f) {
  Stmt *root = f->root;
  // In preorder, so a cache comes before any cache of it; backwards, the uses are marked first.
  StmtList all = stmts_flatten(a, root->body);
  for (int i = all.count - 1; i >= 0; i--) {
    Stmt *def = all.at[i];
    if (def->kind != FT_STMT_VAR_DEF || !def->tag->derivation || !def->var->rank)
      continue;
    Heir heir = {def, root->body};
    root = rewrite_parts(&(Rewriter){a, &heir, .stmt = mark_copy_loop}, root);
  }
  return root == f->root ? f : func_with_root(a, f, root, f->next_id);
}

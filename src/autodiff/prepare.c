// Rewrites that keep a kernel's meaning and give it the form that reverse mode works on.
#include "analysis/entry.h"
#include "analysis/proof.h"
#include "arith/digits.h"
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/structure.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

static ExprList flat_index(Arena *a, ExprList index, void *data) {
  const Buffer *buffer = data;
  Expr *flat = expr_int(a, 0);
  index = join_digits(a, index, buffer->strides);
  for (int k = 0; k < index.count; k++)
    flat = expr_add(a, flat, expr_mul(a, index.at[k], buffer->strides.at[k]));
  return LIST_COPY(a, EXPRS(buffer->offset ? expr_add(a, flat, buffer->offset) : flat));
}

static void move_promises(const Rewriter *r, Stmt *s, StmtList *out) {
  Var **move = r->data;
  struct ft_stmt fields = *rewrite_parts(r, s);
  fields.promises = LIST_COPY(r->arena, fields.promises);
  for (int i = 0; i < fields.promises.count; i++)
    if (fields.promises.at[i].var == move[0])
      fields.promises.at[i].var = move[1];
  PUSH(r->arena, *out, stmt_new(r->arena, fields));
}

// A schedule may take rows not to overlap, since the entry can fall back on the loops as written.
// A gradient has nothing to fall back on. And rows that are only read may overlap unnoticed, but
// their gradients are written. A length that is no whole number of rows can bound only a flat copy.
static bool must_flatten(Arena *a, Func *f, const Buffer *buffer, bool everywhere) {
  int rank = buffer->var->rank, param = buffer_param(f, buffer);
  if (rank < 2 || param < 0)
    return false;
  if (CONTAINS(SLICE(buffer->extents, buffer->length ? 0 : 1, rank), NULL) ||
      (everywhere && !buffer->path && f->params.at[param].extents.count == 1))
    return true;
  if (!buffer->recovered)
    return false;
  EntryTest test = subscripts_within_extents(&(Tags){a, f->next_id}, f, buffer);
  return test.strays.count || !expr_is(test.holds, 1);
}

struct Func *flatten_buffers(Arena *a, Func *original, bool everywhere) {
  struct Func *f = func_copy(a, original);
  for (int i = 0; i < f->buffers.count; i++) {
    Buffer *buffer = &f->buffers.at[i], old = *buffer;
    if (!must_flatten(a, f, buffer, everywhere))
      continue;
    buffer->var = var_new(a, VAR_BUFFER, old.var->name, old.var->type, 1);
    buffer->extents = LIST_COPY(a, EXPRS(old.length));
    buffer->strides = dense_strides(a, buffer->extents);
    buffer->offset = buffer->length = NULL;
    buffer->unpromised = 1;
    buffer->recovered = false;
    StmtList body = stmts_redirect(a, f->root->body, old.var, buffer->var, flat_index, &old);
    Rewriter r = {a, (Var *[]){old.var, buffer->var}, .stmt = move_promises};
    f->root = stmt_with_body(a, f->root, rewrite_stmts(&r, body));
  }
  return f;
}

typedef struct {
  Tags *tags;
  CallSite *exits;
  Var *result;
} Exit;

static void return_from_block(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  const Exit *exit = r->data;
  if (s->kind != FT_STMT_RETURN || s->exits) {
    PUSH(a, *out, rewrite_parts(r, s));
    return;
  }
  if (s->value)
    PUSH(a, *out, stmt_store(a, s->tag, exit->result, NO_INDEX, s->value));
  PUSH(a, *out,
       stmt_new(a, (struct ft_stmt){FT_STMT_RETURN, tag_hidden(exit->tags, s->tag),
                                    .exits = exit->exits}));
}

// Early returns are removed as those of an inlined call are.
StmtList single_exit(Tags *tags, Func *f) {
  Arena *a = tags->arena;
  StmtList body = structure_jumps(tags, f->root)->body, out = {0};
  bool ends_so = body.count && LAST(body)->kind == FT_STMT_RETURN;
  if (!stmts_jump_out(SLICE(body, 0, body.count - ends_so)))
    return body;
  Tag *near = f->root->tag;
  Exit exit = {tags, MAKE(a, struct CallSite, .callee = f->name)};
  if (f->result) {
    exit.result = var_new(a, VAR_LOCAL, "result", f->result, 0);
    PUSH(a, out, stmt_var_def(a, tag_hidden(tags, near), exit.result, NO_INDEX));
  }
  body = rewrite_stmts(&(Rewriter){a, &exit, .stmt = return_from_block}, body);
  struct ft_stmt block = {FT_STMT_BLOCK, near, .body = body, .exits = exit.exits};
  APPEND(a, out, structure_jumps(tags, stmt_new(a, block))->body);
  if (f->result)
    PUSH(a, out,
         stmt_new(a, (struct ft_stmt){FT_STMT_RETURN, tag_hidden(tags, near),
                                      .value = expr_load(a, exit.result, NO_INDEX)}));
  return out;
}

static Expr *settled(Diff *d, Stmt *s, const char *name, Expr *e, StmtList *out) {
  return expr_is_settled(d, e) ? e : declare(d, s, name, e, out);
}

static void settle(const Rewriter *r, Stmt *s, StmtList *out) {
  Diff *d = r->data;
  struct ft_stmt fields = *rewrite_parts(r, s);
  if (s->kind == FT_STMT_FOR) {
    fields.begin = settled(d, s, "begin", s->begin, out);
    fields.end = settled(d, s, "end", s->end, out);
  } else if (s->kind == FT_STMT_VAR_DEF) {
    fields.index = LIST_COPY(d->arena, s->index);
    for (int k = 0; k < s->index.count; k++)
      fields.index.at[k] = settled(d, s, "extent", s->index.at[k], out);
  }
  PUSH(d->arena, *out, stmt_new(d->arena, fields));
}

// Bounds and extents go into the subscripts and sizes of saves, so they must mean the same
// anywhere.
void settle_bounds(Diff *d) {
  set_body(d, rewrite_stmts(&(Rewriter){d->arena, d, .stmt = settle}, d->func->root->body));
}

typedef struct {
  Var *var, *iterator;
  bool moves;
} Subscripts;

static bool note_subscripts(void *data, Expr *e) {
  Subscripts *found = data;
  if (e->kind == EXPR_LOAD && e->var == found->var)
    EACH (subscript, e->args)
      found->moves |= expr_uses(subscript, found->iterator) || expr_reads_memory(subscript);
  return true;
}

// An array of which each trip uses another part is left alone: a copy for each trip would be large.
static bool is_scratch(Diff *d, Stmt *loop, Var *var) {
  if (var->kind != VAR_LOCAL || note(d, var)->has_rule || stmt_find_def(loop, var) ||
      !stmts_read(loop->body, var) || stmts_use(loop->orelse, var) || expr_uses(loop->cond, var))
    return false;
  Subscripts subscripts = {var, loop->var};
  walk_stmts(&(Walker){.expr = note_subscripts, .data = &subscripts}, loop->body);
  SCRATCH(scratch, d->ctx);
  return !subscripts.moves && reads_are_covered(scratch, d->func, loop->body, var) &&
         !var_is_live_after(scratch, d->func, loop, var);
}

// A local that each trip sets before it reads it gets a declaration in the loop. It is then
// recomputed for one trip at a time, and its gradient does not tie the trips together.
void sink_declarations(Diff *d) {
  Arena *a = d->arena;
  EACH (first_seen, stmts_flatten(a, d->func->root->body)) {
    if (!stmt_is_loop(first_seen))
      continue;
    EACH (var, vars_written(a, LAST(path_to(d, first_seen))->body)) {
      Stmt *loop = LAST(path_to(d, first_seen)), *def = declaration(d, var);
      if (!is_scratch(d, loop, var))
        continue;
      Var *own = local_like(d, var, "", var->rank);
      note(d, own)->wish = note(d, var)->wish;
      StmtList body = stmt_list(a, stmt_var_def(a, derive(d, "private", def), own, def->index));
      APPEND(a, body, stmts_redirect(a, loop->body, var, own, NULL, NULL));
      replace_with(d, loop, STMTS(stmt_with_body(a, loop, body)));
    }
  }
}

// Statement nodes and their tags.
#include "ast/stmt.h"

#include <string.h>

const char *ft_stmt_kind_name(ft_stmt_kind kind) {
  static const char *const names[] = {
      [FT_STMT_FUNC] = "Func",          [FT_STMT_BLOCK] = "Block",
      [FT_STMT_VAR_DEF] = "VarDef",     [FT_STMT_STORE] = "Store",
      [FT_STMT_REDUCE_TO] = "ReduceTo", [FT_STMT_FOR] = "For",
      [FT_STMT_WHILE] = "While",        [FT_STMT_IF] = "If",
      [FT_STMT_ASSERT] = "Assert",      [FT_STMT_ASSUME] = "Assume",
      [FT_STMT_EVAL] = "Eval",          [FT_STMT_MATMUL] = "MatMul",
      [FT_STMT_BREAK] = "Break",        [FT_STMT_CONTINUE] = "Continue",
      [FT_STMT_RETURN] = "Return",
  };
  return (unsigned)kind < COUNT_OF(names) ? names[kind] : NULL;
}

static void measure(ft_context *ctx, struct ft_stmt *s, StmtList children) {
  Place place = s->tag ? s->tag->place : (Place){0};
  EACH (child, children) {
    s->size += child->size;
    if (child->depth >= s->depth)
      s->depth = child->depth + 1;
    if (s->size > MAX_STMTS)
      fail_at(ctx, FT_LIMIT, place, "the kernel has more than %d statements", MAX_STMTS);
  }
  if (s->depth > MAX_STMT_DEPTH)
    fail_at(ctx, FT_LIMIT, place, "statements are nested more than %d deep", MAX_STMT_DEPTH);
}

Stmt *stmt_new(Arena *a, struct ft_stmt fields) {
  fields.index = LIST_COPY(a, fields.index);
  fields.body = LIST_COPY(a, fields.body);
  fields.orelse = LIST_COPY(a, fields.orelse);
  fields.promises = LIST_COPY(a, fields.promises);
  fields.size = fields.depth = 1;
  measure(arena_context(a), &fields, fields.body);
  measure(arena_context(a), &fields, fields.orelse);
  return arena_copy(a, &fields, 1, sizeof fields);
}

Stmt *stmt_var_def(Arena *a, Tag *tag, Var *var, ExprList extents) {
  return stmt_new(a, (struct ft_stmt){FT_STMT_VAR_DEF, tag, .var = var, .index = extents});
}

Stmt *stmt_store(Arena *a, Tag *tag, Var *var, ExprList index, Expr *value) {
  return stmt_new(a,
                  (struct ft_stmt){FT_STMT_STORE, tag, .var = var, .index = index, .value = value});
}

Stmt *stmt_reduce(Arena *a, Tag *tag, Op op, Var *var, ExprList index, Expr *value) {
  if (type_is_half(value->type))
    value = expr_cast(a, FT_F32, value);
  return stmt_new(a, (struct ft_stmt){FT_STMT_REDUCE_TO, tag, .var = var, .index = index, .op = op,
                                      .value = value});
}

Stmt *stmt_for(Arena *a, Tag *tag, Var *iterator, Expr *begin, Expr *end, StmtList body) {
  return stmt_new(a, (struct ft_stmt){FT_STMT_FOR, tag, .var = iterator, .begin = begin, .end = end,
                                      .step = 1, .body = body});
}

Stmt *stmt_if(Arena *a, Tag *tag, Expr *cond, StmtList body, StmtList orelse) {
  return stmt_new(a,
                  (struct ft_stmt){FT_STMT_IF, tag, .cond = cond, .body = body, .orelse = orelse});
}

Stmt *stmt_with_body(Arena *a, Stmt *s, StmtList body) {
  struct ft_stmt fields = *s;
  fields.body = body;
  return stmt_new(a, fields);
}

Stmt *stmt_with_tag(Arena *a, Stmt *s, Tag *tag) {
  struct ft_stmt fields = *s;
  fields.tag = tag;
  return stmt_new(a, fields);
}

Stmt *stmt_with_marks(Arena *a, Stmt *s, LoopMarks marks) {
  struct ft_stmt fields = *s;
  fields.marks = marks;
  return stmt_new(a, fields);
}

StmtList stmt_list(Arena *a, Stmt *s) {
  return LIST_COPY(a, STMTS(s));
}

bool stmts_same(StmtList x, StmtList y) {
  return x.count == y.count && (!x.count || memcmp(x.at, y.at, x.count * sizeof *x.at) == 0);
}

bool stmt_is_loop(Stmt *s) {
  return s->kind == FT_STMT_FOR || s->kind == FT_STMT_WHILE;
}

bool stmt_is_write(Stmt *s) {
  return s->kind == FT_STMT_STORE || s->kind == FT_STMT_REDUCE_TO;
}

bool stmt_is_jump(Stmt *s) {
  return s->kind == FT_STMT_BREAK || s->kind == FT_STMT_CONTINUE || s->kind == FT_STMT_RETURN;
}

Expr *stmt_stored_value(Arena *a, Stmt *s) {
  if (s->kind == FT_STMT_STORE)
    return s->value;
  Expr *old = expr_cast(a, s->value->type, expr_load(a, s->var, s->index));
  return expr_cast(a, s->var->type, expr_binary(a, s->op, old, s->value));
}

Expr *loop_trips(Arena *a, Stmt *loop) {
  if (loop->step > 0)
    return expr_ceil_div(a, expr_sub(a, loop->end, loop->begin), loop->step);
  return expr_ceil_div(a, expr_sub(a, loop->begin, loop->end), -loop->step);
}

Expr *loop_value(Arena *a, Stmt *loop, Expr *k) {
  if (loop->step > 0)
    return expr_add(a, loop->begin, expr_scale(a, k, loop->step));
  return expr_sub(a, loop->begin, expr_scale(a, k, -loop->step));
}

Tag *tag_derive(Tags *tags, const char *derivation, Tag *first, Tag *second) {
  Arena *a = tags->arena;
  TagList sources = {(Tag *[]){first, second}, second ? 2 : 1, 0};
  return MAKE(a, struct Tag, .id = tags->next_id++, .derivation = arena_string(a, derivation),
              .sources = LIST_COPY(a, sources), .call = first->call, .place = first->place,
              .hidden = first->hidden && (!second || second->hidden));
}

bool tag_has_label(Tag *tag, const char *name) {
  EACH (label, tag->labels)
    if (!strcmp(label, name))
      return true;
  return false;
}

Tag *tag_hidden(Tags *tags, Tag *near) {
  return MAKE(tags->arena, struct Tag, .id = tags->next_id++, .call = near ? near->call : NULL,
              .place = near ? near->place : (Place){0}, .hidden = true);
}

#include "ast/structure.h"
#include "ast/rewrite.h"

// The jumps being removed. They all go to the end of one list: the body of a loop, for <Continue>,
// or of the inlined call `exits`.
typedef struct {
  Tags *tags;
  CallSite *exits;
  Var *flag; // set where the jump was, when plain branches cannot say what it skips
} Removal;

static bool is_target(const Removal *r, Stmt *s) {
  return r->exits ? s->kind == FT_STMT_RETURN && s->exits == r->exits : s->kind == FT_STMT_CONTINUE;
}

static bool may_jump(const Removal *r, StmtList list) {
  EACH (s, list)
    if (is_target(r, s) ||
        ((r->exits || !stmt_is_loop(s)) && (may_jump(r, s->body) || may_jump(r, s->orelse))))
      return true;
  return false;
}

static bool always_jumps(const Removal *r, StmtList list) {
  EACH (s, list)
    if (is_target(r, s) ||
        (s->kind == FT_STMT_IF && always_jumps(r, s->body) && always_jumps(r, s->orelse)))
      return true;
  return false;
}

static Stmt *with_bodies(Arena *a, Stmt *s, StmtList body, StmtList orelse) {
  struct ft_stmt fields = *s;
  fields.body = body;
  fields.orelse = orelse;
  return stmt_new(a, fields);
}

static Stmt *set_flag(const Removal *r, Stmt *near, bool value) {
  Arena *a = r->tags->arena;
  return stmt_store(a, tag_hidden(r->tags, near->tag), r->flag, (ExprList){0}, expr_bool(a, value));
}

static Stmt *hidden_break(const Removal *r, Stmt *near) {
  return stmt_new(r->tags->arena, (struct ft_stmt){FT_STMT_BREAK, tag_hidden(r->tags, near->tag)});
}

static Stmt *if_flag(const Removal *r, Stmt *near, bool value, StmtList body) {
  Arena *a = r->tags->arena;
  Expr *flag = expr_load(a, r->flag, (ExprList){0});
  return stmt_if(a, tag_hidden(r->tags, near->tag), value ? flag : expr_not(a, flag), body,
                 (StmtList){0});
}

// Each jump sets the flag. Inside a <While> it then breaks; elsewhere what follows is guarded.
static StmtList flag_jumps(const Removal *r, StmtList list, bool in_loop) {
  Arena *a = r->tags->arena;
  StmtList out = {0};
  for (int i = 0; i < list.count; i++) {
    Stmt *s = list.at[i];
    if (is_target(r, s)) {
      PUSH(a, out, set_flag(r, s, true));
      if (in_loop)
        PUSH(a, out, hidden_break(r, s));
      break;
    }
    if (!may_jump(r, STMTS(s))) {
      PUSH(a, out, s);
      continue;
    }
    bool looping = in_loop || stmt_is_loop(s);
    StmtList body = flag_jumps(r, s->body, looping);
    PUSH(a, out, with_bodies(a, s, body, flag_jumps(r, s->orelse, looping)));
    if (in_loop && stmt_is_loop(s))
      PUSH(a, out, if_flag(r, s, true, STMTS(hidden_break(r, s))));
    if (!in_loop && i + 1 < list.count) {
      PUSH(a, out, if_flag(r, s, false, flag_jumps(r, SLICE(list, i + 1, list.count), false)));
      break;
    }
  }
  return out;
}

static StmtList remove_jumps(Removal r, StmtList list);

// One branch always jumps, so the rest of the list belongs to the other.
static Stmt *absorb_rest(Removal r, Stmt *s, StmtList rest) {
  Arena *a = r.tags->arena;
  StmtList body = s->body, orelse = s->orelse, *other = always_jumps(&r, body) ? &orelse : &body;
  APPEND(a, *other, rest);
  body = remove_jumps(r, body);
  orelse = remove_jumps(r, orelse);
  if (body.count || s->orelse.count || s->tag->labels.count)
    return with_bodies(a, s, body, orelse);
  // After `if (c) continue;` the rest should still seem to be written straight inside its loop.
  struct ft_stmt guard =
      *stmt_if(a, tag_hidden(r.tags, s->tag), expr_not(a, s->cond), orelse, body);
  guard.promises = s->promises;
  return stmt_new(a, guard);
}

static StmtList remove_jumps(Removal r, StmtList list) {
  Arena *a = r.tags->arena;
  int i = 0;
  while (i < list.count && !may_jump(&r, SLICE(list, i, i + 1)))
    i++;
  StmtList out = SLICE(list, 0, i);
  if (i == list.count || is_target(&r, list.at[i]))
    return out;
  Stmt *s = list.at[i];
  StmtList rest = SLICE(list, i + 1, list.count);
  if (s->kind == FT_STMT_IF && (always_jumps(&r, s->body) || always_jumps(&r, s->orelse))) {
    PUSH(a, out, absorb_rest(r, s, rest));
  } else if (!rest.count && !stmt_is_loop(s)) {
    StmtList body = remove_jumps(r, s->body);
    PUSH(a, out, with_bodies(a, s, body, remove_jumps(r, s->orelse)));
  } else {
    r.flag = var_new(a, VAR_LOCAL, "skip", FT_BOOL, 0);
    PUSH(a, out, stmt_var_def(a, tag_hidden(r.tags, s->tag), r.flag, (ExprList){0}));
    PUSH(a, out, set_flag(&r, s, false));
    APPEND(a, out, flag_jumps(&r, SLICE(list, i, list.count), false));
  }
  return out;
}

typedef struct {
  Tags *tags;
  bool only_foreign; // to C: a <While>'s latch and a <Block>'s exit have no spelling there
} Structuring;

static void structure_stmt(const Rewriter *rewriter, Stmt *s, StmtList *out) {
  const Structuring *how = rewriter->data;
  Removal r = {how->tags, s->exits};
  s = rewrite_parts(rewriter, s);
  bool wanted = s->kind == FT_STMT_FOR     ? !how->only_foreign
                : s->kind == FT_STMT_WHILE ? !how->only_foreign || s->orelse.count
                                           : s->kind == FT_STMT_BLOCK && s->exits;
  if (wanted && may_jump(&r, s->body))
    s = stmt_with_body(rewriter->arena, s, remove_jumps(r, s->body));
  PUSH(rewriter->arena, *out, s);
}

Stmt *structure_jumps(Tags *tags, Stmt *s) {
  return rewrite_stmts(
             &(Rewriter){tags->arena, &(Structuring){tags, false}, .stmt = structure_stmt},
             STMTS(s))
      .at[0];
}

Stmt *structure_for_c(Tags *tags, Stmt *s) {
  return rewrite_stmts(&(Rewriter){tags->arena, &(Structuring){tags, true}, .stmt = structure_stmt},
                       STMTS(s))
      .at[0];
}

StmtList structure_exits(Tags *tags, CallSite *exits, StmtList body) {
  return remove_jumps((Removal){tags, exits}, body);
}

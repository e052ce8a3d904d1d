// Drops the hidden stores and declarations that nothing needs.
//
// A variable is needed if a statement that stays reads it. The store of a loop's last value to its
// iterator is needed only if a read can follow it, and an iterator that is nothing else has no
// declaration.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "frontend/translator.h"

typedef struct {
  Translator *t;
  Map stores;  // the optional stores to each variable
  Map needed;  // variables that are read
  Map written; // variables that a visible statement writes
  Map dead;    // stores whose value no read can see
  VarList pending, iterators;
} Cleanup;

static bool is_optional_store(Stmt *s) {
  bool is_impure = s->value && s->value->kind == EXPR_CALL && !s->value->callee->pure;
  return stmt_is_write(s) && s->tag->hidden && s->var->kind == VAR_LOCAL && !is_impure;
}

static void need(Cleanup *c, Var *var) {
  if (map_get(&c->needed, var))
    return;
  map_put(c->t->scratch, &c->needed, var, var);
  PUSH(c->t->scratch, c->pending, var);
}

static bool note_read(void *data, Expr *e) {
  if (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS)
    need(data, e->var);
  return true;
}

static bool note_statement(void *data, Stmt *s) {
  Cleanup *c = data;
  Arena *a = c->t->scratch;
  if (is_optional_store(s)) {
    StmtList *stores = map_get(&c->stores, s->var);
    if (!stores)
      map_put(a, &c->stores, s->var, stores = NEW(a, StmtList));
    if (!map_get(&c->dead, s))
      PUSH(a, *stores, s);
    return false;
  }
  if (s->kind == FT_STMT_REDUCE_TO)
    need(c, s->var);
  if (s->kind == FT_STMT_STORE)
    map_put(a, &c->written, s->var, s);
  EACH (promise, s->promises)
    need(c, promise.var);
  return true;
}

static void find_needed(Cleanup *c, StmtList body) {
  c->stores = c->needed = c->written = (Map){0};
  c->iterators = (VarList){0};
  Walker reads = {.stmt = note_statement, .expr = note_read, .data = c};
  walk_stmts(&reads, body);
  while (c->pending.count) {
    Var *var = c->pending.at[--c->pending.count];
    StmtList *stores = map_get(&c->stores, var);
    EACH (store, stores ? *stores : (StmtList){0})
      walk_own_exprs(&reads, store);
    if (map_get(&c->t->iterated, var))
      PUSH(c->t->scratch, c->iterators, var);
  }
}

static bool reads_itself(Stmt *s, Var *var) {
  return exprs_use(s->index, var) || expr_uses(s->value, var) || expr_uses(s->cond, var) ||
         expr_uses(s->begin, var) || expr_uses(s->end, var) ||
         (s->kind == FT_STMT_REDUCE_TO && s->var == var && !is_optional_store(s));
}

// Whether the list may read the value that `var` has before it.
static bool reads_old_value(StmtList list, Var *var) {
  EACH (s, list) {
    if (reads_itself(s, var) || reads_old_value(s->body, var) || reads_old_value(s->orelse, var))
      return true;
    if (s->kind == FT_STMT_STORE && s->var == var)
      return stmts_jump_out(list);
  }
  return false;
}

// Goes backward, given whether `var` may be read after the list, and returns whether it may before.
static bool mark_dead_stores(Cleanup *c, StmtList list, Var *var, bool is_live) {
  for (int i = list.count - 1; i >= 0; i--) {
    Stmt *s = list.at[i];
    if (stmt_is_write(s) && s->var == var) {
      if (!is_live && is_optional_store(s))
        map_put(c->t->scratch, &c->dead, s, s);
      is_live &= s->kind == FT_STMT_REDUCE_TO;
    } else if (stmt_is_jump(s)) {
      is_live = true;
    } else if (s->body.count || s->orelse.count) {
      bool at_end = is_live || (stmt_is_loop(s) && reads_old_value(STMTS(s), var));
      bool in_body = mark_dead_stores(c, s->body, var, at_end);
      is_live = mark_dead_stores(c, s->orelse, var, at_end) || in_body;
    }
    is_live |= reads_itself(s, var);
  }
  return is_live;
}

static bool is_used(Cleanup *c, Var *var) {
  return map_get(&c->needed, var) || map_get(&c->written, var);
}

static void declare_if_used(Cleanup *c, Stmt *place, Object *scalar, StmtList *out) {
  Arena *a = c->t->arena;
  if (scalar && is_used(c, scalar->var))
    PUSH(a, *out,
         stmt_var_def(a, arena_copy(a, place->tag, 1, sizeof *place->tag), scalar->var,
                      place->index));
}

static void keep_if_needed(const Rewriter *r, Stmt *s, StmtList *out) {
  Cleanup *c = r->data;
  if (is_optional_store(s) && (!map_get(&c->needed, s->var) || map_get(&c->dead, s)))
    return;
  if (s->kind == FT_STMT_VAR_DEF) {
    Object *object = map_get(&c->t->owners, s->var);
    if (object && object->type->kind == C_POINTER && object->is_tracked) {
      EACH (subscript, object->subscripts)
        declare_if_used(c, s, subscript, out);
      declare_if_used(c, s, object->validity, out);
      return;
    }
    if (!is_used(c, s->var) && (s->tag->hidden || map_get(&c->t->iterated, s->var)))
      return;
  }
  s = rewrite_parts(r, s);
  bool is_container = s->kind == FT_STMT_FOR || s->kind == FT_STMT_IF || s->kind == FT_STMT_BLOCK;
  if (!is_container || !s->tag->hidden || s->body.count || s->orelse.count)
    PUSH(r->arena, *out, s);
}

// The search for dead stores takes a pass for each variable, and only makes schedules easier.
enum { MAX_SEARCHES = 32 };

StmtList drop_unneeded(Translator *t, StmtList body) {
  Cleanup c = {t};
  find_needed(&c, body);
  EACH (var,
        SLICE(c.iterators, 0, c.iterators.count < MAX_SEARCHES ? c.iterators.count : MAX_SEARCHES))
    mark_dead_stores(&c, body, var, false);
  if (c.dead.count)
    find_needed(&c, body);
  return rewrite_stmts(&(Rewriter){t->arena, &c, .stmt = keep_if_needed}, body);
}

// Gives one array to several locals of the same shape whose uses do not overlap in time, as in a
// chain of stages. A local has no value before its first use, so it may as well start with what an
// earlier one has left. That saves memory and its page faults, and keeps the rest in cache.
#include "lower/passes/passes.h"
#include "schedule/storage/variable.h"

typedef struct {
  Stmt *def;
  int last_use; // a position in the list
  Var *storage; // null until its first use
} Lifetime;
typedef LIST(Lifetime *) Lifetimes;

// Arrays of constant size may end up in registers, and are left alone.
static bool can_share(Stmt *s) {
  if (s->kind != FT_STMT_VAR_DEF || s->memory != FT_MEM_AUTO || s->alignment)
    return false;
  bool varies = false;
  EACH (extent, s->index) {
    if (!expr_is_speculable(extent))
      return false;
    varies |= !expr_is_int(extent, NULL);
  }
  return varies;
}

typedef struct {
  Pass *pass;
  Map addressed; // the variables whose address is taken
} Sharing;

static bool note_address(void *data, Expr *e) {
  Sharing *sharing = data;
  if (e->kind == EXPR_ADDRESS)
    map_put(sharing->pass->arena, &sharing->addressed, e->var, e->var);
  return true;
}

static Map find_lifetimes(const Sharing *sharing, StmtList list) {
  Arena *a = sharing->pass->arena;
  Map lifetimes = {0};
  bool has_any = false;
  for (int at = 0; at < list.count; at++) {
    EACH (var, has_any ? vars_free(a, SLICE(list, at, at + 1)) : (VarList){0}) {
      Lifetime *life = map_get(&lifetimes, var);
      if (life)
        life->last_use = at;
    }
    if (can_share(list.at[at]) && !map_get(&sharing->addressed, list.at[at]->var)) {
      map_put(a, &lifetimes, list.at[at]->var, MAKE(a, Lifetime, list.at[at], at));
      has_any = true;
    }
  }
  return lifetimes;
}

// `owners` are the locals that have arrays of their own. Each lasts as long as its latest tenant.
static void find_storage(Arena *a, Lifetimes *owners, Lifetime *life, int at) {
  EACH (owner, *owners) {
    if (owner->last_use < at && owner->def->var->type == life->def->var->type &&
        exprs_equal(owner->def->index, life->def->index)) {
      owner->last_use = life->last_use;
      life->storage = owner->storage;
      return;
    }
  }
  life->storage = life->def->var;
  PUSH(a, *owners, life);
}

static StmtList share_in(const Sharing *sharing, StmtList list) {
  Arena *a = sharing->pass->arena;
  Map lifetimes = find_lifetimes(sharing, list);
  if (!lifetimes.count)
    return list;
  Lifetimes owners = {0};
  StmtList renamed = {0}, kept = {0};
  for (int at = 0; at < list.count; at++) {
    StmtList one = SLICE(list, at, at + 1);
    EACH (var, vars_free(a, one)) {
      Lifetime *life = map_get(&lifetimes, var);
      if (life && !life->storage)
        find_storage(a, &owners, life, at);
      if (life && life->storage != var)
        one = stmts_move_accesses(a, NULL, one, var, life->storage, NULL, NULL);
    }
    APPEND(a, renamed, one);
  }
  EACH (s, renamed) {
    const Lifetime *life = s->kind == FT_STMT_VAR_DEF ? map_get(&lifetimes, s->var) : NULL;
    if (!life || !life->storage || life->storage == s->var)
      PUSH(a, kept, s);
  }
  return kept;
}

static void share_inside(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  StmtList body = share_in(r->data, s->body);
  PUSH(r->arena, *out, body.count == s->body.count ? s : stmt_with_body(r->arena, s, body));
}

// A failed check of bounds must name the right array, and a library call names its own operands.
Func *share_locals(Pass *p, Func *f) {
  if (p->options.check_bounds || stmts_contain_kind(f->root->body, FT_STMT_MATMUL))
    return f;
  Sharing sharing = {p};
  walk_stmt(&(Walker){.expr = note_address, .data = &sharing}, f->root);
  Stmt *root =
      rewrite_stmts(&(Rewriter){p->arena, &sharing, .stmt = share_inside}, STMTS(f->root)).at[0];
  return func_with_root(p->arena, f, root, f->next_id);
}

// Step 5, for dataflow: drops what nothing observes, what never runs, and copies that only make a
// second name for the same values. A value that a map stores and reads back goes through a scalar.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "dataflow/tree.h"

// The leaves that access a descriptor.
typedef struct {
  ItemList readers, writers;
} Users;

typedef struct {
  Tree *tree;
  Arena *arena;
  Map users;
  bool changed;
} Pruner;

static Users *users_of(Pruner *p, const Data *data) {
  if (!map_get(&p->users, data))
    map_put(p->arena, &p->users, data, NEW(p->arena, Users));
  return map_get(&p->users, data);
}

static void find_users(Pruner *p, ItemList list) {
  EACH (item, list) {
    if (item->kind == ITEM_IF)
      leaf_find_accesses(p->tree, item);
    if (item->kind <= ITEM_COPY || item->kind == ITEM_IF || item->kind == ITEM_ASSIGN) {
      EACH (m, item->reads)
        if (m->data != item->target)
          PUSH(p->arena, users_of(p, m->data)->readers, item);
      EACH (m, item->writes)
        PUSH(p->arena, users_of(p, m->data)->writers, item);
    }
    if (item->kind != ITEM_COPY) {
      find_users(p, item->body);
      find_users(p, item->orelse);
    }
  }
}

static bool is_dead(Pruner *p, const Item *item) {
  switch (item->kind) {
  case ITEM_TASKLET:
  case ITEM_COPY:
    return item->target && item->target->transient && item->writes.count == 1 &&
           !users_of(p, item->target)->readers.count;
  case ITEM_MAP:
  case ITEM_FOR:
    return !item->body.count || expr_is(range_length(p->arena, item->facts, item->range), 0);
  case ITEM_LIBRARY:
  case ITEM_IF: return !item->body.count && !item->orelse.count;
  default: return false;
  }
}

static void prune_into(Pruner *p, ItemList list, ItemList *out) {
  EACH (item, list) {
    Truth truth =
        item->kind == ITEM_IF ? facts_decide(p->arena, item->facts, item->value) : TRUTH_UNKNOWN;
    bool follows_jump = out->count && LAST(*out)->kind == ITEM_GOTO && item->kind != ITEM_LABEL;
    if (follows_jump || is_dead(p, item)) {
      p->changed = true;
    } else if (truth) {
      p->changed = true;
      prune_into(p, truth == TRUTH_TRUE ? item->body : item->orelse, out);
    } else {
      ItemList body = item->body, orelse = item->orelse;
      if (item->kind != ITEM_COPY) {
        item->body = item->orelse = (ItemList){0};
        prune_into(p, body, &item->body);
        prune_into(p, orelse, &item->orelse);
      }
      PUSH(p->arena, *out, item);
    }
  }
}

static void rewrite_tasklet(Tree *t, const Rewriter *r, Item *tasklet) {
  tasklet->index = rewrite_exprs(r, tasklet->index);
  tasklet->value = rewrite_expr(r, tasklet->value);
  leaf_find_accesses(t, tasklet);
}

// A copy, and the tasklet inside its maps.
typedef struct {
  const Item *copy, *leaf;
} Forwarding;

static Expr *forward_load(const Rewriter *r, Expr *e) {
  const Forwarding *f = r->data;
  if (e->kind != EXPR_LOAD || e->var != f->leaf->target->var)
    return e;
  Arena *a = r->arena;
  Expr *source = f->leaf->value;
  for (const Item *map = f->copy->body.at[0]; map->kind == ITEM_MAP; map = map->body.at[0])
    for (int d = 0; d < e->args.count; d++) {
      Expr *at = f->leaf->index.at[d], *i = expr_symbol(a, map->symbol->var);
      if (expr_uses(at, i->var))
        source = expr_substitute(a, source, i->var, expr_sub(a, e->args.at[d], expr_sub(a, at, i)));
    }
  return simplify_expr(a, NULL, source);
}

// Otherwise, earlier executions of the copy may have filled other cells from other sources.
static bool is_declared_beside(const Pruner *p, const Item *copy) {
  StmtList path = stmt_path(p->arena, p->tree->func->root, copy->stmt->tag->id);
  if (!path.count)
    return false;
  EACH (s, stmt_siblings(path.at[path.count - 2], copy->stmt))
    if (s->kind == FT_STMT_VAR_DEF && s->var == copy->target->var)
      return true;
  return false;
}

// A copy is redundant if it is all that writes a temporary, and nothing writes its source. Every
// defined read of the temporary then sees a cell that this copy filled, and can take the source's.
static void forward_copy(Pruner *p, const Item *copy, ItemList after) {
  Users *users = users_of(p, copy->target);
  if (!copy->target->transient || users->writers.count != 1 ||
      users_of(p, copy->reads.at[0]->data)->writers.count || !is_declared_beside(p, copy))
    return;
  Rewriter r = {p->arena, &(Forwarding){copy, LAST(items_flatten(p->arena, copy->body))},
                forward_load};
  EACH (reader, items_flatten(p->arena, after))
    if (reader->kind == ITEM_TASKLET && CONTAINS(users->readers, reader))
      rewrite_tasklet(p->tree, &r, reader);
}

static void forward_copies(Pruner *p, ItemList list) {
  for (int i = 0; i < list.count; i++) {
    if (list.at[i]->kind == ITEM_COPY) {
      forward_copy(p, list.at[i], SLICE(list, i + 1, list.count));
    } else {
      forward_copies(p, list.at[i]->body);
      forward_copies(p, list.at[i]->orelse);
    }
  }
}

// From a cell to the scalar that holds its value.
typedef struct {
  Expr *cell, *scalar;
} Bypass;

static Expr *bypass_cell(const Rewriter *r, Expr *e) {
  const Bypass *bypass = r->data;
  return expr_equal(e, bypass->cell) ? bypass->scalar : e;
}

// The tasklets that read the cell which the first item stores, before its array is written again.
static ItemList readers_of_store(Arena *a, const Item *map, ItemList list) {
  const Item *store = list.at[0];
  ItemList readers = {0};
  if (store->kind != ITEM_TASKLET || !store->target || store->reduction ||
      store->writes.count > 1 || store->target->home == map || !memlet_is_cell(store->writes.at[0]))
    return readers;
  for (int i = 1; i < list.count && list.at[i]->kind == ITEM_TASKLET; i++) {
    if (memlets_find(list.at[i]->writes, store->target))
      break;
    EACH (m, list.at[i]->reads)
      if (m->access && expr_equal(m->access, store->writes.at[0]->access))
        PUSH(a, readers, list.at[i]);
  }
  return readers;
}

// Reading back data from outside is what keeps a map's body in a nested graph.
static void bypass_stores(Tree *t, Item *map) {
  Arena *a = t->arena;
  ItemList body = {0};
  for (int i = 0; i < map->body.count; i++) {
    Item *store = map->body.at[i];
    ItemList readers = readers_of_store(a, map, SLICE(map->body, i, map->body.count));
    if (readers.count) {
      Var *var = var_new(a, VAR_LOCAL, store->target->var->name, store->target->var->type, 0);
      Bypass bypass = {store->writes.at[0]->access, expr_load(a, var, (ExprList){0})};
      Item *keep = arena_copy(a, store, 1, sizeof *store);
      keep->target = tree_declare(t, var, (ExprList){0}, map);
      keep->index = (ExprList){0};
      store->value = bypass.scalar;
      leaf_find_accesses(t, keep);
      leaf_find_accesses(t, store);
      PUSH(a, body, keep);
      EACH (reader, readers)
        rewrite_tasklet(t, &(Rewriter){a, &bypass, bypass_cell}, reader);
    }
    PUSH(a, body, store);
  }
  map->body = body;
}

static void drop_descriptors(Pruner *p) {
  Tree *t = p->tree;
  int kept = 0;
  EACH (data, t->data) {
    Users *users = users_of(p, data);
    if (!data->transient || data->kind == FT_DATA_SYMBOL || users->readers.count ||
        users->writers.count)
      t->data.at[kept++] = data;
  }
  t->data.count = kept;
}

void tree_prune(Tree *t) {
  Pruner p = {t, t->arena};
  find_users(&p, t->items);
  forward_copies(&p, t->items);
  EACH (item, items_flatten(t->arena, t->items))
    if (item->kind == ITEM_MAP)
      bypass_stores(t, item);
  do {
    p = (Pruner){t, t->arena};
    find_users(&p, t->items);
    ItemList items = t->items;
    t->items = (ItemList){0};
    prune_into(&p, items, &t->items);
  } while (p.changed);
  drop_descriptors(&p);
}
